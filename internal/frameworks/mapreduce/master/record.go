package master

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/core"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/counter"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/job"
	pb "github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/mapreducepb"
	"github.com/bobbin-cluster/bobbin/internal/remote"
)

// stepInterval spaces out the record's files. Work that was finished more lately
// than this may be done again by a successor.
const stepInterval = 250 * time.Millisecond

// record tells this master's successors what it has finished. No task waits for it.
type record struct {
	staging job.Staging
	master  int
	due     chan struct{}

	steps, tasks int // written, by one goroutine at a time

	mu       sync.Mutex
	finished []*pb.Finished // not written yet
	counters []*pb.Counter
}

func (r *record) add(f *pb.Finished, counters counter.Values) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.finished, r.counters = append(r.finished, f), job.EncodeCounters(counters)
	select {
	case r.due <- struct{}{}:
	default:
	}
}

// keep writes what is added, until ctx ends.
func (r *record) keep(ctx context.Context, log *slog.Logger) {
	for remote.Sleep(ctx, stepInterval) {
		select {
		case <-ctx.Done():
		case <-r.due:
			if err := r.write(ctx, nil); err == nil {
				log.Info("recorded", "tasks", r.tasks)
			} else if ctx.Err() == nil {
				log.Warn("finished work cannot be recorded until the next task ends", "error", err)
			}
		}
	}
}

// write adds a step with all that is not written yet.
func (r *record) write(ctx context.Context, publishing *bool) error {
	r.mu.Lock()
	step := &pb.Step{Finished: r.finished, Counters: r.counters, Publishing: publishing}
	r.mu.Unlock()
	r.steps++
	if err := r.staging.WriteStep(ctx, r.master, r.steps, step); err != nil {
		return err
	}
	r.tasks += len(step.Finished)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.finished = r.finished[len(step.Finished):]
	return nil
}

// recover takes over from the earlier masters, and learns what they finished.
// It reports whether that includes the commit.
func (m *master) recover(ctx context.Context) (published bool, err error) {
	if m.am.Attempt() > 1 {
		if err := m.inherit(ctx); err != nil {
			return false, fmt.Errorf("taking over from the last master: %w", err)
		}
	}
	if m.out == nil {
		return false, nil
	}
	if m.publishing {
		if published, err = m.out.Published(ctx); published || err != nil {
			return published, err
		}
	}
	if err := m.out.Open(ctx); err != nil {
		return false, fmt.Errorf("the output %v cannot be written: %w", m.out.Final, err)
	}
	for t, f := range m.done {
		if !f.GetOutcome().GetWrote() {
			continue
		}
		if there, err := m.out.Has(ctx, m.draft(t, f)); err != nil {
			return false, err
		} else if !there {
			delete(m.done, t)
		}
	}
	return false, nil
}

func (m *master) inherit(ctx context.Context) error {
	// Any step of ours tells an earlier master that it is deposed.
	if err := m.record.write(ctx, nil); err != nil {
		return err
	}
	history, err := m.staging.History(ctx)
	if err != nil {
		return err
	}
	if history.Master > m.am.Attempt() {
		return job.ErrDeposed
	}
	for _, file := range history.Damaged {
		m.log.Warn("a step of the record is damaged, so its work will be done again", "file", file)
	}
	for _, f := range history.Finished {
		t := core.Task{Kind: core.Map, Index: int(f.GetIndex())}
		if f.GetReduce() {
			t.Kind = core.Reduce
		}
		m.done[t] = f
	}
	m.counters, m.publishing = job.DecodeCounters(history.Counters), history.Publishing
	return nil
}
