// Package core makes a MapReduce master's decisions, as a step function with no
// I/O, goroutines or clock.
//
// A driver tells a [Job] what happened and when, calls [Job.Tick] a few times a
// second, and carries out [Job.Effects] in order. News may come late or twice.
package core

import (
	"time"

	"github.com/bobbin-cluster/bobbin/internal/lifecycle"
)

// Config is what a job's decisions depend on.
type Config struct {
	Splits      []Split // one for each map
	Reduces     int
	Map, Reduce Policy
	// Master is which of the application's masters this is, from 1. Each numbers
	// its attempts in a range of its own.
	Master int

	SlowStart float64       // the part of the maps that must be done before a reducer starts
	RampUp    float64       // the most of the job's memory that reducers take while maps wait
	Timeout   time.Duration // for an attempt that makes no progress; 0 for none
	// Patience is how long maps wait for the room that the manager says there
	// is, before reducers make way all the same.
	Patience        time.Duration
	MaxNodeFailures int // after which a node is avoided; 0 for no limit
}

// Split says where a map's input lies.
type Split struct {
	Hosts, Racks []string
}

// Policy is how to run the tasks of one kind.
type Policy struct {
	MemoryMB    int64
	MaxAttempts int // that may fail, for each task
	MaxRunning  int // tasks; 0 for no limit
	Speculate   bool
}

// Result is the attempt whose output stands for its task.
type Result struct {
	Attempt Attempt
	Node    string
}

// Job is the state of one job under one master.
type Job struct {
	config   Config
	now      time.Time
	state    jobState
	phases   [2]phase   // by Kind
	live     []*attempt // those that hold a container, oldest first
	cluster  cluster
	failure  string
	deadline time.Time // of jobDraining
	effects  []Effect

	headroomMB int64
	mapsDone   time.Time // when the last map last finished
	// hungry is since when maps have waited with none working, and starved says
	// that it has been too long. A container for a map ends both.
	hungry  time.Time
	starved bool

	jobs     lifecycle.Table[jobState, jobEvent, *Job, string]
	tasks    lifecycle.Table[taskState, taskEvent, *task, *attempt]
	attempts lifecycle.Table[attemptState, attemptEvent, *attempt, verdict]
}

// phase is the tasks of one kind.
type phase struct {
	Policy
	tasks      []task
	queue      []*task         // the idle ones, in the order in which to ask
	count      [taskStates]int // of the tasks in each state
	containers int
	took       time.Duration // by the attempts that succeeded under this master
	timed      int           // how many those are
}

func (p *phase) done() bool   { return p.count[taskDone] == len(p.tasks) }
func (p *phase) waiting() int { return p.count[taskIdle] + p.count[taskAsked] }
func (p *phase) wanting() int { return p.waiting() + p.count[taskDoubling] }
func (p *phase) active() int  { return len(p.tasks) - p.count[taskIdle] - p.count[taskDone] }

type jobState uint8

const (
	jobRunning  jobState = iota
	jobDraining          // its outcome is settled, but attempts that could still write are being stopped
	jobEnded
)

type jobEvent uint8

const (
	jobSettled jobEvent = iota // with the failure, or "" for success
	jobDrained
)

// drainTime bounds the wait for attempts to stop, since a dead node never says that they have.
const drainTime = 3 * time.Second

func (j *Job) jobTable() lifecycle.Table[jobState, jobEvent, *Job, string] {
	return lifecycle.New([]lifecycle.Rule[jobState, jobEvent, *Job, string]{
		{From: lifecycle.In(jobRunning), On: jobSettled, To: jobDraining, Do: (*Job).drain},
		{From: lifecycle.In(jobDraining), On: jobDrained, To: jobEnded, Do: func(j *Job, _ string) { j.emit(Finish{Failure: j.failure}) }},
	})
}

// New starts a job on the given nodes, less the work that earlier masters finished.
func New(now time.Time, config Config, nodes []Node, kept []Result) *Job {
	j := &Job{config: config, now: now, mapsDone: now}
	j.jobs, j.tasks, j.attempts = j.jobTable(), j.taskTable(), j.attemptTable()
	j.cluster.survey(nodes)
	j.phases[Map] = phase{Policy: config.Map, tasks: make([]task, len(config.Splits))}
	j.phases[Reduce] = phase{Policy: config.Reduce, tasks: make([]task, config.Reduces)}
	for _, result := range kept {
		// A map's output lies on its node, unless it is the job's.
		if t := j.task(result.Attempt.Task); t != nil && (t == j.final(result.Attempt.Task) || j.cluster.byID[result.Node] != nil) {
			t.state, t.result = taskDone, result
		}
	}
	for kind := range j.phases {
		p := &j.phases[kind]
		for i := range p.tasks {
			t := &p.tasks[i]
			t.Task = Task{Kind: Kind(kind), Index: i}
			if p.count[t.state]++; t.state == taskDone {
				j.emit(Accept{Result: t.result, Kept: true})
			} else {
				p.queue = append(p.queue, t)
			}
		}
	}
	j.settle()
	return j
}

// lastKind returns the kind of task that writes the job's output.
func (j *Job) lastKind() Kind {
	if j.config.Reduces == 0 {
		return Map
	}
	return Reduce
}

// final returns a task only if it writes the job's output.
func (j *Job) final(id Task) *task {
	if id.Kind != j.lastKind() {
		return nil
	}
	return j.task(id)
}

// Effects returns what is to be done, and forgets it.
func (j *Job) Effects() []Effect {
	effects := j.effects
	j.effects = nil
	return effects
}

func (j *Job) emit(e Effect) { j.effects = append(j.effects, e) }

// step applies one input, and then whatever follows from the new state.
func (j *Job) step(now time.Time, input func()) {
	j.now = now
	input()
	j.settle()
}

func (j *Job) settle() {
	if j.phases[j.lastKind()].done() {
		j.jobs.Fire(j, &j.state, jobSettled, "")
	}
	switch {
	case j.state == jobRunning:
		j.schedule()
	case !j.anyWriter() || !j.now.Before(j.deadline):
		j.jobs.Fire(j, &j.state, jobDrained, "")
	}
}

// Abort fails the job, unless its outcome is settled.
func (j *Job) Abort(now time.Time, reason string) { j.step(now, func() { j.fail(reason) }) }

func (j *Job) fail(reason string) { j.jobs.Fire(j, &j.state, jobSettled, reason) }

func (j *Job) drain(failure string) {
	j.failure, j.deadline = failure, j.now.Add(drainTime)
	for kind := range j.phases {
		for i := range j.phases[kind].tasks {
			j.fireTask(&j.phases[kind].tasks[i], taskWithdrawn, nil)
		}
	}
	for _, a := range j.live {
		j.fireAttempt(a, attemptDismissed, verdict{reason: "the job has ended"})
	}
}

func (j *Job) anyWriter() bool {
	for _, a := range j.live {
		if a.Kind == j.lastKind() && !a.won {
			return true
		}
	}
	return false
}

// Tick acts on the time that has passed.
func (j *Job) Tick(now time.Time) {
	j.step(now, func() {
		j.expire()
		if j.state == jobRunning {
			j.relieve()
			j.speculate()
		}
	})
}

// Progress returns how far the tasks of a kind have come, from 0 to 1.
func (j *Job) Progress(kind Kind) float64 {
	p := &j.phases[kind]
	if p.done() {
		return 1
	}
	sum := float64(p.count[taskDone])
	for _, a := range j.live {
		if a.Kind == kind && a == a.task.leader() {
			sum += min(a.progress, 0.99) // all is not done until the master has accepted it
		}
	}
	return sum / float64(len(p.tasks))
}
