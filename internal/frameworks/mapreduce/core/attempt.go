package core

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/lifecycle"
)

const (
	// launchTime is the least that an attempt gets for its files to be fetched.
	launchTime = 10 * time.Minute
	// exitTime is how long a container may outlast its attempt's last word.
	exitTime = 5 * time.Second
)

type attempt struct {
	Attempt
	task  *task
	state attemptState
	node  string

	began    time.Time
	heard    time.Time
	moved    time.Time // when it last made progress or changed state
	progress float64
	fed      bool   // a reducer that has fetched all its input
	won      bool   // it was accepted, and writes no more
	excuse   string // its own account of its failure
}

type attemptState uint8

const (
	attemptLaunching attemptState = iota
	attemptRunning
	// attemptFailing has said that it failed. The verdict waits for its node,
	// which may know better: a kill for memory looks like a broken pipe from inside.
	attemptFailing
	attemptExiting  // it succeeded
	attemptStopping // it has had its verdict
	attemptGone
)

type attemptEvent uint8

const (
	attemptBegan attemptEvent = iota
	attemptSucceeded
	attemptFailed
	attemptDismissed // by us
	attemptExpired
	attemptEnded // its container
)

// verdict says why an attempt came to nothing.
type verdict struct {
	failed bool
	reason string
}

func (j *Job) attemptTable() lifecycle.Table[attemptState, attemptEvent, *attempt, verdict] {
	in := lifecycle.In[attemptState]
	undecided := in(attemptLaunching, attemptRunning, attemptFailing)
	stop := func(a *attempt, _ verdict) { j.emit(Stop{a.Attempt}) }
	dismiss := func(a *attempt, v verdict) { stop(a, v); j.judge(a, v) }
	return lifecycle.New([]lifecycle.Rule[attemptState, attemptEvent, *attempt, verdict]{
		{From: in(attemptLaunching), On: attemptBegan, To: attemptRunning, Do: func(a *attempt, _ verdict) { a.began = j.now }},
		{From: in(attemptRunning), On: attemptSucceeded, To: attemptExiting, Do: j.win},
		{From: in(attemptRunning), On: attemptFailed, To: attemptFailing, Do: func(a *attempt, v verdict) { a.excuse = v.reason }},
		{From: undecided, On: attemptDismissed, To: attemptStopping, Do: dismiss},
		{From: undecided, On: attemptExpired, To: attemptStopping, Do: dismiss},
		{From: undecided, On: attemptEnded, To: attemptGone, Do: func(a *attempt, v verdict) { j.forget(a, v); j.judge(a, v) }},
		{From: in(attemptExiting), On: attemptExpired, To: attemptStopping, Do: stop},
		{From: in(attemptExiting, attemptStopping), On: attemptEnded, To: attemptGone, Do: j.forget},
	})
}

func (j *Job) fireAttempt(a *attempt, event attemptEvent, v verdict) bool {
	if a == nil || !j.attempts.Fire(a, &a.state, event, v) {
		return false
	}
	a.moved, a.heard = j.now, j.now
	return true
}

// attempt returns the attempt of that name if it may yet succeed.
func (j *Job) attempt(id Attempt) *attempt {
	if t := j.task(id.Task); t != nil {
		return find(t.running, id)
	}
	return nil
}

func find(attempts []*attempt, id Attempt) *attempt {
	if i := slices.IndexFunc(attempts, func(a *attempt) bool { return a.Attempt == id }); i >= 0 {
		return attempts[i]
	}
	return nil
}

// Began says that an attempt's process is up. It reports whether it should go on.
func (j *Job) Began(now time.Time, id Attempt) (wanted bool) {
	j.step(now, func() {
		a := j.attempt(id)
		j.fireAttempt(a, attemptBegan, verdict{})
		wanted = a != nil
	})
	return wanted
}

// Status is an attempt's sign of life.
type Status struct {
	Progress float64 // from 0 to 1
	Moved    bool    // it has done something since its last status
	Fed      bool    // it is a reducer, and has fetched all its input
}

// Reported takes an attempt's status. It reports whether the attempt should go on.
func (j *Job) Reported(now time.Time, id Attempt, s Status) (wanted bool) {
	a := j.attempt(id)
	if a == nil || a.state != attemptRunning {
		return false
	}
	if s.Progress > a.progress {
		a.progress = min(s.Progress, 1)
	}
	a.fed, a.heard = s.Fed, now
	if waitsForMaps := a.Kind == Reduce && !a.fed && !j.phases[Map].done(); s.Moved || waitsForMaps {
		a.moved = now
	}
	return true
}

// Succeeded says that an attempt's output is complete.
func (j *Job) Succeeded(now time.Time, id Attempt) {
	j.step(now, func() { j.fireAttempt(j.attempt(id), attemptSucceeded, verdict{}) })
}

// Failed takes an attempt's own account of its failure.
func (j *Job) Failed(now time.Time, id Attempt, reason string) {
	j.step(now, func() { j.fireAttempt(j.attempt(id), attemptFailed, verdict{reason: reason}) })
}

// Ended says that an attempt's container is gone.
func (j *Job) Ended(now time.Time, id Attempt, status exit.Status, diagnostics string) {
	j.step(now, func() {
		if a := find(j.live, id); a != nil {
			j.fireAttempt(a, attemptEnded, j.explain(a, status, strings.TrimSpace(diagnostics)))
		}
	})
}

func (j *Job) explain(a *attempt, status exit.Status, diagnostics string) verdict {
	var reason string
	switch {
	case status == exit.ExceededMemory:
		reason = fmt.Sprintf("it was killed for using more than its %d MB: raise mapreduce.%v.memory.mb", j.phases[a.Kind].MemoryMB, a.Kind)
	case status == exit.Invalid:
		reason = "its container could not start"
	case status < 0:
		reason = "the cluster ended its container with status " + status.String()
	case a.excuse != "":
		return verdict{failed: true, reason: a.excuse}
	default:
		reason = fmt.Sprintf("its process ended with exit code %d before it had finished", status)
	}
	return verdict{failed: !status.Blameless(), reason: strings.TrimSpace(reason + "\n" + diagnostics)}
}

func (j *Job) win(a *attempt, _ verdict) {
	a.won = true
	p := &j.phases[a.Kind]
	p.took, p.timed = p.took+j.age(a), p.timed+1
	if j.fireTask(a.task, taskWon, a); a.Kind == Map && p.done() {
		j.mapsDone = j.now
	}
}

func (j *Job) judge(a *attempt, v verdict) {
	t := a.task
	if t.running = slices.DeleteFunc(t.running, func(b *attempt) bool { return b == a }); len(t.running) == 0 {
		j.fireTask(t, taskOrphaned, nil)
	}
	j.setback(t, Report{Attempt: a.Attempt, Node: a.node, Failed: v.failed, Reason: v.reason})
}

func (j *Job) forget(a *attempt, _ verdict) {
	j.live = slices.DeleteFunc(j.live, func(b *attempt) bool { return b == a })
	j.phases[a.Kind].containers--
}

// expire ends the attempts that have stood still for too long.
func (j *Job) expire() {
	for _, a := range j.live {
		limit := j.config.Timeout
		if a.state == attemptFailing || a.state == attemptExiting {
			limit = exitTime
		} else if a.state == attemptLaunching && limit > 0 {
			limit = max(limit, launchTime)
		}
		if limit > 0 && j.now.Sub(a.moved) >= limit {
			silence := fmt.Sprintf("it timed out after %v without reading, writing or reporting anything (mapreduce.task.timeout)", limit)
			j.fireAttempt(a, attemptExpired, verdict{failed: true, reason: cmp.Or(a.excuse, silence)})
		}
	}
}
