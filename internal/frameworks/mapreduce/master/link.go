package master

import (
	"context"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/core"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/job"
	pb "github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/mapreducepb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

const (
	parkTime     = 30 * time.Second
	maxCallBytes = 4 << 20 // enough for the most counters that a job may have
)

// newServer returns the server for tasks. A token's identifier is the id of an attempt.
func (m *master) newServer() *ipc.Server {
	s := ipc.NewServer(ipc.ServerOptions{
		Password: func(identifier []byte) ([]byte, error) {
			return []byte(m.staging.Secret.Password(string(identifier))), nil
		},
		Log:           m.log,
		MaxFrameBytes: maxCallBytes,
	})
	serve(m, s, job.Begin, link.Begin)
	serve(m, s, job.Report, link.Report)
	serve(m, s, job.AwaitMaps, link.AwaitMaps)
	serve(m, s, job.FetchFailed, link.FetchFailed)
	serve(m, s, job.End, link.End)
	return s
}

func serve[Req, Resp any](m *master, s *ipc.Server, method ipc.Method[Req, Resp], handle func(link, context.Context, *Req) (*Resp, error)) {
	method.Handle(s, func(ctx context.Context, caller ipc.Caller, req *Req) (*Resp, error) {
		return handle(link{m, string(caller.Token)}, ctx, req)
	})
}

// link is the master's end of a [job.Link].
type link struct {
	master  *master
	attempt string // empty for a caller without a token
}

// step is the master's, for an attempt that holds a container. The call is
// refused if there is none, or input returns false.
func (l link) step(input func(time.Time, *attempt) (wanted bool)) error {
	var wanted bool
	l.master.step(func(now time.Time) {
		if a := l.master.attempts[l.attempt]; a != nil {
			wanted = input(now, a)
		}
	})
	if !wanted {
		return protocol.Refuse(protocol.ErrDenied, "the job's master has no use for attempt %q", l.attempt)
	}
	return nil
}

func (l link) Begin(context.Context, *pb.Nothing) (assignment *pb.Assignment, err error) {
	err = l.step(func(now time.Time, a *attempt) bool {
		assignment = l.master.assignment(a)
		return l.master.job.Began(now, a.Attempt)
	})
	return assignment, err
}

func (m *master) assignment(a *attempt) *pb.Assignment {
	assignment := &pb.Assignment{
		Job: m.plan.GetJob(), JobId: new(m.id.String()), AttemptId: &a.id, Index: new(int32(a.Index)), Maps: new(int32(len(m.plan.GetSplits()))),
		MemoryMb: new(m.settings.Sizes[a.Kind].MemoryMB),
	}
	if a.Kind == core.Map {
		assignment.Split = m.plan.GetSplits()[a.Index]
	} else {
		assignment.ShuffleSecret = m.staging.Secret.Shuffle()
	}
	if m.out != nil && (a.Kind == core.Reduce || m.settings.Task.Reduces == 0) {
		assignment.Draft = new(m.out.DraftDir(a.id).String())
	}
	return assignment
}

func (l link) Report(_ context.Context, s *pb.Status) (*pb.Nothing, error) {
	return &pb.Nothing{}, l.step(func(now time.Time, a *attempt) bool {
		if s.Text != nil {
			l.master.log.Info("status", "attempt", a.id, "text", s.GetText())
		}
		return l.master.job.Reported(now, a.Attempt, core.Status{Progress: s.GetProgress(), Moved: s.GetMoved(), Fed: s.GetFed()})
	})
}

func (l link) AwaitMaps(ctx context.Context, req *pb.AwaitMapsRequest) (news *pb.AwaitMapsResponse, err error) {
	for timeout := time.After(parkTime); ; {
		var grown <-chan struct{}
		err = l.step(func(time.Time, *attempt) bool {
			news, grown = l.master.maps.since(int(req.GetSeen()))
			return true
		})
		if err != nil || news.GetSeen() > req.GetSeen() {
			return news, err
		}
		select {
		case <-grown:
		case <-timeout:
			return news, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (l link) FetchFailed(_ context.Context, f *pb.FetchFailure) (*pb.Nothing, error) {
	m := l.master
	return &pb.Nothing{}, l.step(func(now time.Time, a *attempt) bool {
		source := core.Attempt{Task: core.Task{Kind: core.Map, Index: int(f.GetOutput().GetMap())}}
		if source.Seq = int(m.done[source.Task].GetAttempt()); m.attemptID(source) == f.GetOutput().GetAttemptId() {
			m.job.FetchFailed(now, a.Attempt, source, f.GetReason())
		}
		return true
	})
}

func (l link) End(ctx context.Context, outcome *pb.Outcome) (*pb.Nothing, error) {
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return &pb.Nothing{}, l.step(func(now time.Time, a *attempt) bool {
		if a.outcome = outcome; outcome.Failure == nil {
			l.master.job.Succeeded(now, a.Attempt)
		} else {
			l.master.job.Failed(now, a.Attempt, outcome.GetFailure())
		}
		return true
	})
}

// feed lists the maps' outputs in the order in which they were accepted.
type feed struct {
	outputs []*pb.MapOutput // nil where one was retracted
	places  map[int]int     // of each map's latest in outputs
	grown   chan struct{}   // nil while nobody waits
}

func (f *feed) add(index int, out *pb.MapOutput) {
	if f.places == nil {
		f.places = map[int]int{}
	}
	f.places[index], f.outputs = len(f.outputs), append(f.outputs, out)
	if f.grown != nil {
		close(f.grown)
		f.grown = nil
	}
}

func (f *feed) retract(index int) {
	if place, listed := f.places[index]; listed {
		f.outputs[place] = nil
	}
}

// since returns a page of the list, and a channel that closes when there is more.
func (f *feed) since(seen int) (*pb.AwaitMapsResponse, <-chan struct{}) {
	const pageSize = 10_000
	from := min(max(seen, 0), len(f.outputs))
	to := min(from+pageSize, len(f.outputs))
	news := &pb.AwaitMapsResponse{Seen: new(int32(to))}
	for _, out := range f.outputs[from:to] {
		if out != nil {
			news.Outputs = append(news.Outputs, out)
		}
	}
	if f.grown == nil {
		f.grown = make(chan struct{})
	}
	return news, f.grown
}
