package node

import (
	"cmp"
	"fmt"
	"syscall"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/core"
	"github.com/bobbin-cluster/bobbin/internal/node/meter"
	"github.com/bobbin-cluster/bobbin/internal/node/shim"
	"github.com/bobbin-cluster/bobbin/internal/node/shim/reaper"
	"github.com/bobbin-cluster/bobbin/internal/text"
)

const (
	errorTailBytes = 4 << 10
	// exitLost is what Hadoop reports for a container whose exit code it could not learn.
	exitLost exit.Status = 154
)

// exited tells the core how a container ended, and what it used.
func (n *Node) exited(c *container, o shim.Outcome) {
	c.mu.Lock()
	c.process = nil
	// Until the outcome is on record, a new daemon would kill whatever is in the group.
	c.groupReusable = c.group != nil && !c.adopted && o.Code >= 0 && !o.Unrecorded && o.Shortage == reaper.NoShortage
	r, group := c.record, c.group
	c.mu.Unlock()
	c.gauge.finish(o)
	used, largest := c.gauge.read()

	// Where the command's own code is unknown, a kill's verdict is the best there is.
	how := core.Exit{Status: exit.Status(o.Code), Killed: o.Stopped || o.Lost || o.Dropped}
	switch {
	case o.Shortage == reaper.OwnShortage && r.Cgroup != nil:
		used.PeakMemoryBytes = max(r.PeakBytes, memoryBytes(r.Size)) // the kernel lets it have no more, but it may have been larger
		if name, pid, ok := r.Cgroup.Victim(); ok {
			largest = meter.Process{PID: pid, Name: name}
		}
		how = overrun(used.PeakMemoryBytes, memoryBytes(r.Size), largest)
	case r.OverBytes != 0:
		how = overrun(used.PeakMemoryBytes, r.OverBytes, largest)
	case o.Stopped:
	case o.Lost:
		how.Status, how.Diagnostics = exitLost, fmt.Sprintf("%v was lost: %s.", c.id, o.Problem)
		n.log.Warn("a container's shim died", "container", c.id.String())
	case o.Dropped:
		how.Status, how.Diagnostics = exit.Aborted, fmt.Sprintf("%v was lost: %s.", c.id, o.Problem)
	case o.Code < 0:
		how.Status, how.Diagnostics = exit.Invalid, fmt.Sprintf("%v could not start on node %v: %s", c.id, n.id, o.Problem)
	case o.Code != 0 || o.Problem != "":
		if o.Shortage == reaper.MachineShortage {
			o.Problem = cmp.Or(o.Problem, "ran out of memory, and the kernel killed a process of this container although it was within its limit")
		} else if group != nil && group.RefusedForks() {
			o.Problem = cmp.Or(o.Problem, fmt.Sprintf("refused it more than %d processes and threads, the limit of %s", n.settings.Limits.Processes, maxProcessesKey))
		}
		how.Diagnostics = n.explain(c.id, o)
	}
	n.tell(func(time.Time) {
		n.endedCPU += c.gauge.collect().CPU
		n.core.Consumed(c.id, used)
		n.core.Exited(c.id, how)
	})
}

func overrun(peakBytes, limitBytes int64, largest meter.Process) core.Exit {
	culprit := ""
	if largest.PID != 0 {
		culprit = fmt.Sprintf(" Its largest was %v.", largest)
	}
	return core.Exit{Status: exit.ExceededMemory, Diagnostics: fmt.Sprintf(
		"Container killed for its memory (KILLED_EXCEEDED_PMEM): its peak was %s, and its limit is %s.%s Ask for a larger container.",
		text.Bytes(peakBytes), text.Bytes(limitBytes), culprit)}
}

func (n *Node) explain(container id.Container, o shim.Outcome) string {
	why := fmt.Sprintf("Container exited with exit code %d", o.Code)
	if number := o.Code - 128; number > 0 && number < 32 {
		why += fmt.Sprintf(", which stands for signal %d (%v)", number, syscall.Signal(number))
	}
	if why += "."; o.Problem != "" {
		why += " Its node " + o.Problem + "."
	}
	if name, tail := n.logs.LastErrors(container, errorTailBytes); tail != "" {
		why += fmt.Sprintf(" The end of %s:\n%s", name, tail)
	}
	return why
}
