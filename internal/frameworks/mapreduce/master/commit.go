package master

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/core"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/job"
	pb "github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/mapreducepb"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/output"
)

// conclude commits the output of a job whose tasks have succeeded, and otherwise
// removes it. An error leaves the job to another master.
func (m *master) conclude(ctx context.Context, failure string, published bool) (job.Result, error) {
	result, drafts := m.sum(failure)
	if m.out == nil {
		return result, nil
	}
	if err := m.staging.CheckMaster(ctx, m.am.Attempt()); err != nil {
		return result, err
	}
	if result.Failure == "" && !published {
		if err := m.commit(ctx, drafts); err != nil {
			result.Failure = fmt.Sprintf("the output cannot be committed: %v", err)
		}
	}
	if result.Failure != "" {
		if err := m.withdraw(ctx); err != nil {
			return result, fmt.Errorf("%s; and then: %w", result.Failure, err)
		}
	}
	if err := m.out.Clean(ctx); err != nil {
		m.log.Warn("the job's work folder cannot be removed", "error", err)
	}
	return result, nil
}

// sum adds up the accepted attempts.
func (m *master) sum(failure string) (result job.Result, drafts []output.Draft) {
	m.mu.Lock()
	defer m.mu.Unlock()
	result = job.Result{Failure: failure, Counters: maps.Clone(m.counters)}
	for t, f := range m.done {
		if err := result.Counters.Add(job.DecodeCounters(f.GetOutcome().GetCounters()), m.settings.Task.CounterLimit); err != nil && result.Failure == "" {
			result.Failure = err.Error()
		}
		if f.GetOutcome().GetWrote() {
			drafts = append(drafts, m.draft(t, f))
		}
	}
	return result, drafts
}

func (m *master) draft(t core.Task, f *pb.Finished) output.Draft {
	return output.Draft{Attempt: m.attemptID(core.Attempt{Task: t, Seq: int(f.GetAttempt())}), Part: m.settings.Task.PartName(t.Index)}
}

// commit records that the output folder is about to be ours before it is, so
// that a successor can tell it from somebody else's.
func (m *master) commit(ctx context.Context, drafts []output.Draft) error {
	// Only a commit that goes file by file can be found half done.
	if !m.publishing || m.out.Final.FS.AtomicRename() {
		if err := m.out.Prepare(ctx, drafts); err != nil {
			return err
		}
		if err := m.record.write(ctx, new(true)); err != nil {
			return err
		}
		m.publishing = true
	}
	err := m.out.Publish(ctx, drafts)
	if err != nil {
		// The answer may have been lost, and not the request.
		if published, _ := m.out.Published(ctx); published {
			m.log.Warn("the output is in place, but the last step of its commit was not confirmed", "error", err)
			return m.staging.CheckMaster(ctx, m.am.Attempt())
		}
	}
	return err
}

// withdraw undoes a commit that failed, unless it failed because this master was deposed.
func (m *master) withdraw(ctx context.Context) error {
	if err := errors.Join(ctx.Err(), m.staging.CheckMaster(ctx, m.am.Attempt())); err != nil || !m.publishing {
		return err
	}
	if err := m.out.Unpublish(ctx); err != nil {
		return err
	}
	return m.record.write(ctx, new(false))
}
