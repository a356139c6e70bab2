package shim

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/node/shim/proc"
)

// killRemains ends what can still be traced to a container whose shim has died:
// whatever is in its cgroup or its session (unless that is 0), or has its mark
// in the environment, and their descendants.
func (c *Container) killRemains(session int) error {
	known := map[int]proc.Process{} // found once, perhaps through a parent that has died since
	for pause := time.Millisecond; !c.pool.isClosed(); pause = min(2*pause, time.Second) {
		var remains []proc.Process
		if group := c.traces.Group; group != nil {
			group.Seal()
			remains = c.members()
		}
		all := proc.All()
		tree := proc.TreeOf(all)
		for _, p := range all {
			was, seen := known[p.PID]
			if p.State != 'Z' && (seen && was.StartTicks == p.StartTicks || session != 0 && p.Session == session || marked(p, c.traces.Mark)) {
				remains = append(append(remains, p), tree.Descendants(p.PID)...)
			}
		}
		slices.SortFunc(remains, func(p, q proc.Process) int { return p.PID - q.PID })
		remains = slices.CompactFunc(remains, func(p, q proc.Process) bool { return p.PID == q.PID })
		c.mu.Lock()
		c.remains = remains
		c.mu.Unlock()
		if len(remains) == 0 {
			return nil
		}
		for _, p := range remains {
			known[p.PID] = p
			p.Signal(syscall.SIGKILL)
		}
		time.Sleep(pause)
	}
	return ErrClosed
}

func marked(p proc.Process, mark string) bool {
	environment, _ := os.ReadFile("/proc/" + strconv.Itoa(p.PID) + "/environ")
	for entry := range bytes.SplitSeq(environment, []byte{0}) {
		if len(entry) > 0 && string(entry) == mark {
			return true
		}
	}
	return false
}
