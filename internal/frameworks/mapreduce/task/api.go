package task

import (
	"context"
	"errors"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/input"
	"github.com/bobbin-cluster/bobbin/internal/storage"
)

// Task is a running attempt, as its Program sees it.
type Task struct {
	Config
	Env
	ctx context.Context
}

// Context ends when the task must stop.
func (t *Task) Context() context.Context { return t.ctx }

// Count adds to a counter of the user's. One counter too many fails the task.
func (t *Task) Count(group, name string, n int64) {}

// SetStatus shows a line of text beside the task, and proves that it is alive.
func (t *Task) SetStatus(status string) {}

// Records are those of one part of a split. An error ends them, and fails the task.
type Records struct {
	Part input.Part
}

// Next returns the next record: a line comes without its end.
func (r *Records) Next() ([]byte, bool) { return nil, false }

// Offset returns where the last record starts in its file.
func (r *Records) Offset() int64 { return 0 }

// Groups are sorted records, key by key. An error ends them, and fails the task.
type Groups struct{}

// NextKey skips to the next group. Its key is valid until the next call of NextKey.
func (g *Groups) NextKey() ([]byte, bool) { return nil, false }

// NextValue returns the group's next value.
func (g *Groups) NextValue() ([]byte, bool) { return nil, false }

// Plan divides a job's input.
func Plan(ctx context.Context, p Program, c Config, mounts *storage.Mounts) (Layout, error) {
	return Layout{}, errors.ErrUnsupported
}

// RunMap runs a map task to its end.
func RunMap(ctx context.Context, p Program, c Config, env Env, split input.Split) error {
	return errors.ErrUnsupported
}

// RunReduce runs a reduce task to its end.
func RunReduce(ctx context.Context, p Program, c Config, env Env) error {
	return errors.ErrUnsupported
}

// LimitHeap keeps the garbage collector inside a container's memory. A process
// that runs tasks calls it once.
func LimitHeap(memoryBytes int64) {}

// CanonicalKey returns today's name for a key of Hadoop 1, such as
// mapred.reduce.tasks, and any other key as it is.
func CanonicalKey(key string) string { return key }
