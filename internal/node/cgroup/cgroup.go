// Package cgroup limits containers through control groups, of version 1 or 2.
//
// Each container has a group directly beneath the daemon's own. Its shim stays
// outside, where no limit can reach it, and starts the command inside.
package cgroup

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/bobbin-cluster/bobbin/internal/node/shim/reaper"
)

// The controllers that are used. Only the first is indispensable.
const (
	memory = "memory"
	cpu    = "cpu"
	pids   = "pids"
)

var controllers = []string{memory, cpu, pids}

const (
	// groupName holds the PID of the daemon that made a group, and a part that is never used twice.
	groupName = "bobbin-%d-%s"
	maxIdle   = 32
)

// Place is a cgroup, with its folder for each controller that it has. In
// version 2 those are all the same.
type Place struct {
	Version int               `json:"version"`
	Dirs    map[string]string `json:"dirs"`
}

// folders returns each folder once, that of memory first.
func (p Place) folders() []string {
	var dirs []string
	for _, controller := range controllers {
		if dir, ok := p.Dirs[controller]; ok && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func (p Place) child(name string) Place {
	child := Place{Version: p.Version, Dirs: map[string]string{}}
	for controller, dir := range p.Dirs {
		child.Dirs[controller] = filepath.Join(dir, name)
	}
	return child
}

// ForShim returns what a shim needs to start a container there.
func (p Place) ForShim() reaper.Cgroup {
	return reaper.Cgroup{Unified: p.Version == 2, Dirs: p.folders()}
}

// String names the version and the controllers.
func (p Place) String() string {
	has := slices.DeleteFunc(slices.Clone(controllers), func(controller string) bool { return p.Dirs[controller] == "" })
	return fmt.Sprintf("cgroups v%d (%s)", p.Version, strings.Join(has, ", "))
}

// Pool hands out groups. It uses them again, since the kernel keeps a removed
// group in memory for as long as any file that it wrote stays cached.
type Pool struct {
	home Place

	mu     sync.Mutex
	idle   []*Group
	closed bool
}

// Open readies the daemon's own cgroup to hold groups, or says why it cannot.
func Open() (*Pool, error) {
	home, err := enterHome()
	if err != nil {
		return nil, err
	}
	p := &Pool{home: home}
	p.sweep()
	g, err := p.Acquire(Limits{MemoryBytes: 1 << 30, Shares: 1})
	if err == nil {
		err = g.try()
		p.Release(g)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Home returns the cgroup that holds the groups.
func (p *Pool) Home() Place { return p.home }

// Close removes the groups that are not in use.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return
	}
	for _, g := range p.idle {
		g.Remove()
	}
	p.idle, p.closed = nil, true
	leaveHome()
}

// sweep removes the groups of dead daemons. One that holds a process stays.
func (p *Pool) sweep() {
	for _, dir := range p.home.folders() {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			var pid int
			if _, err := fmt.Sscanf(entry.Name(), groupName, &pid, new(string)); err == nil && errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
				_ = syscall.Rmdir(filepath.Join(dir, entry.Name()))
			}
		}
	}
}

// Acquire returns an empty group with the given limits.
func (p *Pool) Acquire(limits Limits) (*Group, error) {
	g := p.takeIdle(limits)
	if g == nil {
		g = &Group{Place: p.home.child(fmt.Sprintf(groupName, os.Getpid(), rand.Text()[:10]))}
		for _, dir := range g.folders() {
			if err := os.Mkdir(dir, 0o755); err != nil {
				g.Remove()
				return nil, err
			}
		}
	}
	if err := g.Set(limits); err != nil {
		g.Remove()
		return nil, err
	}
	return g, nil
}

// takeIdle prefers a group that has the limits already.
func (p *Pool) takeIdle(limits Limits) *Group {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	i := max(slices.IndexFunc(p.idle, func(g *Group) bool { return g.limits == limits }), 0)
	g := p.idle[i]
	p.idle = slices.Delete(p.idle, i, i+1)
	return g
}

// Release takes back an empty group in which nothing was killed for memory.
func (p *Pool) Release(g *Group) {
	if !g.likeNew() || !p.keep(g) {
		g.Remove()
	}
}

func (p *Pool) keep(g *Group) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || len(p.idle) >= maxIdle {
		return false
	}
	p.idle = append(p.idle, g)
	return true
}

// Probe says which cgroups a node that was started as this process was would
// use, or why none. It leaves nothing behind.
func Probe() (Place, error) {
	p, err := Open()
	if err != nil {
		return Place{}, err
	}
	defer p.Close()
	return p.home, nil
}
