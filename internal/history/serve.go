package history

import (
	"context"
	"errors"
	"fmt"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	pb "github.com/bobbin-cluster/bobbin/internal/hadoop/mapreducepb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/shuffle"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/remote"
)

const maxEventsPerCall = 10_000

// errUnknownJob is for a job of which there is no trace.
var errUnknownJob = errors.New("is unknown to the ResourceManager, and has no history file")

// ended is what is known of a job that has ended: its application, its file, or both.
type ended struct {
	app     *protocol.AppReport
	file    *file
	fileErr error // why there is no file, unless the master left none
}

func (s *Server) lookUp(ctx context.Context, job *pb.JobId) (e ended, err error) {
	jobID, user := shuffle.NewJobID(wire.DecodeApp(job.GetAppId())), ""
	answer, err := remote.Try(ctx, s.manager, rpc.GetApplicationReport, &yarnpb.GetApplicationReportRequest{ApplicationId: job.GetAppId()})
	switch {
	case errors.Is(err, protocol.ErrUnknownApp):
	case err != nil:
		return e, protocol.Refuse(protocol.ErrNotReady, "the history server cannot ask the ResourceManager about %v: %v", jobID, err)
	default:
		e.app = new(wire.Codec{}.DecodeAppReport(answer.GetApplicationReport()))
		if user = e.app.User; !e.app.State.Ended() {
			return e, protocol.Refuse(protocol.ErrInvalid, "%v has not ended: ask its master", jobID)
		}
	}
	if e.file, e.fileErr = s.archive.find(ctx, jobID, user); e.fileErr != nil {
		s.log.Warn("a job's history cannot be read", "job", jobID.String(), "error", e.fileErr)
	}
	switch {
	case e.app != nil || e.file != nil:
		return e, nil
	case e.fileErr != nil:
		return e, e.fileErr
	}
	return e, fmt.Errorf("%v %w", jobID, errUnknownJob)
}

func (s *Server) getJobReport(ctx context.Context, _ ipc.Caller, req *pb.GetJobReportRequest) (*pb.GetJobReportResponse, error) {
	e, err := s.lookUp(ctx, req.GetJobId())
	if errors.Is(err, errUnknownJob) {
		return &pb.GetJobReportResponse{}, nil
	} else if err != nil {
		return nil, err
	}
	return &pb.GetJobReportResponse{JobReport: e.report(req.GetJobId())}, nil
}

// Counters that were never written are absent, since empty ones would read as zeros.
func (s *Server) getCounters(ctx context.Context, _ ipc.Caller, req *pb.GetCountersRequest) (*pb.GetCountersResponse, error) {
	e, err := s.lookUp(ctx, req.GetJobId())
	if err != nil {
		return nil, err
	} else if e.file == nil {
		return &pb.GetCountersResponse{}, e.fileErr
	}
	return &pb.GetCountersResponse{Counters: encodeCounters(e.file.Counters)}, nil
}

func (s *Server) getCompletionEvents(ctx context.Context, _ ipc.Caller, req *pb.GetTaskAttemptCompletionEventsRequest) (*pb.GetTaskAttemptCompletionEventsResponse, error) {
	e, err := s.lookUp(ctx, req.GetJobId())
	answer := &pb.GetTaskAttemptCompletionEventsResponse{}
	if err != nil || e.file == nil {
		return answer, err
	}
	from := int(max(req.GetFromEventId(), 0))
	for i := from; i < min(from+int(min(req.GetMaxEvents(), maxEventsPerCall)), len(e.file.Attempts)); i++ {
		event, err := encodeCompletion(req.GetJobId(), i, e.file.Attempts[i])
		if err != nil {
			return nil, fmt.Errorf("%v: %w", e.file.path, err)
		}
		answer.CompletionEvents = append(answer.CompletionEvents, event)
	}
	return answer, nil
}

func (s *Server) getDiagnostics(ctx context.Context, _ ipc.Caller, req *pb.GetDiagnosticsRequest) (*pb.GetDiagnosticsResponse, error) {
	e, err := s.lookUp(ctx, req.GetTaskAttemptId().GetTaskId().GetJobId())
	answer := &pb.GetDiagnosticsResponse{}
	if err != nil || e.file == nil {
		return answer, err
	}
	wanted := attemptName(e.file.id, req.GetTaskAttemptId())
	for _, attempt := range e.file.Attempts {
		if attempt.ID == wanted && attempt.Error != "" {
			answer.Diagnostics = append(answer.Diagnostics, attempt.Error)
		}
	}
	return answer, nil
}
