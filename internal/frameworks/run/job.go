// Package run runs copies of a command on a cluster: the master that gives
// each copy a container, and the client side that follows their output.
package run

import (
	"maps"
	"slices"
)

// Plan is what a job's decisions depend on.
type Plan struct {
	Tasks   int
	Retries int  // how often a failed task, or a failed gang, runs again
	Gang    bool // the tasks run all at once or not at all
}

// End is how a task's container ended.
type End struct {
	Exit        int
	Blameless   bool // the cluster ended it for reasons of its own
	Diagnostics string
}

// Failure is a task that failed with no retry left.
type Failure struct {
	Task int
	End
}

// Step is something that a job's driver must do. C identifies a container.
type Step[C comparable] struct {
	Kind      StepKind
	Count     int  // for Ask
	Task      int  // for Start, Stop and Report
	Container C    // for all but Ask and Finish
	End       End  // for Report
	Fate      Fate // for Report
}

// StepKind says what a Step does.
type StepKind uint8

// The kinds of step.
const (
	Ask     StepKind = iota // for Count more containers, as a gang if the plan is one
	Start                   // the task in the container
	Stop                    // the container; its end must still be told to the job
	Release                 // the container, which has no task
	Report                  // how the task's container ended, and what follows
	Finish                  // nothing runs, and nothing will: see [Job.Failed]
)

// Fate is what becomes of a task whose container has ended.
type Fate string

// The fates.
const (
	Succeeded   Fate = "succeeded"
	Failed      Fate = "failed"      // for good
	Retried     Fate = "retried"     // it failed, and runs again
	Interrupted Fate = "interrupted" // the cluster ended it, and it runs again
	Stopped     Fate = "stopped"     // because another of its gang ended badly
)

// Job decides which task runs in which container, as a step function with no
// I/O, goroutines or clock. Its size follows the tasks that run or wait to run
// again, not the plan.
//
// Tasks are independent: one that fails for good does not disturb the others.
// In a gang, any bad end stops the rest, and a retry starts all of them again.
type Job[C comparable] struct {
	plan      Plan
	next      int   // the first task that has never started
	again     []int // tasks that wait to run again
	running   map[C]int
	failures  map[int]int // of each unfinished task; a gang's count as task 0's
	succeeded int
	failed    int
	first     Failure

	gathered []C  // a gang's containers, until there is one for each task
	stopping bool // a gang's round has gone wrong
}

// NewJob returns a job and its first steps.
func NewJob[C comparable](plan Plan) (*Job[C], []Step[C]) {
	j := &Job[C]{plan: plan, running: map[C]int{}, failures: map[int]int{}}
	return j, []Step[C]{{Kind: Ask, Count: plan.Tasks}}
}

// Progress returns the fraction of tasks that will not run again.
func (j *Job[C]) Progress() float32 { return float32(j.succeeded+j.failed) / float32(j.plan.Tasks) }

// Failed returns how many tasks have failed for good, and the first of them.
func (j *Job[C]) Failed() (int, Failure) { return j.failed, j.first }

// Granted takes a new container.
func (j *Job[C]) Granted(container C) []Step[C] {
	switch {
	case j.plan.Gang && len(j.running) == 0 && j.succeeded+j.failed == 0:
		return j.gather(container)
	case len(j.again) > 0:
		task := j.again[0]
		j.again = j.again[1:]
		return []Step[C]{j.start(task, container)}
	case !j.plan.Gang && j.next < j.plan.Tasks:
		j.next++
		return []Step[C]{j.start(j.next-1, container)}
	default:
		return []Step[C]{{Kind: Release, Container: container}}
	}
}

func (j *Job[C]) gather(container C) (steps []Step[C]) {
	if j.gathered = append(j.gathered, container); len(j.gathered) < j.plan.Tasks {
		return nil
	}
	for task, container := range j.gathered {
		steps = append(steps, j.start(task, container))
	}
	j.gathered = nil
	return steps
}

func (j *Job[C]) start(task int, container C) Step[C] {
	j.running[container] = task
	return Step[C]{Kind: Start, Task: task, Container: container}
}

// Ended takes the end of a container, or its failure to start.
func (j *Job[C]) Ended(container C, end End) []Step[C] {
	task, ok := j.running[container]
	if !ok {
		if i := slices.Index(j.gathered, container); i >= 0 {
			j.gathered = slices.Delete(j.gathered, i, i+1)
			return []Step[C]{{Kind: Ask, Count: 1}}
		}
		return nil
	}
	delete(j.running, container)
	fate := j.judge(task, end)
	steps := []Step[C]{{Kind: Report, Task: task, Container: container, End: end, Fate: fate}}
	switch {
	case j.plan.Gang:
		return append(steps, j.regroup(fate)...)
	case fate == Retried || fate == Interrupted:
		j.again = append(j.again, task)
		return append(steps, Step[C]{Kind: Ask, Count: 1})
	case j.succeeded+j.failed == j.plan.Tasks:
		return append(steps, Step[C]{Kind: Finish})
	default:
		return steps
	}
}

func (j *Job[C]) judge(task int, end End) Fate {
	account := task
	if j.plan.Gang {
		account = 0
	}
	switch {
	case j.stopping:
		return Stopped
	case end.Exit == 0:
		if !j.plan.Gang {
			delete(j.failures, account)
		}
		j.succeeded++
		return Succeeded
	case end.Blameless:
		return Interrupted
	case j.failures[account] < j.plan.Retries:
		j.failures[account]++
		return Retried
	}
	delete(j.failures, account)
	if j.failed++; j.failed == 1 {
		j.first = Failure{Task: task, End: end}
	}
	return Failed
}

// regroup follows the end of one of a gang. The next round is asked for only
// when all of this one have ended, so that two rounds never overlap.
func (j *Job[C]) regroup(fate Fate) (steps []Step[C]) {
	if fate != Succeeded && !j.stopping {
		j.stopping = true
		byTask := func(a, b C) int { return j.running[a] - j.running[b] }
		for _, container := range slices.SortedFunc(maps.Keys(j.running), byTask) {
			steps = append(steps, Step[C]{Kind: Stop, Task: j.running[container], Container: container})
		}
	}
	switch {
	case len(j.running) > 0:
		return steps
	case !j.stopping || j.failed > 0:
		return []Step[C]{{Kind: Finish}}
	default:
		j.stopping, j.succeeded = false, 0
		return []Step[C]{{Kind: Ask, Count: j.plan.Tasks}}
	}
}
