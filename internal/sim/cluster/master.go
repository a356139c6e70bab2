package cluster

import (
	"errors"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/run"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	mastercore "github.com/bobbin-cluster/bobbin/internal/master"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// master is the master of `bobbin run`: its job on top of the protocol's core.
type master struct {
	*machine
	container *container
	process   *process
	attempt   id.Attempt
	owner     *client
	core      *mastercore.Core
	job       *run.Job[id.Container]
	serving   *manager
	sent      uint64 // the last call that went out
}

func newMaster(m *machine, c *container, owner *client) *master {
	am := &master{machine: m, container: c, process: c.process, attempt: c.grant.ID.Attempt, owner: owner, core: mastercore.New(c.grant.ID.Attempt, protocol.Endpoint{})}
	job, first := run.NewJob[id.Container](owner.plan)
	am.job = job
	am.take(first)
	m.later(am.process, 200*time.Millisecond, func() { m.persist(am.process, func() bool { return true }, am.heartbeat) })
	return am
}

// heartbeat makes the next call, or repeats the one that is unanswered.
func (am *master) heartbeat() {
	next, ok := am.core.Call()
	if !ok {
		return
	}
	am.sent = next.Seq
	// Like the real one, it stays with a manager for as long as that answers.
	if am.serving == nil || am.serving.process.dead {
		am.serving = am.anyManager()
	}
	m := am.serving
	switch {
	case next.Register != nil:
		ask(m, am.process,
			func(c *core.Core) (protocol.Enrolment, error) { return c.RegisterMaster(am.attempt, *next.Register) },
			func(e protocol.Enrolment, err error) {
				am.answered(next.Seq, err, func() []mastercore.Event { return am.core.Registered(next.Seq, e) })
			})
	case next.Allocate != nil:
		ask(m, am.process,
			func(c *core.Core) (protocol.Allocation, error) {
				answer, err := c.Allocate(am.attempt, *next.Allocate)
				am.say("manager: allocate %d of %v, with %d asks: %d grants, %v", next.Allocate.ResponseID, am.attempt, len(next.Allocate.Asks), len(answer.Granted), err)
				am.After(0, func() {
					for _, p := range answer.Granted {
						m.seeGrant(p.Grant)
					}
				})
				return answer, err
			},
			func(a protocol.Allocation, err error) {
				am.answered(next.Seq, err, func() []mastercore.Event { return am.core.Allocated(next.Seq, a) })
			})
	default:
		m.durably(am.process,
			func(c *core.Core) error { return c.FinishMaster(am.attempt, *next.Finish) },
			func(err error) {
				if err == nil {
					am.owner.acknowledged(protocol.AppFinished, next.Finish.Outcome)
				}
				am.answered(next.Seq, err, func() []mastercore.Event { am.core.Finished(next.Seq); return nil })
			})
	}
}

func (am *master) answered(seq uint64, err error, accept func() []mastercore.Event) {
	_, refused := errors.AsType[*protocol.Refusal](err)
	switch {
	case err == nil:
		am.handle(accept())
	case refused:
		am.handle(am.core.Refused(seq, err))
	}
}

func (am *master) handle(events []mastercore.Event) {
	for _, e := range events {
		switch e.Kind {
		case mastercore.Granted:
			am.take(am.job.Granted(e.Container.ID))
		case mastercore.Inherited:
			am.core.Release(e.Container.ID)
		case mastercore.Ended:
			am.say("the master of %v hears that %v ended with %v", am.attempt, e.Container.ID, e.Exit)
			switch e.Exit {
			case exit.Preempted:
				am.tally.Preempted++
			case exit.Success:
				am.owner.heard++
			default:
			}
			am.take(am.job.Ended(e.Container.ID, run.End{Exit: int(e.Exit), Blameless: e.Exit.Blameless()}))
		case mastercore.Doubted:
			am.audit(e.Container.Grant)
		case mastercore.Rejected:
			am.violated("the ask of %v was refused: %s", am.attempt, e.Reason)
		default:
		}
	}
	if done, err := am.core.Done(); done {
		if err != nil && !errors.Is(err, protocol.ErrUnknownAttempt) {
			am.violated("the master of %v was refused: %v", am.attempt, err)
		}
		am.later(am.process, 100*time.Millisecond, func() { am.end(am.container, ending{}) })
	} else if am.core.Due() {
		if next, _ := am.core.Call(); next.Seq != am.sent {
			am.heartbeat()
		}
	}
}

func (am *master) take(steps []run.Step[id.Container]) {
	for _, s := range steps {
		placement, _ := am.core.Holds(s.Container)
		held := am.holds(s.Container)
		switch s.Kind {
		case run.Ask:
			am.core.Ask(mastercore.Want{Size: am.owner.taskSize, Count: int32(s.Count), Hosts: am.owner.hosts, Gang: am.owner.plan.Gang})
		case run.Start:
			if am.core.Start(s.Container) {
				am.start(placement.Grant, held)
			}
		case run.Stop:
			if held() {
				am.machineOf(placement.Node).stopFrom(am.process, s.Container, held)
			}
		case run.Release:
			am.core.Release(s.Container)
		case run.Report:
		case run.Finish:
			farewell := protocol.Farewell{Outcome: protocol.Succeeded}
			if failed, _ := am.job.Failed(); failed > 0 {
				farewell.Outcome = protocol.Failed
			}
			am.core.Finish(farewell)
		}
	}
}

func (am *master) audit(grant protocol.Grant) {
	am.machineOf(grant.Node).auditFrom(am.process, grant.ID, am.holds(grant.ID), func(status protocol.ContainerStatus, err error) {
		if err != nil {
			am.handle(am.core.Missing(grant.ID))
		} else {
			am.handle(am.core.Audited(status))
		}
	})
}

func (am *master) holds(container id.Container) func() bool {
	return func() bool { _, held := am.core.Holds(container); return held }
}

func (am *master) start(grant protocol.Grant, held func() bool) {
	am.machineOf(grant.Node).startFrom(am.process, grant, protocol.Launch{Command: []string{"task"}}, held, func(err error) {
		if err != nil {
			am.handle(am.core.StartFailed(grant.ID, err))
		}
	})
}
