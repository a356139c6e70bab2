package worker

import (
	"context"
	"fmt"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/job"
	pb "github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/mapreducepb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/remote"
)

// masterRetry rides out a break in the network. A master never comes back at the same address.
var masterRetry = conf.Retry{Interval: time.Second, MaxWait: 30 * time.Second}

// Main is the process in a task's container.
func Main(ctx context.Context, programs job.Programs) error {
	address, attempt := job.TakeVariable(job.MasterVariable), job.TakeVariable(job.AttemptVariable)
	if address == "" {
		return fmt.Errorf("%s is started by a job's master, which sets %s", job.TaskCommand, job.MasterVariable)
	}
	master := ipc.NewClient(address, ipc.ClientOptions{
		Token: &yarnpb.Token{Identifier: []byte(attempt), Password: []byte(job.TakeVariable(job.SecretVariable))},
	})
	defer master.Close()
	return Worker{Programs: programs}.Run(ctx, remoteLink{master})
}

type remoteLink struct{ master *ipc.Client }

func call[Req, Resp any](ctx context.Context, l remoteLink, method ipc.Method[Req, Resp], req *Req) (*Resp, error) {
	for backoff := (remote.Backoff{Policy: masterRetry}); ; {
		resp, err := remote.Try(ctx, l.master, method, req)
		if remote.Answered(err) {
			return resp, err
		}
		if !backoff.Wait(ctx) {
			return nil, fmt.Errorf("the job's master does not answer: %w", err)
		}
	}
}

func (l remoteLink) Begin(ctx context.Context, req *pb.Nothing) (*pb.Assignment, error) {
	return call(ctx, l, job.Begin, req)
}

func (l remoteLink) Report(ctx context.Context, req *pb.Status) (*pb.Nothing, error) {
	return call(ctx, l, job.Report, req)
}

func (l remoteLink) AwaitMaps(ctx context.Context, req *pb.AwaitMapsRequest) (*pb.AwaitMapsResponse, error) {
	return call(ctx, l, job.AwaitMaps, req)
}

func (l remoteLink) FetchFailed(ctx context.Context, req *pb.FetchFailure) (*pb.Nothing, error) {
	return call(ctx, l, job.FetchFailed, req)
}

func (l remoteLink) End(ctx context.Context, req *pb.Outcome) (*pb.Nothing, error) {
	return call(ctx, l, job.End, req)
}
