package cgroup

import (
	"errors"
	"io/fs"
	"strconv"
	"strings"
	"syscall"
)

const (
	periodMicros   = 100_000
	minQuotaMicros = 1000
	// maxLeftBytes is how much of one container's cached and shared memory may count against the next.
	maxLeftBytes = 4 << 20
)

// Limits is what a container may use. Zero is no limit.
type Limits struct {
	MemoryBytes int64   // swap included
	Shares      int64   // its weight when the processors are busy, where an ordinary process has 1
	Cores       float64 // however idle they are
	Processes   int64   // threads included
}

// Group is one container's cgroup. Set must not overlap another Set.
type Group struct {
	Place
	limits  Limits
	limited bool // limits have been written
}

// Adopt returns the group that an earlier daemon made at a place.
func Adopt(place Place) *Group { return &Group{Place: place} }

// setting is a value for one of a controller's files. An optional one is for
// swap or a cap on CPU, which a kernel may lack.
type setting struct {
	controller, file, value string
	optional                bool
}

// Set changes the group's limits. It sets all that it can.
func (g *Group) Set(limits Limits) error {
	if g.limited && limits == g.limits {
		return nil
	}
	settings := limits.version2()
	if g.Version == 1 {
		settings = limits.version1()
	}
	var errs []error
	for _, s := range settings {
		if dir, ok := g.Dirs[s.controller]; ok {
			if err := write(dir, s.file, s.value); !s.optional || !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.EINVAL) {
				errs = append(errs, err)
			}
		}
	}
	err := errors.Join(errs...)
	g.limits, g.limited = limits, err == nil
	return err
}

func (l Limits) version1() []setting {
	limit := amount(l.MemoryBytes, "-1")
	return []setting{
		// The limit with swap may never be below the one without, so it comes first to grow and last to shrink.
		{memory, "memory.memsw.limit_in_bytes", limit, true},
		{memory, "memory.limit_in_bytes", limit, false},
		{memory, "memory.memsw.limit_in_bytes", limit, true},
		{memory, "memory.oom_control", "0", false}, // a parent may have turned kills off
		{memory, "memory.swappiness", "0", true},
		{memory, "memory.max_usage_in_bytes", "0", false}, // a shim compares it with the limit
		{cpu, "cpu.shares", amount(min(l.Shares, 256)*1024, "1024"), false},
		{cpu, "cpu.cfs_quota_us", amount(l.quotaMicros(), "-1"), true},
		{pids, "pids.max", amount(l.Processes, "max"), false},
	}
}

func (l Limits) version2() []setting {
	swap := "0"
	if l.MemoryBytes == 0 {
		swap = "max"
	}
	return []setting{
		{memory, "memory.oom.group", "1", false},
		{memory, "memory.swap.max", swap, true},
		{memory, "memory.max", amount(l.MemoryBytes, "max"), false},
		{cpu, "cpu.weight", amount(min(l.Shares, 100)*100, "100"), false},
		{cpu, "cpu.max", amount(l.quotaMicros(), "max") + " " + strconv.Itoa(periodMicros), true},
		{pids, "pids.max", amount(l.Processes, "max"), false},
	}
}

func (l Limits) quotaMicros() int64 {
	if l.Cores <= 0 {
		return 0
	}
	return max(int64(l.Cores*periodMicros), minQuotaMicros)
}

func amount(n int64, none string) string {
	if n <= 0 {
		return none
	}
	return strconv.FormatInt(n, 10)
}

// Members returns the PIDs of the group's processes.
func (g *Group) Members() []int { return members(g.Dirs[memory]) }

// Seal keeps the group's processes from multiplying, so that all can be killed.
func (g *Group) Seal() {
	_ = write(g.Dirs[pids], "pids.max", "0")
	if g.Version == 2 {
		_ = write(g.Dirs[memory], "cgroup.kill", "1") // since Linux 5.14
	}
}

// RefusedForks reports whether the limit on processes has ever been met.
func (g *Group) RefusedForks() bool {
	events, err := read(g.Dirs[pids], "pids.events")
	return err == nil && !strings.HasPrefix(events, "max 0\n")
}

// likeNew reports whether nothing of the last container could be blamed on the next.
func (g *Group) likeNew() bool {
	file := "memory.current"
	if g.Version == 1 {
		file = "memory.usage_in_bytes"
	}
	text, _ := read(g.Dirs[memory], file)
	leftBytes, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	return err == nil && leftBytes <= maxLeftBytes && !g.RefusedForks()
}

// Remove removes the group, unless it holds a process.
func (g *Group) Remove() {
	for _, dir := range g.folders() {
		_ = syscall.Rmdir(dir) // the next daemon sweeps up what will not go
	}
}
