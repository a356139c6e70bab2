// Package worker runs one attempt at a task, and keeps its master informed.
package worker

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/job"
	pb "github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/mapreducepb"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/output"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/task"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/shuffle"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/remote"
	"github.com/bobbin-cluster/bobbin/internal/storage"
)

const (
	reportInterval  = 500 * time.Millisecond
	maxFailureBytes = 16 << 10
)

// Worker runs attempts in this process's container.
type Worker struct {
	Programs job.Programs
	// Uber says that the reducer will run here too, so maps need no shuffle service.
	Uber bool
}

// Run runs the attempt that a link stands for, and returns its failure.
func (w Worker) Run(ctx context.Context, link job.Link) error {
	assignment, err := link.Begin(ctx, &pb.Nothing{})
	if err != nil {
		return err
	}
	a := &attempt{Worker: w, Assignment: assignment, link: link, outcome: &pb.Outcome{}}
	running, stop := context.WithCancelCause(ctx)
	var reporting sync.WaitGroup
	reporting.Go(func() { stop(a.keepReporting(running)) })
	if err = a.run(running); err != nil {
		err = cmp.Or(context.Cause(running), err)
		a.outcome.Failure = new(protocol.Clip(err.Error(), maxFailureBytes))
	}
	stop(nil)
	reporting.Wait()
	a.outcome.Counters = job.EncodeCounters(a.progress.Report().Counters)
	_, untold := link.End(ctx, a.outcome)
	return cmp.Or(err, untold)
}

type attempt struct {
	Worker
	*pb.Assignment
	link     job.Link
	progress task.Progress
	outcome  *pb.Outcome
}

func (a *attempt) run(ctx context.Context) error {
	config, err := task.LoadConfig(job.DecodeKeys(a.GetJob().GetProperties()))
	if err != nil {
		return err
	}
	program, err := a.Programs(a.GetJob().GetKind(), config)
	if err != nil {
		return err
	}
	mounts := storage.NewMounts(config.Keys, a.GetJob().GetUser())
	defer mounts.Close()
	env, err := a.env(config, mounts)
	if err != nil {
		return err
	}
	task.LimitHeap(env.MemoryBytes)
	if err := a.runTask(ctx, program, config, env); err != nil || !a.outcome.GetWrote() {
		return err
	}
	draft, err := mounts.Resolve(ctx, a.GetDraft())
	if err == nil {
		err = output.Seal(ctx, draft)
	}
	if err != nil {
		return fmt.Errorf("write the output: %w", err)
	}
	return nil
}

func (a *attempt) runTask(ctx context.Context, program task.Program, config task.Config, env task.Env) (err error) {
	if a.Split == nil {
		env.MapOutputs = &mapOutputs{link: a.link, ctx: ctx}
		return task.RunReduce(ctx, program, config, env)
	}
	if config.Reduces > 0 {
		if env.MapOutputDir, err = a.placeOutput(env.LocalDirs); err != nil {
			return err
		}
	}
	return task.RunMap(ctx, program, config, env, job.DecodeSplit(a.Split))
}

func (a *attempt) env(config task.Config, mounts *storage.Mounts) (env task.Env, err error) {
	env = task.Env{
		JobID: a.GetJobId(), AttemptID: a.GetAttemptId(), Index: int(a.GetIndex()), Maps: int(a.GetMaps()), Shared: a.GetJob().GetShared(),
		Mounts: mounts, LocalDirs: strings.Split(os.Getenv("LOCAL_DIRS"), ","), MemoryBytes: a.GetMemoryMb() << 20,
		Stderr: os.Stderr, Progress: &a.progress, WorkOutput: a.GetDraft(), ShuffleSecret: a.GetShuffleSecret(), Secure: secure,
	}
	if a.GetDraft() != "" {
		env.CreateOutput = func(ctx context.Context) (io.WriteCloser, error) {
			draft, err := mounts.Resolve(ctx, a.GetDraft())
			if err != nil {
				return nil, err
			}
			a.outcome.Wrote = new(true)
			return draft.FS.Create(ctx, draft.Join(config.PartName(env.Index)).Path)
		}
	}
	env.WorkDir, err = os.Getwd()
	return env, err
}

// placeOutput picks the folder for a map's output, and notes how reducers reach it.
func (a *attempt) placeOutput(localDirs []string) (dir string, err error) {
	disk := crc32.ChecksumIEEE([]byte(a.GetAttemptId())) % uint32(len(localDirs))
	dir = shuffle.OutputDir(localDirs[disk], a.GetAttemptId())
	a.outcome.MapOutput = &pb.MapOutput{Map: a.Index, AttemptId: a.AttemptId}
	if a.Uber {
		a.outcome.MapOutput.Dir = &dir
		return dir, nil
	}
	metadata, undecoded := base64.StdEncoding.DecodeString(os.Getenv("NM_AUX_SERVICE_" + shuffle.Service))
	port, err := shuffle.Port(metadata)
	if errors.Join(undecoded, err) != nil {
		return "", fmt.Errorf("the node serves no map output: add %s to its yarn.nodemanager.aux-services", shuffle.Service)
	}
	a.outcome.MapOutput.Address = new(net.JoinHostPort(os.Getenv("NM_HOST"), strconv.Itoa(port)))
	return dir, nil
}

// keepReporting returns when ctx ends, or with the reason why the attempt must.
func (a *attempt) keepReporting(ctx context.Context) error {
	for last := (task.Report{}); remote.Sleep(ctx, reportInterval); {
		now := a.progress.Report()
		status := &pb.Status{Progress: &now.Fraction, Moved: new(now.Activity != last.Activity), Fed: new(now.Fraction > 0 && !now.Fetching)}
		if now.Status != last.Status {
			status.Text = &now.Status
		}
		if _, err := a.link.Report(ctx, status); err != nil {
			return err
		}
		last = now
	}
	return nil
}

// mapOutputs is a reducer's news of the maps.
type mapOutputs struct {
	link job.Link
	ctx  context.Context
	seen int32
}

func (m *mapOutputs) Next(ctx context.Context) ([]task.MapOutput, error) {
	for {
		news, err := m.link.AwaitMaps(ctx, &pb.AwaitMapsRequest{Seen: new(m.seen)})
		if err != nil {
			return nil, err
		}
		if m.seen = news.GetSeen(); len(news.GetOutputs()) > 0 {
			return wire.Each(news.GetOutputs(), func(o *pb.MapOutput) task.MapOutput {
				return task.MapOutput{Map: int(o.GetMap()), AttemptID: o.GetAttemptId(), Address: o.GetAddress(), Dir: o.GetDir()}
			}), nil
		}
	}
}

func (m *mapOutputs) Failed(out task.MapOutput, err error) {
	// If the master is gone, the next report finds that out.
	_, _ = m.link.FetchFailed(m.ctx, &pb.FetchFailure{
		Output: &pb.MapOutput{Map: new(int32(out.Map)), AttemptId: &out.AttemptID}, Reason: new(protocol.Clip(err.Error(), maxFailureBytes)),
	})
}
