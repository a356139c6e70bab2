package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bobbin-cluster/bobbin/client"
)

const (
	// moment is how long a job may stand still before we say why.
	moment = time.Second
	// remarkInterval spaces out remarks on progress, and on a wait that goes on.
	remarkInterval = 10 * time.Second
)

// attachment is a client's view of one running job.
type attachment struct {
	cluster *client.Client
	foreign *Foreign // nil unless the job is portable
	spec    Spec
	console *Console
	group   *errgroup.Group
	ctx     context.Context // ends with the first error in the group

	running, settled atomic.Int64 // tasks; a settled one will not run again
	abandoned        atomic.Bool  // the application ended without its master's word
	incomplete       atomic.Bool  // some output could not be read
	silentNodes      sync.Map     // those that the user has been told of
	result           *Result      // from the journal; read it only after the group has ended
	cutShort         error        // why the journal gave no result; likewise
}

// Attach copies a submitted job's output to the console until the job has ended
// and every byte is out. An error means that the job may still be running.
func Attach(ctx context.Context, cluster *client.Client, foreign *Foreign, app client.AppID, spec Spec, console *Console) (Result, error) {
	group, ctx := errgroup.WithContext(ctx)
	a := &attachment{cluster: cluster, foreign: foreign, spec: spec, console: console, group: group, ctx: ctx}
	var final client.Report
	group.Go(func() (err error) {
		final, err = a.watch(app)
		return err
	})
	if err := group.Wait(); err != nil {
		return Result{}, err
	}
	if a.result == nil && foreign != nil && !a.abandoned.Load() {
		cause := "its master's journal stops early"
		if a.cutShort != nil && !errors.Is(a.cutShort, io.EOF) {
			cause = a.cutShort.Error()
		}
		console.Sayf("some of the job's output is missing (%s): try `yarn logs -applicationId %s`", cause, app)
		a.result = resultIn(final, spec)
	}
	if a.result != nil && a.result.Usage != "" {
		console.Sayf("%s", a.result.Usage)
	}
	switch {
	case a.result == nil || a.abandoned.Load(): // the manager has the last word
		diagnostics := cmp.Or(strings.TrimSpace(final.Diagnostics), "the output of its master could not be read")
		return Result{Code: 1, Summary: fmt.Sprintf("ended as %s: %s", final.Outcome, diagnostics)}, nil
	case a.result.Code == 0 && a.incomplete.Load():
		return Result{Code: 1, Summary: a.result.Summary + ", but some of the output is missing"}, nil
	default:
		return *a.result, nil
	}
}

// watch follows the application's reports to the last, and starts to read the
// journal as soon as there is a master.
func (a *attachment) watch(app client.AppID) (last client.Report, _ error) {
	n := narrator{attachment: a, moved: time.Now(), saidProgress: time.Now()}
	var master client.Container
	for report, err := range a.cluster.Watch(a.ctx, app) {
		if err != nil {
			return last, err
		}
		last = report
		// Until a master has registered, its container may be replaced by another.
		if master.ID == "" && (report.State == client.StateRunning || report.State.Ended()) {
			if master, err = a.foreign.master(a.ctx, report); err != nil {
				return last, err
			} else if master.ID != "" {
				a.readJournal(master)
			}
		}
		n.narrate(report)
	}
	a.abandoned.Store(last.State != client.StateFinished)
	return last, nil
}

// narrator tells the user what the output does not: that the job waits and why,
// and how far it has come.
type narrator struct {
	*attachment
	saidPriority bool
	lastRunning  int64
	lastSettled  int64
	moved        time.Time // when a task last started or ended
	reason       string
	saidReason   time.Time
	saidProgress time.Time
}

func (n *narrator) narrate(report client.Report) {
	if !n.saidPriority {
		n.saidPriority = true
		n.console.SayIfLowered(n.spec, report)
	}
	if report.State.Ended() {
		return
	}
	now, running, settled := time.Now(), n.running.Load(), n.settled.Load()
	if running != n.lastRunning || settled != n.lastSettled {
		n.lastRunning, n.lastSettled, n.moved = running, settled, now
	}
	reason := strings.TrimSpace(report.Diagnostics)
	stalled := running+settled < int64(n.spec.Tasks) && now.Sub(n.moved) >= moment
	if stalled && reason != "" && reason != n.reason && now.Sub(n.saidReason) >= remarkInterval {
		n.reason, n.saidReason = reason, now
		n.console.Sayf("%s", reason)
	}
	if n.spec.Tasks > 1 && n.moved.After(n.saidProgress) && now.Sub(n.saidProgress) >= remarkInterval {
		n.saidProgress = now
		n.console.Sayf("%d of %d tasks done, %d running", settled, n.spec.Tasks, running)
	}
}
