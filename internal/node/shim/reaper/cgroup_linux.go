package reaper

import (
	"strconv"
	"syscall"

	"github.com/bobbin-cluster/bobbin/internal/node/shim/proc"
)

// around calls fork so that its child is born in the cgroup. Moving a whole
// process there would stall every fork on the machine for some milliseconds.
func (g Cgroup) around(attr *syscall.SysProcAttr, fork func()) (err error) {
	switch {
	case len(g.Dirs) == 0:
	case g.Unified:
		if attr.CgroupFD, err = syscall.Open(g.Dirs[0], syscall.O_RDONLY|syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0); err != nil {
			return err
		}
		defer syscall.Close(attr.CgroupFD)
		attr.UseCgroupFD = true
	default: // in version 1 a single thread can step in and out cheaply
		defer g.stepOut(threads())
		for _, dir := range g.Dirs {
			if err := writeFile(dir+"/tasks", "0"); err != nil {
				return err
			}
		}
	}
	fork()
	return nil
}

// stepOut goes back to the daemon's cgroups, which hold the container's.
func (g Cgroup) stepOut(threadsBefore uint64) {
	for _, dir := range g.Dirs {
		_ = writeFile(dir+"/../tasks", "0")
	}
	if threads() != threadsBefore { // the Go runtime has started one meanwhile, perhaps inside
		for _, dir := range g.Dirs {
			_ = writeFile(dir+"/../cgroup.procs", "0")
		}
	}
}

// threads returns a number that grows with each new thread of the shim.
func threads() uint64 {
	var stat syscall.Stat_t
	_ = syscall.Stat("/proc/self/task", &stat)
	return uint64(stat.Nlink) //nolint:unconvert // it has 32 bits on some machines
}

func writeFile(path, text string) error {
	fd, err := syscall.Open(path, syscall.O_WRONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer syscall.Close(fd)
	_, err = syscall.Write(fd, []byte(text))
	return err
}

const (
	// armAfterMillis spares short containers the cost of an alarm.
	armAfterMillis = 20
	// The alarm comes before the kill, which is then looked for so long, and so often.
	alertMillis, alertPollMillis = 2000, 1
	// nearBytes is how far below its limit a group may be when a charge fails.
	nearBytes = 4 << 20
)

// memoryWatch finds out about the kernel's kills in a cgroup. Version 2 kills the
// whole group by itself. Version 1 kills one process, and the shim must do the rest.
type memoryWatch struct {
	group            Cgroup
	alarm            int // an eventfd, or -1
	armAtMillis      int64
	armed            bool
	alertUntilMillis int64
	// killed outlasts the group, which any node that starts may sweep away once it is empty and its daemon dead.
	killed bool
}

func (m *memoryWatch) needed() bool { return len(m.group.Dirs) > 0 && !m.group.Unified }

// exceeded reports whether the container must be ended for its memory.
func (m *memoryWatch) exceeded(nowMillis int64) bool {
	switch {
	case !m.needed():
		return false
	case m.armAtMillis == 0:
		m.armAtMillis = nowMillis + armAfterMillis
		return false
	case !m.armed && nowMillis >= m.armAtMillis:
		m.arm()
	case nowMillis >= m.alertUntilMillis:
		return false
	}
	m.killed = m.shortage() == OwnShortage
	return m.killed
}

func (m *memoryWatch) timeoutMillis(nowMillis int64) int64 {
	switch {
	case m.needed() && !m.armed:
		return m.armAtMillis - nowMillis
	case nowMillis < m.alertUntilMillis:
		return alertPollMillis
	}
	return runningPollMillis
}

// arm does its best. Without an alarm, the kill is found when the container ends.
func (m *memoryWatch) arm() {
	m.armed = true
	alarm, _, errno := syscall.RawSyscall(syscall.SYS_EVENTFD2, 0, syscall.O_CLOEXEC|syscall.O_NONBLOCK, 0)
	if errno != 0 {
		return
	}
	m.alarm = int(alarm)
	control, _ := syscall.Open(m.group.Dirs[0]+"/memory.oom_control", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	defer closeAll(control)
	_ = writeFile(m.group.Dirs[0]+"/cgroup.event_control", strconv.Itoa(m.alarm)+" "+strconv.Itoa(control))
}

func (m *memoryWatch) hear() {
	var count [8]byte
	_, _ = syscall.Read(m.alarm, count[:])
	m.alertUntilMillis = nowMillis() + alertMillis
}

// shortage relies on a group's never being used again after a kill.
func (m *memoryWatch) shortage() Shortage {
	if m.killed {
		return OwnShortage
	} else if len(m.group.Dirs) == 0 {
		return NoShortage
	}
	var own bool
	if m.group.Unified {
		if m.number("memory.events", "oom_kill ") <= 0 {
			return NoShortage
		}
		own = m.number("memory.events", "oom ") > 0
	} else {
		if m.number("memory.oom_control", "oom_kill ") <= 0 {
			return NoShortage
		}
		own = m.number("memory.max_usage_in_bytes", "")+nearBytes >= m.number("memory.limit_in_bytes", "")
	}
	if own {
		return OwnShortage
	}
	return MachineShortage
}

func (m *memoryWatch) number(file, name string) int64 {
	var buf [256]byte
	return proc.Field(proc.Read(m.group.Dirs[0]+"/"+file, buf[:0]), name)
}
