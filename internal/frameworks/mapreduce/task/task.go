package task

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/counter"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/sorter"
)

const beatInterval = 100 * time.Millisecond

// Task is a running attempt, as its Program sees it.
type Task struct {
	Config
	Env
	IsMap bool

	ctx    context.Context
	cancel context.CancelCauseFunc // the first cause is the task's error
	// beat changes at intervals, and when the task must stop. A loop over records
	// only watches it, which costs next to nothing, and reports when it has changed.
	beat atomic.Uint32
}

// run does a task's work, and returns the first thing that went wrong.
func run(ctx context.Context, t *Task, work func() error) (err error) {
	if t.MemoryBytes <= 0 || len(t.LocalDirs) == 0 {
		return errors.New("a task needs memory and a local folder")
	}
	if t.Progress == nil {
		t.Progress = new(Progress)
	}
	if t.Stderr == nil {
		t.Stderr = io.Discard
	}
	t.ctx, t.cancel = context.WithCancelCause(ctx)
	defer t.cancel(nil)
	go t.keepBeat()

	t.Fail(t.guard(work))
	if err := t.err(); err != nil {
		return err
	}
	t.Progress.reach(1)
	return nil
}

func (t *Task) keepBeat() {
	ticker := time.NewTicker(beatInterval)
	defer ticker.Stop()
	for t.ctx.Err() == nil {
		select {
		case <-ticker.C:
		case <-t.ctx.Done():
		}
		t.beat.Add(1)
	}
	t.beat.Add(1)
}

// guard turns a panic in a user's code into an error, with the stack in the log.
func (t *Task) guard(work func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			fmt.Fprintf(t.Stderr, "panic: %v\n\n%s", p, debug.Stack())
			err = fmt.Errorf("the program panicked: %v (the stack is in the task's log)", p)
		}
	}()
	return work()
}

// Fail stops the task with an error, if there is one and it is the first. It is
// safe for concurrent use.
func (t *Task) Fail(err error) {
	if err != nil {
		t.cancel(err)
		t.beat.Add(1)
	}
}

// note is Fail, and returns the task's own error.
func (t *Task) note(err error) error {
	t.Fail(err)
	return t.err()
}

func (t *Task) err() error { return context.Cause(t.ctx) }

// pulse shows that the task is alive, and says if it should not be.
func (t *Task) pulse() error {
	t.Progress.touch()
	return t.err()
}

func (t *Task) count(id counter.ID, n int64) { t.Progress.counters.Add(id, n) }

func (t *Task) newStore(memoryBytes int) *sorter.Store {
	return sorter.NewStore(t.LocalDirs[t.Index%len(t.LocalDirs)], memoryBytes, t.pulse)
}

// Context ends when the task must stop.
func (t *Task) Context() context.Context { return t.ctx }

// Count adds to a counter of the user's. One counter too many fails the task.
// It is safe for concurrent use.
func (t *Task) Count(group, name string, n int64) {
	t.Progress.touch()
	t.Fail(t.Progress.counters.AddUser(group, name, n, t.CounterLimit))
}

// SetStatus shows a line of text beside the task, and proves that it is alive.
func (t *Task) SetStatus(status string) { t.Progress.setStatus(status) }

// Touch proves that the task is alive.
func (t *Task) Touch() { t.Progress.touch() }

// meter counts records for one goroutine, and passes the count on at each beat.
type meter struct {
	task *Task
	id   counter.ID
	n    int64
	seen uint32
}

func (t *Task) newMeter(id counter.ID) meter { return meter{task: t, id: id} }

func (m *meter) due() bool { return m.task.beat.Load() != m.seen }

// flush returns the task's error. From then on the meter is always due.
func (m *meter) flush() error {
	beat := m.task.beat.Load()
	m.task.count(m.id, m.n)
	m.n = 0
	err := m.task.pulse()
	if err == nil {
		m.seen = beat
	}
	return err
}
