package job

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-cluster/bobbin/client"
	pb "github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/mapreducepb"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/output"
	"github.com/bobbin-cluster/bobbin/internal/storage"
)

const (
	// PlanName is the plan's file, in the staging folder and in a master's container.
	PlanName = ".bobbin-plan"
	// MarkName tells the submitter's folder from one that a late step has made anew.
	MarkName = "open"

	maxFileBytes = 256 << 20
	// stepName holds the master's number and the step's, so that names sort as steps happened.
	stepName = "step-%04d-%08d"
)

// ErrDeposed says that another master has taken over, or that the job is over.
var ErrDeposed = errors.New("this master has been deposed")

// Staging is a job's folder on a file system that all nodes see. It holds the
// record: a file for each step of each master, none of which is ever changed. It
// also holds the plan and the files for containers, unless those travel through the cluster.
//
// A job with no such place has the zero Dir. It keeps no record, so each of its
// masters starts afresh.
type Staging struct {
	Dir    storage.Path
	Secret Secret
}

// Beside returns the folder for a job whose only shared place is that of its
// output. Its name keeps it out of any job's input.
func Beside(final storage.Path, job string) storage.Path { return final.Join("..", "_"+job) }

// Exists reports whether the job has a folder.
func (s Staging) Exists() bool { return s.Dir.FS != nil }

// Output returns the job's output folder, as one of its masters sees it.
func (s Staging) Output(final storage.Path, master int) output.Folder {
	return output.Folder{Final: final, Job: strings.TrimPrefix(path.Base(s.Dir.Path), "_"), Master: master}
}

// Open makes the folder. Only the submitter does.
func (s Staging) Open(ctx context.Context) error { return s.Put(ctx, MarkName, nil) }

// SealPlan returns the content of the file that masters get as PlanName.
func SealPlan(secret Secret, plan *pb.Plan) ([]byte, error) { return secret.seal(plan) }

// ReadPlan reads the plan in a master's container.
func ReadPlan(secret Secret) (*pb.Plan, error) {
	plan := &pb.Plan{}
	data, err := os.ReadFile(PlanName)
	if err == nil {
		err = secret.unseal(data, plan)
	}
	if err != nil {
		return nil, fmt.Errorf("the job's plan cannot be read: %w", err)
	}
	return plan, nil
}

// WriteStep adds a master's nth step to the record.
func (s Staging) WriteStep(ctx context.Context, master, n int, step *pb.Step) error {
	data, err := s.Secret.seal(step)
	if err != nil {
		return err
	}
	return s.Put(ctx, fmt.Sprintf(stepName, master, n), data)
}

// Put writes a file in the folder.
func (s Staging) Put(ctx context.Context, name string, data []byte) error {
	if !s.Exists() {
		return nil
	}
	if len(data) > maxFileBytes {
		return fmt.Errorf("%v would take more than %d MiB: give the job fewer tasks or files", s.Dir.Join(name), maxFileBytes>>20)
	}
	w, err := s.Dir.FS.Create(ctx, s.Dir.Join(name).Path)
	if err != nil {
		return err
	}
	if _, err := w.Write(data); err != nil {
		w.Close()
		return err
	}
	return w.Close()
}

// History is the sum of the record's steps.
type History struct {
	Master     int // the latest that has written any, or 1
	Finished   []*pb.Finished
	Counters   []*pb.Counter
	Publishing bool
	Damaged    []string // the steps that were left out, as one is if its master died while writing it
}

// steps returns the record's files, and the latest master that wrote one. It
// returns ErrDeposed if the job's folder has been removed.
func (s Staging) steps(ctx context.Context) (paths []string, latest int, err error) {
	if !s.Exists() {
		return nil, 1, nil
	}
	files, err := s.Dir.FS.List(ctx, s.Dir.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, 0, err
	}
	latest, err = 1, ErrDeposed
	for _, file := range files {
		var master, n int
		if name := path.Base(file.Path); name == MarkName {
			err = nil
		} else if _, notStep := fmt.Sscanf(name, stepName, &master, &n); notStep == nil {
			paths, latest = append(paths, file.Path), max(latest, master)
		}
	}
	return paths, latest, err
}

// CheckMaster returns ErrDeposed unless a master is still the latest.
func (s Staging) CheckMaster(ctx context.Context, master int) error {
	_, latest, err := s.steps(ctx)
	if latest > master {
		return ErrDeposed
	}
	return err
}

// History reads the record.
func (s Staging) History(ctx context.Context) (h History, err error) {
	var paths []string
	if paths, h.Master, err = s.steps(ctx); err != nil {
		return h, err
	}
	for _, file := range paths {
		step := &pb.Step{}
		switch err := s.read(ctx, file, step); {
		case errors.Is(err, errDamaged):
			h.Damaged = append(h.Damaged, file)
		case err != nil:
			return h, fmt.Errorf("%v cannot be read: %w", s.Dir.At(file), err)
		}
		h.Finished = append(h.Finished, step.GetFinished()...)
		if step.Counters != nil {
			h.Counters = step.Counters
		}
		if step.Publishing != nil {
			h.Publishing = *step.Publishing
		}
	}
	return h, nil
}

func (s Staging) read(ctx context.Context, file string, into proto.Message) error {
	r, err := s.Dir.FS.Open(ctx, file, 0)
	if err != nil {
		return err
	}
	defer r.Close()
	data, err := io.ReadAll(io.LimitReader(r, maxFileBytes))
	if err != nil {
		return err
	}
	return s.Secret.unseal(data, into)
}

// Remove removes the staging folder.
func (s Staging) Remove(ctx context.Context) error {
	if !s.Exists() {
		return nil
	}
	return s.Dir.FS.RemoveAll(ctx, s.Dir.Path)
}

// AwaitContainers waits for an ended application's containers to be gone, but for
// the caller's own, lest one make a file after Abandon. It passes over nodes that do not answer.
func AwaitContainers(ctx context.Context, cluster *client.Client, app client.AppID, own client.ContainerID) {
	for logs, err := range cluster.Logs(ctx, app) {
		if err == nil && !logs.Ended && logs.ID != own {
			_ = cluster.CopyLogs(ctx, client.LogCopy{Container: logs.Container, Follow: true, GiveUp: func(error) bool { return true }})
		}
	}
}

// Abandon removes all that a job has left which ended without its master's word.
// It spares only an output that was committed whole, and reports that. A job
// with no output has a nil final.
func (s Staging) Abandon(ctx context.Context, final *storage.Path) (committed bool, err error) {
	h, err := s.History(ctx)
	if err != nil && !errors.Is(err, ErrDeposed) {
		return false, err
	}
	if final != nil {
		out := s.Output(*final, h.Master)
		if h.Publishing {
			if committed, err = out.Published(ctx); err == nil {
				err = out.Unpublish(ctx)
			}
			if err != nil {
				return false, err
			}
		}
		if err := out.Clean(ctx); err != nil {
			return committed, err
		}
	}
	return committed, s.Remove(ctx)
}
