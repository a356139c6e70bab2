package run

import (
	"fmt"

	"github.com/bobbin-cluster/bobbin/appmaster"
	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/text"
)

// usage holds the highest peak of a job's tasks, and the CPU time of them all.
type usage appmaster.Usage

func (u *usage) add(task appmaster.Usage) {
	u.PeakMemoryBytes, u.CPU = max(u.PeakMemoryBytes, task.PeakMemoryBytes), u.CPU+task.CPU
}

// beside sets it against what each task asked for. It is "" if nothing was measured.
func (u usage) beside(size client.Resources, count int) string {
	if u == (usage{}) {
		return ""
	}
	peak, cpu := text.Memory(u.PeakMemoryBytes), text.Time(u.CPU)
	if count == 1 {
		return fmt.Sprintf("peak memory %s of --memory %dm; CPU time %s with --vcores %d", peak, size.MemoryMB, cpu, size.VCores)
	}
	return fmt.Sprintf("highest peak memory %s of --memory %dm; total CPU time %s with --vcores %d", peak, size.MemoryMB, cpu, size.VCores)
}
