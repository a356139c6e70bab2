package load

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// Job describes a hollow application.
type Job struct {
	Name, User, Queue string
	Label             string // the partition of its master and its tasks
	Priority          *int32
	Master, Task      resource.Vector // the sizes of its containers
}

// App is a submitted [Job] and, once a node has been asked to start it, its
// master. It has one attempt. It never starts its tasks, so it can hold one only
// until the grant expires, by default after ten minutes.
type App struct {
	ID id.App

	driver *Driver
	job    Job
	client *ipc.Client
	launch atomic.Pointer[launch]

	scheduler  *ipc.Client // nil until its master registers
	responseID int32
	finished   bool

	want      int
	asked     int            // the count last sent; -1 once grants have changed the manager's
	tasks     []id.Container // oldest first
	release   []id.Container
	preempted int
}

// launch is what a node hands to a master.
type launch struct {
	node      *Node
	container id.Container
	token     *yarnpb.Token
}

// Submit submits a job. It wants no task until [App.Want] says so.
func (d *Driver) Submit(ctx context.Context, job Job) (*App, error) {
	a := &App{driver: d, job: job, client: ipc.NewClient(d.addresses.Client, ipc.ClientOptions{User: job.User})}
	issued, err := rpc.GetNewApplication.Call(ctx, a.client, &yarnpb.GetNewApplicationRequest{})
	if err != nil {
		return nil, errors.Join(err, a.close())
	}
	a.ID = wire.DecodeApp(issued.GetApplicationId())

	// Its master may be started before the submission is answered.
	d.mu.Lock()
	d.apps, d.byID[a.ID] = append(d.apps, a), a
	d.mu.Unlock()

	submission := d.codec.EncodeSubmission(protocol.Submission{
		ID: a.ID, Name: job.Name, Queue: job.Queue, Label: job.Label, Priority: job.Priority, MaxAttempts: 1,
		Master:     protocol.Launch{Command: []string{"true"}},
		MasterAsks: []resource.Request{{Size: job.Master, Place: resource.Anywhere, Count: 1, Label: job.Label}},
	})
	if _, err := rpc.SubmitApplication.Call(ctx, a.client, &yarnpb.SubmitApplicationRequest{ApplicationSubmissionContext: submission}); err != nil {
		return nil, fmt.Errorf("submit %s: %w", job.Name, err)
	}
	return a, nil
}

// Want sets how many tasks the master tries to hold. It asks again for any that
// it releases or loses.
func (a *App) Want(tasks int) { a.want = tasks }

// Release gives back up to n tasks, the oldest first, with the next heartbeat.
func (a *App) Release(n int) {
	n = min(max(n, 0), len(a.tasks))
	a.release, a.tasks = append(a.release, a.tasks[:n]...), a.tasks[n:]
}

// Running reports whether its master has registered, and not finished.
func (a *App) Running() bool { return a.scheduler != nil && !a.finished }

// Tasks returns how many containers its master holds, beside its own.
func (a *App) Tasks() int { return len(a.tasks) }

// Preempted returns how many tasks it has lost to preemption.
func (a *App) Preempted() int { return a.preempted }

// Report returns what the manager says of the application.
func (a *App) Report(ctx context.Context) (protocol.AppReport, error) {
	answer, err := rpc.GetApplicationReport.Call(ctx, a.client, &yarnpb.GetApplicationReportRequest{ApplicationId: wire.EncodeApp(a.ID)})
	return a.driver.codec.DecodeAppReport(answer.GetApplicationReport()), err
}

// Scheduled reports whether the manager has asked for its master's container.
//
// Hadoop asks with a call whose answer it throws away, so a grant that a node's
// heartbeat causes during that call is lost, and the master never starts. Hold
// the nodes' heartbeats back from a submission until this is true.
func (a *App) Scheduled(ctx context.Context) (bool, error) {
	answer, err := rpc.GetApplicationAttempts.Call(ctx, a.client, &yarnpb.GetApplicationAttemptsRequest{ApplicationId: wire.EncodeApp(a.ID)})
	attempts := answer.GetApplicationAttempts()
	return len(attempts) > 0 && wire.DecodeAttemptReport(attempts[0]).State >= protocol.AttemptScheduled, err
}

// Beat takes the master's next step, if it has been started: it registers, or
// sends one heartbeat. It reports whether there was news either way. After an
// error the master is of no further use.
func (a *App) Beat(ctx context.Context) (news bool, err error) {
	switch launch := a.launch.Load(); {
	case launch == nil || a.finished:
	case a.scheduler == nil:
		news, err = true, a.register(ctx, launch)
	default:
		news, err = a.allocate(ctx)
	}
	if err != nil {
		return false, fmt.Errorf("the master of %s: %w", a.job.Name, err)
	}
	return news, nil
}

func (a *App) register(ctx context.Context, launch *launch) error {
	a.scheduler = ipc.NewClient(a.driver.addresses.Scheduler, ipc.ClientOptions{User: a.job.User, Token: launch.token})
	at := launch.node.id
	endpoint := protocol.Endpoint{Host: at.Host, Port: at.Port, TrackingURL: "http://" + at.Address()}
	_, err := rpc.RegisterApplicationMaster.Call(ctx, a.scheduler, wire.EncodeEndpoint(endpoint))
	return err
}

func (a *App) allocate(ctx context.Context) (news bool, err error) {
	a.Release(len(a.tasks) - a.want)
	call := protocol.Allocate{ResponseID: a.responseID, Release: a.release}
	if missing := a.want - len(a.tasks); missing != a.asked {
		call.Asks = []resource.Request{{Priority: 1, Size: a.job.Task, Place: resource.Anywhere, Count: int32(missing), Label: a.job.Label}}
		a.asked = missing
	}
	answer, err := rpc.Allocate.Call(ctx, a.scheduler, a.driver.codec.EncodeAllocate(call).GetAllocate())
	if err != nil {
		return false, err
	}
	got := a.driver.codec.DecodeAllocation(answer)
	a.responseID, a.release = got.ResponseID, nil
	for _, grant := range got.Granted {
		a.tasks, a.asked = append(a.tasks, grant.ID), -1
	}
	for _, status := range got.Ended {
		if i := slices.Index(a.tasks, status.ID); i >= 0 {
			a.tasks = slices.Delete(a.tasks, i, i+1)
			if status.Exit == exit.Preempted {
				a.preempted++
			}
		}
	}
	return len(call.Asks)+len(call.Release)+len(got.Granted)+len(got.Ended)+len(got.Doomed) > 0, nil
}

// Finish has a running master say that it succeeded, and exit.
func (a *App) Finish(ctx context.Context) error {
	if !a.Running() {
		return fmt.Errorf("the master of %s is not running", a.job.Name)
	}
	// Hadoop answers "not yet" until it has stored the outcome.
	for farewell := wire.EncodeFarewell(protocol.Farewell{Outcome: protocol.Succeeded}); !a.finished; {
		answer, err := rpc.FinishApplicationMaster.Call(ctx, a.scheduler, farewell)
		if err != nil {
			return err
		}
		a.finished = answer.GetIsUnregistered()
	}
	launch := a.launch.Load()
	launch.node.ended(launch.container, exit.Success)
	a.tasks = nil
	return nil
}

func (a *App) close() error {
	if a.scheduler == nil {
		return a.client.Close()
	}
	return errors.Join(a.client.Close(), a.scheduler.Close())
}
