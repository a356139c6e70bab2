package node

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/node/cgroup"
	"github.com/bobbin-cluster/bobbin/internal/node/gpu"
	"github.com/bobbin-cluster/bobbin/internal/node/machine"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

const (
	cgroupsKey      = "bobbin.nodemanager.cgroups.enabled"
	maxProcessesKey = "bobbin.nodemanager.container.max-processes"
	memoryCheckKey  = prefix + "pmem-check-enabled"
)

// LimitSettings say how containers are held to their sizes.
type LimitSettings struct {
	Cgroups       bool    // are used where they can be
	Memory        bool    // a container that exceeds its memory is killed
	KernelMemory  bool    // by its cgroup, and not only when it is next measured
	CPU           bool    // containers share busy processors by their vcores
	CoresPerVCore float64 // a hard cap, unless 0
	Processes     int64   // for each container, unless 0
	Interval      time.Duration
}

func readLimitSettings(r *conf.Reader, capacity resource.Vector) LimitSettings {
	s := LimitSettings{
		Cgroups:      r.Bool(cgroupsKey, true),
		Memory:       r.Bool(memoryCheckKey, true),
		KernelMemory: r.Bool(prefix+"resource.memory.enforced", true),
		CPU:          r.Bool(prefix+"resource.cpu.enabled", true),
		Processes:    r.Int(maxProcessesKey, 10_000, 0, 1<<22),
		Interval:     r.Interval(prefix+"container-monitor.interval-ms", time.Second),
	}
	percent := r.Int(prefix+"resource.percentage-physical-cpu-limit", 100, 1, 100)
	if r.Bool(prefix+"linux-container-executor.cgroups.strict-resource-usage", false) {
		_, cores := machine.Size()
		s.CoresPerVCore = float64(cores*percent) / 100 / float64(max(capacity[resource.VCores], 1))
	}
	return s
}

func memoryBytes(size resource.Vector) int64 {
	return min(size[resource.Memory], math.MaxInt64>>20) << 20
}

// of returns the limits for the cgroup of a container of some size.
func (s LimitSettings) of(size resource.Vector) cgroup.Limits {
	limits := cgroup.Limits{Processes: s.Processes}
	if s.Memory && s.KernelMemory {
		limits.MemoryBytes = memoryBytes(size)
	}
	if s.CPU {
		limits.Shares = max(size[resource.VCores], 1)
		limits.Cores = float64(limits.Shares) * s.CoresPerVCore
	}
	return limits
}

// Describe says, for an operator, what is in force in a place that [cgroup.Probe]
// has found, or without cgroups for the reason that it gave.
func (s LimitSettings) Describe(home cgroup.Place, unavailable error) string {
	if !s.Cgroups {
		unavailable = errors.New(cgroupsKey + " is false")
	}
	switch {
	case unavailable == nil && s.Memory:
		return fmt.Sprintf("containers are limited by %v", home)
	case unavailable == nil:
		return fmt.Sprintf("containers are limited by %v, but not in memory, since %s is false", home, memoryCheckKey)
	case s.Memory:
		return fmt.Sprintf("memory is enforced by watching each container's process tree, and CPU is not limited; no cgroups, since %v", unavailable)
	}
	return fmt.Sprintf("containers are not limited, since %s is false and %v", memoryCheckKey, unavailable)
}

// openCgroups never fails: a node can do without.
func (n *Node) openCgroups() {
	var home cgroup.Place
	var err error
	if n.settings.Limits.Cgroups {
		if n.cgroups, err = cgroup.Open(); err == nil {
			home = n.cgroups.Home()
		}
	}
	n.isolation = []string{n.settings.Limits.Describe(home, err), n.settings.Users.Describe()}
}

func (n *Node) closeCgroups() {
	if n.cgroups != nil {
		n.cgroups.Close()
	}
}

// Isolation says how containers are limited and whom they run as, a sentence each.
func (n *Node) Isolation() []string { return n.isolation }

// equip gives a new container its GPUs and its cgroup. It runs under c.mu.
func (n *Node) equip(c *container) (err error) {
	r := &c.record
	if i, ok := n.settings.Types.Index(gpu.Resource); ok && r.Size[i] > 0 {
		if r.GPUs, err = n.gpus.Take(r.Size[i]); err != nil {
			return err
		}
	}
	if n.cgroups == nil {
		return nil
	}
	c.group, err = n.cgroups.Acquire(n.settings.Limits.of(r.Size))
	if n.warnOf(err, "a container gets no cgroup, so only its memory is enforced, by watching it"); err == nil {
		r.Cgroup = &c.group.Place
	}
	return nil
}

// reequip takes back what an earlier daemon gave a container. The cgroup of one
// that has ended may have gone to another since, and so keeps its limits.
func (n *Node) reequip(c *container) {
	n.gpus.Hold(c.record.GPUs)
	if c.group != nil && c.process.Running() {
		n.limit(c) // systemd wipes them when it starts a unit again
	}
}

// limit makes a container's limits those of its size. It runs under c.mu.
func (n *Node) limit(c *container) {
	if c.group != nil {
		n.warnOf(c.group.Set(n.settings.Limits.of(c.record.Size)), "a container's cgroup did not take its limits, so its memory is enforced by watching it")
	}
}

// unequip takes back what a container that has no process left was given.
func (n *Node) unequip(c *container) {
	c.mu.Lock()
	defer c.mu.Unlock()
	n.gpus.Return(c.record.GPUs)
	if c.groupReusable {
		n.cgroups.Release(c.group)
	} else if c.group != nil {
		c.group.Remove()
	}
	c.group = nil
}
