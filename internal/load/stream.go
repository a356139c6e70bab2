package load

import (
	"context"
	"fmt"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// Stream is an unmanaged master whose tasks go through their whole lives: each
// one's node says in its next heartbeat that it has succeeded, and the manager
// tells the master.
type Stream struct {
	// Lasting has the nodes say instead that the tasks run, and go on saying so.
	Lasting bool

	driver     *Driver
	job        Job
	scheduler  *ipc.Client
	responseID int32

	// Each ask has an id of its own. A count that is sent twice would be granted
	// twice by Hadoop, which does not allow for grants that are on their way.
	lastAsk int64
	waiting map[int64]int32
	unsent  []resource.Request
	tally   Tally
}

// Tally counts the tasks of a [Stream], as its master knows them.
type Tally struct {
	Waiting, Granted, Ended int
}

// OpenStream submits a job, of which [Job.Master] is not used, and registers as its master.
func (d *Driver) OpenStream(ctx context.Context, job Job) (*Stream, error) {
	pass, err := d.submitUnmanaged(ctx, job)
	if err != nil {
		return nil, fmt.Errorf("submit %s: %w", job.Name, err)
	}
	s := &Stream{
		driver: d, job: job, waiting: map[int64]int32{},
		scheduler: ipc.NewClient(d.addresses.Scheduler, ipc.ClientOptions{User: job.User, Token: pass}),
	}
	d.mu.Lock()
	d.streams = append(d.streams, s)
	d.mu.Unlock()
	if _, err := rpc.RegisterApplicationMaster.Call(ctx, s.scheduler, wire.EncodeEndpoint(protocol.Endpoint{})); err != nil {
		return nil, fmt.Errorf("register the master of %s: %w", job.Name, err)
	}
	return s, nil
}

// submitUnmanaged returns the master's token, which the report gains once the job is admitted.
func (d *Driver) submitUnmanaged(ctx context.Context, job Job) (*yarnpb.Token, error) {
	client := ipc.NewClient(d.addresses.Client, ipc.ClientOptions{User: job.User})
	defer client.Close()
	issued, err := rpc.GetNewApplication.Call(ctx, client, &yarnpb.GetNewApplicationRequest{})
	if err != nil {
		return nil, err
	}
	submission := d.codec.EncodeSubmission(protocol.Submission{
		ID: wire.DecodeApp(issued.GetApplicationId()), Name: job.Name, Queue: job.Queue, Label: job.Label, Priority: job.Priority,
		MaxAttempts: 1, Unmanaged: true,
	})
	if _, err := rpc.SubmitApplication.Call(ctx, client, &yarnpb.SubmitApplicationRequest{ApplicationSubmissionContext: submission}); err != nil {
		return nil, err
	}
	for tick := time.Tick(10 * time.Millisecond); ; <-tick {
		answer, err := rpc.GetApplicationReport.Call(ctx, client, &yarnpb.GetApplicationReportRequest{ApplicationId: issued.GetApplicationId()})
		report := answer.GetApplicationReport()
		if state := protocol.AppState(report.GetYarnApplicationState()); err == nil && state.Ended() {
			err = fmt.Errorf("it is %v: %s", state, report.GetDiagnostics())
		}
		if err != nil || report.GetAmRmToken() != nil {
			return report.GetAmRmToken(), err
		}
	}
}

// Ask has the next heartbeat ask for so many more tasks.
func (s *Stream) Ask(tasks int) {
	if tasks > 0 {
		s.lastAsk++
		s.waiting[s.lastAsk] = int32(tasks)
		s.tally.Waiting += tasks
		s.queue(s.lastAsk, int32(tasks))
	}
}

// Withdraw has the next heartbeat take back every ask. Grants may still be on their way.
func (s *Stream) Withdraw() {
	s.unsent = nil
	for ask := range s.waiting {
		s.queue(ask, 0)
	}
	clear(s.waiting)
	s.tally.Waiting = 0
}

func (s *Stream) queue(ask int64, count int32) {
	s.unsent = append(s.unsent, resource.Request{ID: ask, Priority: 1, Size: s.job.Task, Place: resource.Anywhere, Count: count, Label: s.job.Label})
}

// Tally returns the counts so far.
func (s *Stream) Tally() Tally { return s.tally }

// Beat sends one heartbeat. After an error the stream is of no further use.
func (s *Stream) Beat(ctx context.Context) error {
	call := s.driver.codec.EncodeAllocate(protocol.Allocate{ResponseID: s.responseID, Asks: s.unsent})
	answer, err := rpc.Allocate.Call(ctx, s.scheduler, call.GetAllocate())
	if err != nil {
		return fmt.Errorf("the master of %s: %w", s.job.Name, err)
	}
	got := s.driver.codec.DecodeAllocation(answer)
	s.responseID, s.unsent = got.ResponseID, nil
	for i := range got.Granted {
		if err := s.start(&got.Granted[i].Grant); err != nil {
			return err
		}
	}
	for _, status := range got.Ended {
		if status.Exit != exit.Success {
			return fmt.Errorf("%s has lost %v: %s", s.job.Name, status.ID, status.Diagnostics)
		}
		s.tally.Ended++
	}
	return nil
}

func (s *Stream) start(grant *protocol.Grant) error {
	container, node := grant.ID, s.driver.node(grant.Node)
	switch {
	case node == nil:
		return fmt.Errorf("%v is on no hollow node", container)
	case s.Lasting:
		node.tell(protocol.ContainerStatus{ID: container, Exit: exit.Invalid})
	default:
		node.ended(container, exit.Success)
	}
	s.tally.Granted++
	if ask := grant.RequestID; s.waiting[ask] > 0 {
		s.tally.Waiting--
		if s.waiting[ask]--; s.waiting[ask] == 0 {
			delete(s.waiting, ask)
		}
	}
	return nil
}
