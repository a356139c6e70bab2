package task

import (
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/counter"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/input"
)

// Records are those of one part of a split. An error ends them, and fails the task.
type Records struct {
	Part input.Part

	reader    *input.Reader // nil if the program makes up its input
	records   meter
	readBytes int64 // as last reported
	// The share of the task's work that came before this part, and this part's own.
	before, share float64
}

// Next returns the next record: a line comes without its end.
func (r *Records) Next() ([]byte, bool) {
	if r.reader == nil || r.records.due() && r.report() != nil {
		return nil, false
	}
	record, ok := r.reader.Next()
	if !ok {
		r.records.task.Fail(r.reader.Err())
		return nil, false
	}
	r.records.n++
	return record, true
}

// Offset returns where the last record starts in its file.
func (r *Records) Offset() int64 { return r.reader.Offset() }

// Reach tells how much of the part is done. Only a program that makes up its input need call it.
func (r *Records) Reach(n int64) {
	r.records.task.Progress.reach(r.before + r.share*min(float64(n)/float64(max(r.Part.SizeBytes, 1)), 1))
}

func (r *Records) report() error {
	if r.reader != nil {
		t, read := r.records.task, r.reader.BytesRead()
		t.count(counter.BytesRead, read-r.readBytes)
		t.count(counter.FileSystemRead(schemeOf(r.Part.Location)), read-r.readBytes)
		r.readBytes = read
		r.Reach(read)
	}
	return r.records.flush()
}
