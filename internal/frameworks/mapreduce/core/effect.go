package core

import (
	"fmt"
)

// Kind is a kind of task.
type Kind uint8

// The kinds.
const (
	Map Kind = iota
	Reduce
)

func (k Kind) String() string { return [...]string{"map", "reduce"}[k] }

// Task names a map or a reducer.
type Task struct {
	Kind  Kind
	Index int
}

func (t Task) String() string { return fmt.Sprintf("%v %d", t.Kind, t.Index) }

// Attempt names one run of a task, in a container of its own.
type Attempt struct {
	Task
	Seq int
}

func (a Attempt) String() string { return fmt.Sprintf("%v.%d", a.Task, a.Seq) }

// Effect is something for the driver to do: one of the types below.
type Effect interface{ effect() }

// Ask asks for a container, which [Job.Granted] brings. A task has at most one ask at a time.
type Ask struct {
	Task     Task
	Priority int      // lower goes first
	Hosts    []string // where it would be best: hosts, or nodes' ids
	Racks    []string
}

// Cancel withdraws a task's ask.
type Cancel struct{ Task Task }

// Launch starts an attempt in the container that was just granted.
type Launch struct {
	Attempt  Attempt
	Locality Locality
}

// Stop ends an attempt's container.
type Stop struct{ Attempt Attempt }

// Accept makes an attempt's output its task's. No other attempt of the task is
// accepted, unless a [Retract] comes first.
type Accept struct {
	Result
	Kept bool // from an earlier master
}

// Retract says that an accepted map's output is lost.
type Retract struct{ Attempt Attempt }

// Report tells of an attempt that came to nothing.
type Report struct {
	Attempt Attempt
	Node    string
	Failed  bool // it counts against its task; otherwise it was killed
	Reason  string
}

// Avoid asks for no more containers on a node, or takes that back.
type Avoid struct {
	Node  string
	Avoid bool
}

// Finish is the last effect. The output is to be committed if Failure is empty.
type Finish struct{ Failure string }

func (Ask) effect()     {}
func (Cancel) effect()  {}
func (Launch) effect()  {}
func (Stop) effect()    {}
func (Accept) effect()  {}
func (Retract) effect() {}
func (Report) effect()  {}
func (Avoid) effect()   {}
func (Finish) effect()  {}
