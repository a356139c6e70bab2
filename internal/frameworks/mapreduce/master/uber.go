package master

import (
	"context"
	"net"
	"os"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/appmaster"
	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/core"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/counter"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/worker"
)

// uber runs the attempts one after the other, in the master's own process.
type uber struct {
	*master
	ctx       context.Context
	node      string
	queue     []core.Task
	interrupt context.CancelFunc // of the attempt that runs
}

// startUber is like startContainers. With nowhere else to go, a task gets one attempt.
func (m *master) startUber(ctx context.Context, config core.Config, halt func(error)) error {
	u := &uber{master: m, ctx: ctx, node: net.JoinHostPort(os.Getenv("NM_HOST"), os.Getenv("NM_PORT"))}
	config.SlowStart = 1
	config.Map = core.Policy{MemoryMB: config.Map.MemoryMB, MaxAttempts: 1}
	config.Reduce = core.Policy{MemoryMB: config.Reduce.MemoryMB, MaxAttempts: 1}
	// With no nodes, the maps of an earlier master run again: only it could read them.
	m.begin(config, nil, u)
	m.step(u.next)
	go func() { halt(m.listen(ctx, func(appmaster.Event) {})) }()
	return nil
}

func (u *uber) next(now time.Time) {
	if len(u.queue) > 0 {
		t := u.queue[0]
		u.queue = u.queue[1:]
		u.job.Granted(now, t, u.node, u.settings.Sizes[t.Kind].MemoryMB)
	}
}

func (u *uber) ask(a core.Ask) error {
	u.queue = append(u.queue, a.Task)
	return nil
}

func (u *uber) cancel(t core.Task) {
	u.queue = slices.DeleteFunc(u.queue, func(queued core.Task) bool { return queued == t })
}

func (u *uber) launch(a *attempt) error {
	u.counters[counter.UberTasks]++
	u.counters[uberCounters[a.Kind]]++
	ctx, interrupt := context.WithCancel(u.ctx)
	u.interrupt = interrupt
	go func() {
		defer interrupt()
		status := exit.Success
		if (worker.Worker{Programs: u.programs, Uber: true}).Run(ctx, link{u.master, a.id}) != nil {
			status = 1
		}
		if u.ctx.Err() == nil { // or else the master is going, and that is no fault of the task's
			u.step(func(now time.Time) { u.ended(now, a, status, "") })
			u.step(u.next)
		}
	}()
	return nil
}

func (u *uber) stop(*attempt) { u.interrupt() }
