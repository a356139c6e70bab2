package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/run"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// client submits one application, watches it, and may kill it. It holds the
// manager to everything that the manager has told it.
type client struct {
	*world
	process *process
	user    scheduler.User

	submission protocol.Submission
	plan       run.Plan
	taskSize   resource.Vector
	taskTime   time.Duration
	hosts      []string

	submitted bool               // the manager has acknowledged it
	killed    bool               // the manager has acknowledged a kill
	verdict   protocol.AppReport // the first end that anybody was told of
	seenEnd   bool
	successes int // tasks that really ran to a good end
	heard     int // of those, how many a master was told of
}

func newClient(w *world) *client {
	c := &client{
		world: w, process: &process{host: &host{}}, user: scheduler.User{Name: fmt.Sprint("user", w.random.IntN(2))},
		plan:     run.Plan{Tasks: 1 + w.random.IntN(24), Retries: w.random.IntN(3)},
		taskSize: resource.Of(256<<w.random.IntN(3), 1),
		taskTime: 100 * time.Millisecond << w.random.IntN(8),
		submission: protocol.Submission{
			Queue:          string(rune('a' + w.random.IntN(2))),
			Master:         protocol.Launch{Command: []string{"master"}},
			MasterAsks:     []resource.Request{{Size: resource.Of(256, 1), Place: resource.Anywhere}},
			MaxAttempts:    1 + w.random.Int32N(3),
			KeepContainers: w.chance(0.3),
		},
	}
	if w.chance(0.2) {
		// Small enough for the one machine that is sure to remain.
		c.plan.Gang, c.plan.Tasks, c.taskSize = true, 2+w.random.IntN(3), resource.Of(256, 1)
	}
	if w.chance(0.3) {
		c.hosts = []string{w.machines[w.random.IntN(len(w.machines))].id.Host}
	}
	w.After(w.upTo(storm/2), func() { w.persist(c.process, func() bool { return !c.seenEnd }, c.act) })
	if w.chance(0.2) {
		w.After(w.upTo(storm), func() { w.persist(c.process, func() bool { return !c.seenEnd && !c.killed }, c.kill) })
	}
	return c
}

func (w *world) clientOf(app id.App) *client {
	return w.clients[slices.IndexFunc(w.clients, func(c *client) bool { return c.submission.ID == app })]
}

func (c *client) act() {
	switch {
	case c.submission.ID == id.App{}:
		ask(c.manager, c.process,
			func(m *core.Core) (id.App, error) { app, _ := m.NewApp(); return app, nil },
			func(app id.App, _ error) { c.submission.ID = cmp.Or(c.submission.ID, app) })
	case !c.submitted:
		c.manager.durably(c.process, c.submit, func(err error) {
			if _, refused := errors.AsType[*protocol.Refusal](err); refused {
				c.violated("%v was refused: %v", c.submission.ID, err)
			}
			c.submitted = c.submitted || err == nil
		})
	default:
		// What the client knew when it asked is what the answer must agree with.
		killed, ended := c.killed, c.verdict.State.Ended()
		ask(c.manager, c.process,
			func(*core.Core) (protocol.AppReport, error) { return c.manager.report(c.submission.ID) },
			func(r protocol.AppReport, err error) { c.see(r, err, killed || ended) })
	}
}

func (c *client) submit(m *core.Core) error {
	if record, retired := c.manager.disk.history[c.submission.ID]; retired {
		return record.CheckRepeat(c.user)
	}
	return m.Submit(c.user, c.submission)
}

func (c *client) kill() {
	if c.submitted {
		c.manager.durably(c.process,
			func(m *core.Core) error { return m.Kill(c.user, c.submission.ID, "") },
			func(err error) { c.killed = c.killed || err == nil })
	}
}

func (c *client) see(r protocol.AppReport, err error, mustHaveEnded bool) {
	switch {
	case err != nil:
		c.violated("%v was acknowledged, and then lost: %v", c.submission.ID, err)
	case r.State.Ended() != (r.Outcome != protocol.Undefined):
		c.violated("%v is %v with the final status %v", r.ID, r.State, r.Outcome)
	case r.State.Ended():
		c.acknowledged(r.State, r.Outcome)
		c.seenEnd = true
	case mustHaveEnded:
		c.violated("the end of %v was acknowledged, but it is %v", r.ID, r.State)
	}
}

// acknowledged notes an end that the manager has told of. It must never tell of another.
func (c *client) acknowledged(state protocol.AppState, outcome protocol.Outcome) {
	if c.verdict.State.Ended() {
		if c.verdict.State != state || c.verdict.Outcome != outcome {
			c.violated("%v ended as %v/%v, and then as %v/%v", c.submission.ID, c.verdict.State, c.verdict.Outcome, state, outcome)
		}
		return
	}
	c.verdict.State, c.verdict.Outcome = state, outcome
	switch outcome {
	case protocol.Succeeded:
		if c.tally.Succeeded++; c.successes < c.plan.Tasks {
			c.violated("%v succeeded, though only %d of its %d tasks did", c.submission.ID, c.successes, c.plan.Tasks)
		}
	case protocol.Killed:
		c.tally.Killed++
	default:
		c.tally.Failed++
	}
}

func (c *client) settled() error {
	record, retired := c.manager.disk.history[c.submission.ID]
	if !c.seenEnd || !retired {
		return fmt.Errorf("%v has not ended", c.submission.ID)
	}
	if account := record.Account; !account.Partial && account.Tasks.Containers < int64(c.heard) {
		c.violated("its masters heard of %d tasks of %v that succeeded, but its account has %d", c.heard, c.submission.ID, account.Tasks.Containers)
	}
	c.acknowledged(record.Verdict.State, record.Verdict.Outcome)
	return nil
}
