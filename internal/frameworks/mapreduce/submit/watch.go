package submit

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync/atomic"

	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/job"
)

// follower reads one master's journal.
type follower struct {
	master client.Container
	stop   context.CancelFunc
	ended  atomic.Bool // the application has, so a silent node is not worth waiting for
	done   chan struct{}
	result *job.Result // once done is closed
}

// watch shows the job's progress under each of its masters, and returns its last
// report, with its master's result if that can be read.
func (s *submission) watch(ctx context.Context, app client.AppID) (last client.Report, _ *job.Result, _ error) {
	var f *follower
	defer func() { f.close() }()
	for report, err := range s.cluster.Watch(ctx, app) {
		if err != nil {
			if ctx.Err() != nil {
				err = context.Cause(ctx)
			}
			return last, nil, err
		}
		last = report
		// Until a master has registered, its container may be replaced by another.
		registered := report.Master.ID != "" && (report.State == client.StateRunning || report.State == client.StateFinished)
		if registered && (f == nil || f.master != report.Master) {
			if f != nil {
				f.close()
				s.warn("the job's master was lost, and another has taken over")
			}
			f = s.follow(ctx, report.Master)
		}
		if !report.State.Ended() {
			s.stillGoing(strings.TrimSpace(report.Diagnostics))
		}
	}
	if f == nil || last.State != client.StateFinished {
		return last, nil, nil
	}
	f.ended.Store(true)
	<-f.done
	return last, f.result, nil
}

func (f *follower) close() {
	if f != nil {
		f.stop()
		<-f.done
	}
}

func (s *submission) follow(ctx context.Context, master client.Container) *follower {
	ctx, stop := context.WithCancel(ctx)
	f := &follower{master: master, stop: stop, done: make(chan struct{})}
	r, w := io.Pipe()
	go func() {
		w.CloseWithError(s.cluster.CopyLogs(ctx, client.LogCopy{
			Container: master, Files: map[string]io.Writer{job.JournalName: w}, Follow: true, GiveUp: func(error) bool { return f.ended.Load() },
		}))
	}()
	go func() {
		defer close(f.done)
		defer r.Close()
		f.result = s.readJournal(json.NewDecoder(r))
	}()
	return f
}

// readJournal returns nil if the journal ends early. The application's report then says why.
func (s *submission) readJournal(journal *json.Decoder) *job.Result {
	for {
		var e job.Entry
		switch err := journal.Decode(&e); {
		case err != nil:
			return nil
		case e.Version > job.FormatVersion:
			s.warn(fmt.Sprintf("the job's master writes format %d, but this bobbin reads format %d, so it shows no progress", e.Version, job.FormatVersion))
			return nil
		case e.Progress != nil:
			s.progressed(*e.Progress)
		case e.Setback != nil:
			s.setback(*e.Setback)
		case e.Result != nil:
			return e.Result
		}
	}
}
