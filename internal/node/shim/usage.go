package shim

import (
	"maps"
	"os"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/node/shim/proc"
)

// Usage is what the processes of containers take.
type Usage struct {
	ResidentBytes, VirtualBytes int64
	CPU                         time.Duration // since the last measurement
}

// Usage measures every container's whole process tree. The CPU time includes
// that of containers that came and went in between. It reads nothing while the
// pool is idle, and is not for concurrent use.
func (p *Pool) Usage() Usage {
	p.mu.Lock()
	used := p.used
	p.used = len(p.all) > len(p.idle)
	shims := slices.Collect(maps.Keys(p.all))
	p.mu.Unlock()
	if !used {
		return Usage{}
	}
	var total Usage
	tree := proc.NewTree()
	for _, s := range shims {
		m := measure(tree, s.process)
		total.ResidentBytes += m.residentPages * int64(os.Getpagesize())
		total.VirtualBytes += m.virtualBytes
		total.CPU += time.Duration(max(m.ticks-s.seenTicks, 0)) * time.Second / proc.TicksPerSecond
		s.seenTicks = m.ticks
	}
	return total
}

type measurement struct{ ticks, residentPages, virtualBytes int64 }

// measure adds up what lies beneath a shim. The ticks are all that its containers have ever used.
func measure(tree proc.Tree, shim proc.Process) measurement {
	shim, ok := shim.Current()
	if !ok {
		return measurement{}
	}
	m := measurement{ticks: shim.ReapedTicks}
	for _, p := range tree.Descendants(shim.PID) {
		m.ticks += p.OwnTicks + p.ReapedTicks
		m.residentPages += p.ResidentPages
		m.virtualBytes += p.VirtualBytes
	}
	return m
}
