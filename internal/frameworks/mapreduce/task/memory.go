package task

import (
	"runtime/debug"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/sorter"
)

// A container's memory is shared out so:
//
//	1/4   the sort buffer of a map, or the fetched map output of a reducer
//	1/8   the read buffers of a merge; a map has given its sort buffer back by then
//	3/8   at most, Go's heap, with a few copies of the longest record
//
// The rest is for the program's code and for the commands that it starts. Only
// the heap is Go's to collect, and what a task does not touch costs nothing.

// LimitHeap keeps the garbage collector inside a container's memory. A process
// that runs tasks calls it once.
func LimitHeap(memoryBytes int64) { debug.SetMemoryLimit(memoryBytes / 8 * 3) }

// MaxRecordBytes returns the bound on a line, and on a key with its value.
func (t *Task) MaxRecordBytes() int { return int(min(t.MemoryBytes/16, 1<<30)) }

func (t *Task) bufferBytes() int {
	if t.sortMB > 0 {
		return int(min(int64(t.sortMB)<<20, t.MemoryBytes/2))
	}
	return int(min(maxSortMB<<20, t.MemoryBytes/4))
}

func (t *Task) merging(compare func(a, b []byte) int) sorter.Merging {
	return sorter.Merging{Compare: compare, MergeBytes: int(t.MemoryBytes / 8), MergeFactor: t.mergeFactor}
}
