package task

import (
	"context"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/input"
	"github.com/bobbin-cluster/bobbin/internal/storage"
)

// Plan divides a job's input.
func Plan(ctx context.Context, p Program, c Config, mounts *storage.Mounts) (Layout, error) {
	if p.Plan != nil {
		return p.Plan(ctx, c, mounts)
	}
	return PlanFiles(ctx, c, mounts)
}

// PlanFiles splits the input files by size.
func PlanFiles(ctx context.Context, c Config, mounts *storage.Mounts) (Layout, error) {
	layout, err := input.Plan(ctx, mounts, c.reading)
	return Layout{Layout: layout}, err
}
