package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/opencontainers/cgroups"
	"golang.org/x/sys/unix"
)

const (
	mountPoint = "/sys/fs/cgroup"
	// leafName is where the daemon and its shims live in version 2, in which a
	// cgroup may hold processes or limited groups, but not both.
	leafName = "bobbin-daemon"
	// leafWeight keeps the daemon answering beside busy containers.
	leafWeight = "1000"
	remedy     = "run the node as root, or in a systemd unit of its own with Delegate=yes"
)

var read, write = cgroups.ReadFile, cgroups.WriteFile

func members(dir string) []int {
	all, _ := cgroups.GetAllPids(dir)
	return all
}

// process is shared by all the nodes in a process, since it has only one cgroup.
var process struct {
	sync.Mutex
	home  Place
	pools int
	moved bool // to the leaf
}

func enterHome() (_ Place, err error) {
	process.Lock()
	defer process.Unlock()
	if process.pools == 0 {
		if _, err = os.Stat(mountPoint); err != nil {
			return Place{}, fmt.Errorf("no cgroups are mounted: %w", err)
		}
		find := findHome1
		if cgroups.IsCgroup2UnifiedMode() {
			find = findHome2
		}
		if process.home, err = find(); err != nil {
			return Place{}, err
		}
	}
	process.pools++
	return process.home, nil
}

func leaveHome() {
	process.Lock()
	defer process.Unlock()
	if process.pools--; process.pools == 0 && process.moved {
		leaveLeaf(process.home.Dirs[memory])
	}
}

func writable(dir string, files ...string) error {
	for _, file := range append(files, ".") {
		if err := unix.Access(filepath.Join(dir, file), unix.W_OK); err != nil {
			return fmt.Errorf("the node may not write in its own cgroup, %s (%w): %s", dir, err, remedy)
		}
	}
	return nil
}

func findHome1() (Place, error) {
	home := Place{Version: 1, Dirs: map[string]string{}}
	for _, controller := range controllers {
		dir, err := cgroups.GetOwnCgroupPath(controller)
		if err == nil {
			err = writable(dir, "tasks") // a shim comes back through that
		}
		if err == nil {
			home.Dirs[controller] = dir
		} else if controller == memory {
			return Place{}, err
		}
	}
	return home, nil
}

func findHome2() (Place, error) {
	own, err := cgroups.ParseCgroupFile("/proc/self/cgroup")
	if err != nil {
		return Place{}, err
	}
	dir := filepath.Join(mountPoint, own[""])
	inLeaf := filepath.Base(dir) == leafName
	if inLeaf {
		dir = filepath.Dir(dir)
	}
	if err := writable(dir, "cgroup.procs", "cgroup.subtree_control"); err != nil {
		return Place{}, err
	}
	home := Place{Version: 2, Dirs: map[string]string{}}
	offered, _ := read(dir, "cgroup.controllers")
	for _, controller := range controllers {
		if slices.Contains(strings.Fields(offered), controller) {
			home.Dirs[controller] = dir
		}
	}
	if home.Dirs[memory] == "" {
		return Place{}, fmt.Errorf("the node's own cgroup, %s, was not given the memory controller: %s", dir, remedy)
	}
	if isRoot := !cgroups.PathExists(filepath.Join(dir, "cgroup.type")); !inLeaf && !isRoot {
		if err := enterLeaf(dir); err != nil {
			return Place{}, err
		}
	}
	for controller := range home.Dirs {
		if err := write(dir, "cgroup.subtree_control", "+"+controller); err != nil {
			if delete(home.Dirs, controller); controller == memory {
				leaveLeaf(dir)
				return Place{}, fmt.Errorf("%w: %s", err, remedy)
			}
		}
	}
	_ = write(filepath.Join(dir, leafName), "cpu.weight", leafWeight)
	return home, nil
}

func enterLeaf(dir string) error {
	if all, _ := cgroups.GetPids(dir); len(all) > 1 {
		return fmt.Errorf("the node shares its cgroup, %s, with other processes: start it in a systemd unit of its own with Delegate=yes", dir)
	}
	leaf := filepath.Join(dir, leafName)
	if err := os.Mkdir(leaf, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := write(leaf, "cgroup.procs", "0"); err != nil {
		_ = syscall.Rmdir(leaf)
		return fmt.Errorf("%w: %s", err, remedy)
	}
	process.moved = true
	return nil
}

// leaveLeaf puts dir back as it was found, unless another process is beneath it.
func leaveLeaf(dir string) {
	if !process.moved || len(members(dir)) > 1 {
		return
	}
	for _, controller := range controllers {
		_ = write(dir, "cgroup.subtree_control", "-"+controller)
	}
	if write(dir, "cgroup.procs", "0") == nil {
		process.moved = false
		_ = syscall.Rmdir(filepath.Join(dir, leafName))
	}
}

// try finds out whether the kernel can do for a group what a shim will ask.
func (g *Group) try() error {
	dir := g.Dirs[memory]
	if g.Version == 1 {
		if state, _ := read(dir, "memory.oom_control"); !strings.Contains(state, "oom_kill ") {
			return errors.New("this kernel does not count a cgroup's memory kills: that takes Linux 4.13")
		}
		return nil
	}
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	// No program has an empty name, so the child gets as far as exec and no further.
	_, err = syscall.ForkExec("", nil, &syscall.ProcAttr{Sys: &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(f.Fd())}})
	if !errors.Is(err, syscall.ENOENT) {
		return fmt.Errorf("no process can be started in a cgroup (%w): that takes Linux 5.7, and no filter against clone3", err)
	}
	return nil
}
