package core

import (
	"math"
	"slices"
	"time"
)

// The priorities of asks. Each kind of ask has its own, so that a container
// that was placed for one is never taken by another.
const (
	priorityMapAgain    = 5
	priorityReduceAgain = 9
	priorityReduce      = 10
	priorityMap         = 20
	priorityMapDouble   = 30
	priorityDouble      = 31
)

const (
	// hungerTime is how long maps wait without headroom before reducers make
	// way. It lets a grant arrive that the headroom has allowed for already.
	hungerTime = 500 * time.Millisecond
	// silenceTime is many times the interval between an attempt's reports.
	silenceTime = 5 * time.Second
	// minStraggle is the age below which no attempt is worth doubling.
	minStraggle = 2 * time.Second
	// minDoubles is how many tasks may be doubled at once, or a tenth of those running.
	minDoubles = 10
)

// SetHeadroom says how much more memory the job could be given. It takes effect with the next input.
func (j *Job) SetHeadroom(memoryMB int64) { j.headroomMB = max(memoryMB, 0) }

// schedule asks for the containers that the job should have now.
func (j *Job) schedule() {
	maps, reduces := &j.phases[Map], &j.phases[Reduce]
	j.fill(maps, len(maps.tasks))
	limit := j.reducerLimit()
	for i := len(reduces.tasks) - 1; reduces.count[taskAsked] > 0 && reduces.active() > limit; i-- {
		j.fireTask(&reduces.tasks[i], taskWithdrawn, nil)
	}
	j.fill(reduces, limit)
}

// fill asks for idle tasks until limit are active.
func (j *Job) fill(p *phase, limit int) {
	if p.MaxRunning > 0 {
		limit = min(limit, p.MaxRunning)
	}
	for len(p.queue) > 0 && p.active() < limit {
		t := p.queue[0]
		p.queue = p.queue[1:]
		j.fireTask(t, taskWanted, nil)
	}
}

// reducerLimit returns how many reducers may run or ask. While maps wait, the
// reducers' share of the job's memory grows with the maps that are done, and
// always leaves room for a map.
func (j *Job) reducerLimit() int {
	maps, reduces := &j.phases[Map], &j.phases[Reduce]
	done := float64(maps.count[taskDone]) / float64(max(len(maps.tasks), 1))
	switch {
	case !maps.done() && done < j.config.SlowStart || j.starved && maps.wanting() > 0:
		return 0
	case maps.waiting() == 0:
		return len(reduces.tasks)
	}
	totalMB := j.headroomMB + int64(maps.containers)*maps.MemoryMB + int64(reduces.containers)*reduces.MemoryMB
	shareMB := min(int64(float64(totalMB)*min(done, j.config.RampUp)), totalMB-maps.MemoryMB)
	return int(max(shareMB, 0) / reduces.MemoryMB)
}

func (j *Job) ask(t *task, _ *attempt) {
	ask := Ask{Task: t.Task, Priority: [...]int{Map: priorityMap, Reduce: priorityReduce}[t.Kind]}
	var split Split
	if t.Kind == Map {
		split = j.config.Splits[t.Index]
	}
	shunned := t.shunned
	if t.state == taskDoubling {
		ask.Priority = [...]int{Map: priorityMapDouble, Reduce: priorityDouble}[t.Kind]
		shunned = append([]string{t.running[0].node}, shunned...)
	} else if t.launched > 0 || t.result.Node != "" {
		ask.Priority = [...]int{Map: priorityMapAgain, Reduce: priorityReduceAgain}[t.Kind]
	}
	if len(shunned) > 0 {
		ask.Hosts = j.cluster.elsewhere(split, shunned, t.Index)
	} else {
		ask.Hosts, ask.Racks = split.Hosts, split.Racks
	}
	j.emit(ask)
}

// relieve frees the job when it stands in its own way: when its reducers hold
// the room that their maps need, or it avoids the only nodes that have any.
func (j *Job) relieve() {
	maps, reduces := &j.phases[Map], &j.phases[Reduce]
	if j.working(Map) {
		j.hungry = time.Time{}
		return
	}
	blocked := maps.wanting() > 0 || reduces.count[taskAsked] > 0 && !j.working(Reduce)
	if blocked && j.now.Sub(j.cluster.lastGrant) >= j.config.Patience {
		j.forgive()
	}
	if maps.wanting() == 0 {
		j.hungry = time.Time{}
		return
	}
	if j.hungry.IsZero() {
		j.hungry = j.now
	}
	if waited := j.now.Sub(j.hungry); waited < hungerTime || j.headroomMB >= maps.MemoryMB && waited < j.config.Patience {
		return
	}
	j.hungry, j.starved = j.now, true // and if this is not enough, more follow
	for freedMB := int64(0); freedMB < maps.MemoryMB; freedMB += reduces.MemoryMB {
		var victim *attempt // the one with the least to lose
		for _, a := range j.live {
			if a.Kind == Reduce && a.state <= attemptRunning && !a.fed && (victim == nil || a.progress <= victim.progress) {
				victim = a
			}
		}
		if !j.fireAttempt(victim, attemptDismissed, verdict{reason: "it made way for the maps that it waits for"}) {
			return
		}
	}
}

// working reports whether an attempt of a kind can be expected to finish and free
// its room. One that is silent, or will not stop, may be on a dead node.
func (j *Job) working(kind Kind) bool {
	return slices.ContainsFunc(j.live, func(a *attempt) bool {
		silent := a.state == attemptRunning && j.now.Sub(a.heard) >= silenceTime
		return a.Kind == kind && a.state != attemptStopping && !silent
	})
}

// age returns how long an attempt has been able to work: a reducer cannot finish before the maps.
func (j *Job) age(a *attempt) time.Duration {
	if a.Kind == Reduce && j.mapsDone.After(a.began) {
		return j.now.Sub(j.mapsDone)
	}
	return j.now.Sub(a.began)
}

// speculate doubles each attempt that a fresh one would probably overtake,
// going by the time that its finished peers took.
func (j *Job) speculate() {
	budget := max(minDoubles, len(j.live)/10)
	for _, a := range j.live {
		if t := a.task; len(t.running) > 0 && a == t.running[0] && (len(t.running) > 1 || t.state == taskDoubling) {
			budget--
		}
	}
	for _, a := range j.live {
		p, t := &j.phases[a.Kind], a.task
		if budget <= 0 || !p.Speculate || p.timed == 0 || p.waiting() > 0 || j.phases[Map].waiting() > 0 || a.Kind == Reduce && !j.phases[Map].done() ||
			a.state > attemptRunning || len(t.running) > 1 || t.launched >= AttemptsPerMaster {
			continue
		}
		usual, age := p.took/time.Duration(p.timed), j.age(a)
		// An attempt that has stood still for a time will likely do so for as long again.
		left := math.Max(age.Seconds()*(1-a.progress)/a.progress, j.now.Sub(a.moved).Seconds())
		if age >= max(minStraggle, 2*usual) && left > usual.Seconds() && j.fireTask(t, taskStraggled, nil) {
			budget--
		}
	}
}
