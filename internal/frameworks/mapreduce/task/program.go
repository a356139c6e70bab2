// Package task is everything that happens inside one MapReduce task: reading a
// split, sorting, combining, fetching, merging and writing. It knows nothing of YARN.
//
// A reducer sees the values of a key in the order of the input, however splits,
// spills, fetches and retries fall.
package task

import (
	"context"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/counter"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/input"
	"github.com/bobbin-cluster/bobbin/internal/storage"
)

// Program is what a job computes. Only Map is required.
//
// Keys and values that a function is handed are valid until it asks for the
// next. A function that panics fails its task.
type Program struct {
	// Plan divides the input. If nil, the input files are split by size.
	Plan func(context.Context, Config, *storage.Mounts) (Layout, error)
	// RecordBytes is the size of each input record. If 0, records are lines.
	RecordBytes int

	// Map is called once for each part of a split, in order.
	Map func(t *Task, in *Records, out Emit) error
	// Fold merges a later value of a key into the earlier ones, and may change and
	// return sum. It must be associative. It is the fast kind of combiner: a map
	// applies it in a hash table, unless there is a Compare.
	Fold func(sum, value []byte) []byte
	// Combine reduces sorted map output early, any number of times. It must keep the keys in order.
	Combine func(t *Task, in *Groups, out Emit) error
	// Reduce is called once, with all the groups. If nil, each record is written as it is.
	Reduce func(t *Task, in *Groups, out Emit) error

	// Partitioner returns the function that picks a key's reducer. If nil, it is HashPartition.
	Partitioner func(t *Task) (func(key []byte) int, error)
	// Compare orders keys, and those that it finds equal are one group. If nil, their bytes do.
	Compare func(a, b []byte) int
	// Format appends an output record to dst. If nil, it is a line of the key, the
	// configured separator and the value.
	Format func(dst, key, value []byte) []byte

	// Conclude is for the submitter, once the job has succeeded. It returns what to
	// print on standard output, and an error if the result is bad news.
	Conclude func(counter.Values) (string, error)
}

// Emit takes one record, and copies it. It is for one goroutine at a time. Once
// it has failed, so has the task, whatever its caller returns.
type Emit func(key, value []byte) error

// Layout is what the submitter works out for the tasks. It can be stored as JSON.
type Layout struct {
	input.Layout
	// Shared is for every task, as Env.Shared.
	Shared []byte `json:"shared,omitempty"`
}
