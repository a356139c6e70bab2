package master

import (
	"context"
	"time"

	"github.com/bobbin-cluster/bobbin/appmaster"
	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/core"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/counter"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/job"
	pb "github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/mapreducepb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/shuffle"
)

// runner is where attempts run: in containers, or inside the master. It is
// called under the master's lock, and an error fails the job.
type runner interface {
	ask(core.Ask) error
	cancel(core.Task)
	// launch starts an attempt in what the core was just granted.
	launch(*attempt) error
	stop(*attempt)
}

// attempt is what the master keeps of one beside the core.
type attempt struct {
	core.Attempt
	id       string
	launched time.Time
	outcome  *pb.Outcome // once it has given one
}

// The master's counters for each core.Kind, and each core.Locality.
var (
	launchedCounters = [...]counter.ID{counter.LaunchedMaps, counter.LaunchedReduces}
	failedCounters   = [...]counter.ID{counter.FailedMaps, counter.FailedReduces}
	killedCounters   = [...]counter.ID{counter.KilledMaps, counter.KilledReduces}
	millisCounters   = [...]counter.ID{counter.MapMillis, counter.ReduceMillis}
	uberCounters     = [...]counter.ID{counter.UberMaps, counter.UberReduces}
	localityCounters = [...]counter.ID{core.Elsewhere: counter.OtherLocalMaps, core.RackLocal: counter.RackLocalMaps, core.DataLocal: counter.DataLocalMaps}
)

func (m *master) attemptID(a core.Attempt) string {
	return m.id.Attempt([...]shuffle.TaskKind{core.Map: shuffle.Map, core.Reduce: shuffle.Reduce}[a.Kind], a.Index, a.Seq)
}

// begin makes the core, and takes its first step.
func (m *master) begin(config core.Config, nodes []core.Node, r runner) {
	var kept []core.Result
	for t, f := range m.done {
		kept = append(kept, core.Result{Attempt: core.Attempt{Task: t, Seq: int(f.GetAttempt())}, Node: f.GetNode()})
	}
	m.mu.Lock()
	m.job, m.runner = core.New(time.Now(), config, nodes, kept), r
	m.mu.Unlock()
	m.step(func(time.Time) {})
}

// step gives the core one input, and carries out all that follows.
func (m *master) step(input func(now time.Time)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	m.job.SetHeadroom(m.am.Headroom().MemoryMB)
	input(now)
	for effects := m.job.Effects(); len(effects) > 0; effects = m.job.Effects() {
		for _, effect := range effects {
			if err := m.carryOut(now, effect); err != nil {
				m.job.Abort(now, err.Error())
			}
		}
	}
}

func (m *master) carryOut(now time.Time, effect core.Effect) error {
	switch e := effect.(type) {
	case core.Ask:
		return m.runner.ask(e)
	case core.Cancel:
		m.runner.cancel(e.Task)
	case core.Launch:
		a := &attempt{Attempt: e.Attempt, id: m.attemptID(e.Attempt), launched: now}
		m.attempts[a.id] = a
		if m.counters[launchedCounters[a.Kind]]++; a.Kind == core.Map {
			m.counters[localityCounters[e.Locality]]++
		}
		return m.runner.launch(a)
	case core.Stop:
		m.runner.stop(m.attempts[m.attemptID(e.Attempt)])
	case core.Accept:
		m.accept(now, e)
	case core.Retract:
		m.maps.retract(e.Attempt.Index)
		delete(m.done, e.Attempt.Task)
	case core.Report:
		m.report(e)
	case core.Avoid:
		if m.log.Info("avoiding a node", "node", e.Node, "avoid", e.Avoid); e.Avoid {
			m.am.Blacklist(e.Node)
		} else {
			m.am.Unblacklist(e.Node)
		}
	case core.Finish:
		m.finished <- e.Failure
	}
	return nil
}

func (m *master) accept(now time.Time, e core.Accept) {
	t := e.Attempt.Task
	if !e.Kept {
		a := m.attempts[m.attemptID(e.Attempt)]
		m.counters[millisCounters[t.Kind]] += now.Sub(a.launched).Milliseconds()
		m.done[t] = &pb.Finished{
			Reduce: new(t.Kind == core.Reduce), Index: new(int32(t.Index)), Attempt: new(int32(a.Seq)), Node: &e.Node, Outcome: a.outcome,
		}
		m.record.add(m.done[t], m.counters)
	}
	m.log.Info("done", "attempt", m.attemptID(e.Attempt), "node", e.Node, "kept", e.Kept)
	if out := m.done[t].GetOutcome().GetMapOutput(); out != nil && t.Kind == core.Map {
		m.maps.add(t.Index, out)
	}
}

func (m *master) report(r core.Report) {
	counters := killedCounters
	if r.Failed {
		counters = failedCounters
	}
	m.counters[counters[r.Attempt.Kind]]++
	s := job.Setback{Attempt: m.attemptID(r.Attempt), Node: r.Node, Failed: r.Failed, Reason: r.Reason}
	m.log.Warn("came to nothing", "attempt", s.Attempt, "node", s.Node, "failed", s.Failed, "reason", s.Reason)
	m.note(job.Entry{Setback: &s})
}

// ended tells the core that an attempt's container is gone. The lock is held.
func (m *master) ended(now time.Time, a *attempt, status exit.Status, diagnostics string) {
	delete(m.attempts, a.id)
	m.job.Ended(now, a.Attempt, status, diagnostics)
}

// listen hands the cluster's events to handle, and returns why there are no more.
func (m *master) listen(ctx context.Context, handle func(appmaster.Event)) error {
	for {
		event, err := m.am.Next(ctx)
		if err != nil {
			return err
		}
		handle(event)
	}
}
