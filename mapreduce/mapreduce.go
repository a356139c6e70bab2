// Package mapreduce is for writing a MapReduce job in Go.
//
// A program's main function calls [Main] with its [Job]. Run by a user, it
// submits itself: the same executable then serves as the job's master and its
// tasks, so it must be built for the cluster's nodes.
//
// Input is lines of text, and output is lines of a key, a tab and a value. Keys
// are sorted by their bytes, and a key's values come in the order of the input.
package mapreduce

import (
	"context"
	"fmt"
	"iter"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/task"
)

// Job is what to compute. Only Map is required.
//
// The bytes that a function is handed are valid until it returns, and a value
// until the next. An error or a panic fails the attempt. Any task may run more
// than once, and only one attempt's output and counters are kept.
type Job struct {
	// Map is called for each line of the input, without its end.
	Map func(t *Task, line []byte) error
	// Combine shrinks a map's output before it is sent. It may run any number of
	// times, on any part of a key's values, and must emit only that key.
	Combine func(t *Task, key []byte, values iter.Seq[[]byte]) error
	// Reduce is called for each key, in order. If it is nil, each record is written as it is.
	Reduce func(t *Task, key []byte, values iter.Seq[[]byte]) error
	// Partition returns a key's reducer, from 0 to reducers-1. If it is nil, Hadoop's hash does.
	Partition func(key []byte, reducers int) int
}

// Task is the running attempt. It is for the goroutine that it was handed to.
type Task struct {
	task *task.Task
	file string
	out  task.Emit
	err  error // of the first Emit that failed
}

// Emit writes a record, and copies its bytes. If it cannot, the attempt fails
// once the function that called it returns.
func (t *Task) Emit(key, value []byte) {
	if t.err == nil {
		t.err = t.out(key, value)
	}
}

// Count adds to one of the counters that are shown at the end of the job. It
// also shows that the task is alive, for mapreduce.task.timeout.
func (t *Task) Count(group, name string, n int64) { t.task.Count(group, name, n) }

// Setting returns the value that -D or the cluster's files give a key, or "".
func (t *Task) Setting(key string) string {
	property, _ := t.task.Keys.Lookup(key)
	return property.Value
}

// File returns the location of the file that [Job.Map]'s line is from, and "" elsewhere.
func (t *Task) File() string { return t.file }

// Context ends when the attempt must stop.
func (t *Task) Context() context.Context { return t.task.Context() }

func (j Job) program(string, task.Config) (task.Program, error) {
	p := task.Program{Map: j.mapLines, Combine: eachKey(j.Combine), Reduce: eachKey(j.Reduce)}
	if j.Partition != nil {
		p.Partitioner = func(t *task.Task) (func([]byte) int, error) {
			return func(key []byte) int { return j.Partition(key, t.Reduces) }, nil
		}
	}
	return p, nil
}

func (j Job) mapLines(running *task.Task, in *task.Records, out task.Emit) error {
	t := &Task{task: running, file: in.Part.Location, out: out}
	for line, ok := in.Next(); ok && t.err == nil; line, ok = in.Next() {
		if err := j.Map(t, line); err != nil {
			return fmt.Errorf("%s, the line at byte %d: %w", t.file, in.Offset(), err)
		}
	}
	return t.err
}

func eachKey(reduce func(*Task, []byte, iter.Seq[[]byte]) error) func(*task.Task, *task.Groups, task.Emit) error {
	if reduce == nil {
		return nil
	}
	return func(running *task.Task, in *task.Groups, out task.Emit) error {
		t := &Task{task: running, out: out}
		values := func(yield func([]byte) bool) {
			for {
				if value, ok := in.NextValue(); !ok || !yield(value) {
					return
				}
			}
		}
		for key, ok := in.NextKey(); ok && t.err == nil; key, ok = in.NextKey() {
			if err := reduce(t, key, values); err != nil {
				return fmt.Errorf("the key %.100q: %w", key, err)
			}
		}
		return t.err
	}
}
