package core

import (
	"fmt"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/lifecycle"
)

const (
	// AttemptsPerMaster is the range in which one master numbers a task's
	// attempts. It also ends a task that is killed, blamelessly, for ever.
	AttemptsPerMaster = 1000
	// A map's output counts as lost when reducers have failed to fetch it this
	// often, and for longer than its node takes to restart.
	maxFetchFailures = 3
	fetchPatience    = time.Second
	// fetchMemory is how long a failed fetch is held against an output.
	fetchMemory = 5 * time.Minute
)

type task struct {
	Task
	state    taskState
	running  []*attempt // those that may yet succeed: at most two
	launched int
	failures int
	shunned  []string // the nodes on which it failed

	result        Result    // in taskDone
	fetchFailures int       // of the result
	unfetched     time.Time // when the first of those was
}

type taskState uint8

const (
	taskIdle taskState = iota // in its phase's queue
	taskAsked
	taskRunning
	taskDoubling // running, and asking for a second container
	taskDone
	taskStates
)

type taskEvent uint8

const (
	taskWanted    taskEvent = iota
	taskWithdrawn           // its ask is not wanted any more
	taskGranted
	taskStraggled
	taskOrphaned // its last running attempt came to nothing
	taskWon
	taskLostOutput
)

func (j *Job) taskTable() lifecycle.Table[taskState, taskEvent, *task, *attempt] {
	in := lifecycle.In[taskState]
	cancel := func(t *task, _ *attempt) { j.emit(Cancel{t.Task}) }
	requeue := func(t *task, _ *attempt) { p := &j.phases[t.Kind]; p.queue = slices.Insert(p.queue, 0, t) }
	retract := func(t *task, _ *attempt) { j.emit(Retract{t.result.Attempt}) }
	both := func(first, second func(*task, *attempt)) func(*task, *attempt) {
		return func(t *task, a *attempt) { first(t, a); second(t, a) }
	}
	return lifecycle.New([]lifecycle.Rule[taskState, taskEvent, *task, *attempt]{
		{From: in(taskIdle), On: taskWanted, To: taskAsked, Do: j.ask},
		{From: in(taskAsked), On: taskWithdrawn, To: taskIdle, Do: both(cancel, requeue)},
		{From: in(taskAsked, taskDoubling), On: taskGranted, To: taskRunning, Do: j.launch},
		{From: in(taskRunning), On: taskStraggled, To: taskDoubling, Do: j.ask},
		{From: in(taskRunning), On: taskOrphaned, To: taskIdle, Do: requeue},
		{From: in(taskRunning), On: taskWon, To: taskDone, Do: j.accept},
		{From: in(taskDoubling), On: taskWithdrawn, To: taskRunning, Do: cancel},
		{From: in(taskDoubling), On: taskOrphaned, To: taskIdle, Do: both(cancel, requeue)},
		{From: in(taskDoubling), On: taskWon, To: taskDone, Do: both(cancel, j.accept)},
		{From: in(taskDone), On: taskLostOutput, To: taskIdle, Do: both(retract, requeue)},
	})
}

// fireTask keeps the phase's counts. No effect in the table fires a task again.
func (j *Job) fireTask(t *task, event taskEvent, a *attempt) bool {
	count := &j.phases[t.Kind].count
	count[t.state]--
	defer func() { count[t.state]++ }()
	return j.tasks.Fire(t, &t.state, event, a)
}

func (j *Job) task(id Task) *task {
	if id.Kind > Reduce || id.Index < 0 || id.Index >= len(j.phases[id.Kind].tasks) {
		return nil
	}
	return &j.phases[id.Kind].tasks[id.Index]
}

// leader returns the running attempt that has come furthest, if there is one.
func (t *task) leader() (best *attempt) {
	for _, a := range t.running {
		if best == nil || a.progress > best.progress {
			best = a
		}
	}
	return best
}

// Granted brings the container that a task asked for. If it returns false, the
// container is not wanted.
func (j *Job) Granted(now time.Time, id Task, node string, memoryMB int64) (wanted bool) {
	j.step(now, func() {
		if t := j.task(id); t != nil {
			j.phases[id.Kind].MemoryMB = memoryMB // as the cluster rounds it
			wanted = j.fireTask(t, taskGranted, &attempt{task: t, node: node})
		}
	})
	return wanted
}

func (j *Job) launch(t *task, a *attempt) {
	a.Attempt = Attempt{Task: t.Task, Seq: (j.config.Master-1)*AttemptsPerMaster + t.launched}
	a.began, a.moved = j.now, j.now
	t.launched++
	t.running, j.live = append(t.running, a), append(j.live, a)
	j.phases[t.Kind].containers++
	j.cluster.lastGrant = j.now
	launch := Launch{Attempt: a.Attempt}
	if t.Kind == Map {
		j.hungry, j.starved = time.Time{}, false
		launch.Locality = j.cluster.locality(j.config.Splits[t.Index], a.node)
	}
	j.emit(launch)
}

func (j *Job) accept(t *task, winner *attempt) {
	t.result, t.fetchFailures = Result{Attempt: winner.Attempt, Node: winner.node}, 0
	j.emit(Accept{Result: t.result})
	rivals := t.running
	t.running = nil
	for _, a := range rivals {
		j.fireAttempt(a, attemptDismissed, verdict{reason: "another attempt finished first"})
	}
}

// setback deals with an attempt that came to nothing, or whose output did.
func (j *Job) setback(t *task, report Report) {
	j.emit(report)
	if report.Failed {
		t.failures++
		t.shunned = append(t.shunned, report.Node)
		j.blame(report.Node)
	}
	switch {
	case t.failures >= j.phases[t.Kind].MaxAttempts && t.failures == 1:
		j.fail(fmt.Sprintf("%v failed: %s", t.Task, report.Reason))
	case t.failures >= j.phases[t.Kind].MaxAttempts:
		j.fail(fmt.Sprintf("%v failed %d times, last on %s: %s", t.Task, t.failures, report.Node, report.Reason))
	case t.launched >= AttemptsPerMaster && t.state == taskIdle:
		j.fail(fmt.Sprintf("%v was started %d times, last on %s: %s", t.Task, t.launched, report.Node, report.Reason))
	}
}

// FetchFailed says that a reducer could not get the output of a map's attempt.
func (j *Job) FetchFailed(now time.Time, reducer, source Attempt, reason string) {
	j.step(now, func() {
		t, a := j.task(source.Task), j.attempt(reducer)
		if a == nil || a.state != attemptRunning || a.Kind != Reduce || t == nil || t.Kind != Map || t.state != taskDone || t.result.Attempt != source {
			return
		}
		a.moved = now // the fault is the map's
		if t.fetchFailures == 0 || now.Sub(t.unfetched) > fetchMemory {
			t.fetchFailures, t.unfetched = 0, now
		}
		if t.fetchFailures++; t.fetchFailures >= maxFetchFailures && now.Sub(t.unfetched) >= fetchPatience {
			j.loseOutput(t, verdict{failed: true, reason: "its output could not be fetched: " + reason})
		}
	})
}

func (j *Job) loseOutput(t *task, v verdict) {
	if j.state == jobRunning && j.fireTask(t, taskLostOutput, nil) {
		j.setback(t, Report{Attempt: t.result.Attempt, Node: t.result.Node, Failed: v.failed, Reason: v.reason})
	}
}
