package reaper

import (
	"slices"
	"strconv"
	"syscall"

	"github.com/bobbin-cluster/bobbin/internal/node/shim/proc"
)

// SIGCHLD nearly always cuts a poll short. These bound the wait when it does not.
const (
	runningPollMillis = 5000 // the command has a descriptor, so only dead orphans wait
	endingPollMillis  = 10
	stuckPollMillis   = 250 // for processes that SIGKILL has not ended within a second
)

// container is one run of a command. All of it happens on one thread, so a
// child's PID stays its own until reap has seen it.
type container struct {
	spec    Spec
	record  int
	outputs [2]output
	problem string

	pid, pidfd int // of the command; 0 and -1 once it is reaped
	code       int
	memory     memoryWatch

	cpuMicros, peakBytes int64 // of the processes that have been reaped

	ending       bool
	stopped      bool // a Stop came while the command ran
	killAtMillis int64
	pacedMillis  int64 // when the reader was last heard from
}

// run returns once no process of the container is left and its end is recorded.
func run(spec Spec, daemon *link) {
	c := container{spec: spec, code: -1, pidfd: -1, outputs: [2]output{closedOutput, closedOutput}, pacedMillis: nowMillis()}
	c.memory = memoryWatch{group: spec.Cgroup, alarm: -1}
	if c.start() {
		for c.reap() {
			c.step(daemon)
		}
	}
	for i := range c.outputs {
		c.fail("write its output", c.outputs[i].finish())
	}
	end := NoteExited + " " + strconv.Itoa(c.code) + " " + strconv.FormatBool(c.stopped) + " " + strconv.Quote(c.problem) +
		" " + itoa(c.cpuMicros) + " " + itoa(c.peakBytes) + " " + itoa(int64(c.memory.shortage()))
	if !c.note(end) {
		// The record still names this shim, so a new daemon would take its next container for this one.
		daemon.refuseMore()
		end += Unrecorded
	}
	daemon.send(end)
	closeAll(c.record, c.memory.alarm)
}

func (c *container) start() bool {
	var err error
	if c.record, err = syscall.Open(c.spec.Record, syscall.O_WRONLY|syscall.O_APPEND|syscall.O_CLOEXEC, 0); c.fail("open "+c.spec.Record, err) {
		return false
	}
	stdout, stderr := c.openOutputs()
	defer closeAll(stdout, stderr)
	if c.problem != "" {
		return false
	}
	// With a session of its own, nothing that it sends to its group reaches anyone else.
	attr := syscall.ProcAttr{
		Dir: c.spec.Dir, Env: c.spec.Env, Files: []uintptr{0, uintptr(stdout), uintptr(stderr)}, // the shim's own input is /dev/null
		Sys: &syscall.SysProcAttr{Setsid: true, PidFD: &c.pidfd},
	}
	if ids := c.spec.IDs; len(ids) > 0 {
		attr.Sys.Credential = &syscall.Credential{Uid: ids[0], Gid: ids[1], Groups: ids[2:]}
	}
	c.fail("enter its cgroup", c.spec.Cgroup.around(attr.Sys, func() {
		if direct := c.spec.Direct; len(direct) > 0 {
			if c.pid, err = syscall.ForkExec(direct[0], direct[1:], &attr); err == nil {
				return
			}
		}
		c.pid, err = syscall.ForkExec(c.spec.Args[0], c.spec.Args, &attr)
		c.fail("run "+c.spec.Args[0]+" in "+c.spec.Dir, err)
	}))
	if c.pid != 0 {
		c.note(NoteStarted + " " + strconv.Itoa(c.pid))
	}
	return c.pid != 0
}

// openOutputs makes what it opens the user's, who may then open /dev/stdout again.
// It takes nothing that the user's other processes have put there.
func (c *container) openOutputs() (stdout, stderr int) {
	flags := 0
	if ids := c.spec.IDs; len(ids) > 0 {
		flags = syscall.O_EXCL
		setFileIDs(int(ids[0]), int(ids[1]))
		defer setFileIDs(syscall.Geteuid(), syscall.Getegid())
	}
	stdout, err := c.outputs[0].open(c.spec.Stdout, flags, c.spec.WindowBytes)
	c.fail("open "+c.spec.Stdout, err)
	stderr, err = c.outputs[1].open(c.spec.Stderr, flags, c.spec.WindowBytes)
	c.fail("open "+c.spec.Stderr, err)
	return stdout, stderr
}

// fail keeps the first problem, and reports whether err is one.
func (c *container) fail(what string, err error) bool {
	if err != nil && c.problem == "" {
		c.problem = "could not " + what + ": " + err.Error()
	}
	return err != nil
}

// note appends a line to the record, and reports whether it could.
func (c *container) note(line string) bool {
	n, _ := syscall.Write(c.record, []byte(line+"\n"))
	return n > len(line)
}

// reap collects the dead, and reports whether any child is left. Orphans come to
// the shim, so no child means no descendant.
func (c *container) reap() bool {
	for {
		var status syscall.WaitStatus
		var used syscall.Rusage // by it, and by all that it has waited for
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG|syscall.WALL, &used)
		c.cpuMicros += (used.Utime.Nano() + used.Stime.Nano()) / 1e3
		c.peakBytes = max(c.peakBytes, int64(used.Maxrss)<<10) //nolint:unconvert // it has 32 bits on some machines
		switch {
		case err == syscall.ECHILD:
			return false
		case pid == 0:
			return true
		case pid == c.pid:
			closeAll(c.pidfd)
			c.pid, c.pidfd, c.code = 0, -1, status.ExitStatus()
			if status.Signaled() {
				c.code = 128 + int(status.Signal())
			}
		}
	}
}

// step waits for something to happen, and deals with it.
func (c *container) step(daemon *link) {
	if c.pid == 0 {
		c.terminate()
	}
	now := nowMillis()
	if c.memory.exceeded(now) && (!c.ending || c.killAtMillis > now) {
		c.ending, c.killAtMillis = true, now
	}
	if c.ending && now >= c.killAtMillis {
		killAll()
	}
	watches := [...]watch{readable(daemon.fd), readable(c.pidfd), c.outputs[0].watch(c.paced(now)), c.outputs[1].watch(c.paced(now)), readable(c.memory.alarm)}
	if daemon.fd < 0 {
		watches[0] = readable(ListenerFD)
	}
	poll(watches[:], min(c.timeoutMillis(now), c.memory.timeoutMillis(now)))
	if watches[4].ready != 0 {
		c.memory.hear()
	}
	for i := range c.outputs {
		if watches[2+i].ready != 0 {
			_, err := c.outputs[i].copy(c.paced(now))
			c.fail("write its output", err)
		}
	}
	switch {
	case watches[0].ready == 0:
	case daemon.fd < 0:
		daemon.accept()
	default:
		c.obey(daemon.receive())
	}
}

func (c *container) paced(nowMillis int64) bool {
	return c.spec.WindowBytes > 0 && !c.ending && nowMillis < c.pacedMillis+c.spec.PatienceMillis
}

func (c *container) timeoutMillis(now int64) int64 {
	switch {
	case c.ending && now < c.killAtMillis:
		return min(endingPollMillis, c.killAtMillis-now)
	case c.ending && now < c.killAtMillis+1000:
		return 1
	case c.ending:
		return stuckPollMillis
	case c.pidfd < 0: // before Linux 5.3
		return endingPollMillis
	case c.paced(now):
		return min(runningPollMillis, c.pacedMillis+c.spec.PatienceMillis-now)
	}
	return runningPollMillis
}

func (c *container) obey(message []string) {
	if len(message) == 0 {
		return
	}
	switch message[0] {
	case kindStop:
		// A command that has already exited keeps its own code.
		if c.reap() && !c.ending {
			c.stopped = c.pid != 0
			c.terminate()
		}
	case kindSignal:
		if c.pid != 0 {
			_ = syscall.Kill(-c.pid, syscall.Signal(atoi(message[1])))
		}
	case kindPace:
		c.pacedMillis = nowMillis()
		for i := range c.outputs {
			c.outputs[i].takenBytes = max(c.outputs[i].takenBytes, atoi(message[1+i]))
		}
	}
}

// terminate asks every process to end, once. What they start after this, to
// clean up perhaps, is left alone until the grace is over.
func (c *container) terminate() {
	if c.ending {
		return
	}
	c.ending, c.killAtMillis = true, nowMillis()+c.spec.GraceMillis
	if c.spec.GraceMillis > 0 {
		for _, p := range proc.NewTree().Descendants(syscall.Getpid()) {
			p.Signal(syscall.SIGTERM, syscall.SIGCONT) // a stopped process would not hear it
		}
	}
}

// killAll is one round of SIGKILL. Whatever it misses is orphaned by it, and so
// is a child in the next round.
func killAll() {
	self, tree := syscall.Getpid(), proc.NewTree()
	// To catch what forks and exits in a loop, go first and fast for the children,
	// newest first, and for their groups, which no fork can slip out of. Every
	// such group is within a session that the container made.
	for _, child := range slices.Backward(tree(self)) {
		_ = syscall.Kill(child, syscall.SIGKILL)
		if group, err := syscall.Getpgid(child); err == nil && group > 1 && group != self {
			_ = syscall.Kill(-group, syscall.SIGKILL)
		}
	}
	for _, p := range tree.Descendants(self) {
		if p.Parent != self {
			p.Signal(syscall.SIGKILL)
		}
	}
}
