// Package submit is a MapReduce job's client: it plans and stages the job,
// submits it, shows its progress, and clears up after it.
package submit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/job"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/task"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/local"
	"github.com/bobbin-cluster/bobbin/internal/node/machine"
	"github.com/bobbin-cluster/bobbin/internal/remote"
	"github.com/bobbin-cluster/bobbin/internal/storage"
)

// patience bounds each thing that is done for a job that was interrupted.
const patience = 10 * time.Second

// Job is what to run.
type Job struct {
	task.Command
	Programs job.Programs
	// Executable is the program that the master and the tasks run, if not their node's bobbin.
	Executable string
	ConfDir    string // empty to find a cluster, or else start one

	Stdout, Stderr io.Writer
}

// CutConf takes --conf and its folder out of a job's arguments.
func CutConf(args []string) (confDir string, rest []string) {
	for i, arg := range args {
		if dir, ok := strings.CutPrefix(arg, "--conf="); ok {
			return dir, slices.Concat(args[:i], args[i+1:])
		} else if arg == "--conf" && i+1 < len(args) {
			return args[i+1], slices.Concat(args[:i], args[i+2:])
		} else if arg == "--" {
			break
		}
	}
	return "", args
}

// Run returns once the job has ended, with an error unless it succeeded. If ctx
// ends first, the job is killed.
func (j Job) Run(ctx context.Context) error {
	d := newDisplay(j.Stderr)
	defer d.clearBar()
	for _, warning := range j.Warnings {
		d.warn(warning)
	}
	dir, err := remote.FindConfDir(j.ConfDir)
	if errors.Is(err, client.ErrNoCluster) {
		return j.runAlone(ctx, d)
	} else if err != nil {
		return err
	}
	return j.runOn(ctx, d, dir, nil)
}

func (j Job) settings(keys *conf.Config) (job.Settings, error) {
	for key, value := range j.Keys {
		keys.Set(key, value)
	}
	return job.LoadSettings(keys)
}

// runAlone runs the job on a cluster of its own, with a task for each core and
// one more to cover the gaps, as far as the machine's memory goes.
func (j Job) runAlone(ctx context.Context, d *display) error {
	s, err := j.settings(conf.New())
	if err != nil {
		return err
	}
	d.remark("no cluster is configured or running, so one is started for this job alone")
	rounded := func(mb int64) int64 { return (mb + local.SmallestMB - 1) / local.SmallestMB * local.SmallestMB }
	masterMB, largest := rounded(s.App.MasterSize.MemoryMB), s.Largest()
	machineMB, cores := machine.Size()
	tasks := max(min(cores/largest.VCores+1, (machineMB-masterMB)/rounded(largest.MemoryMB)), 1)
	node := client.Resources{MemoryMB: masterMB + tasks*rounded(largest.MemoryMB), VCores: s.App.MasterSize.VCores + tasks*largest.VCores}
	// With no network to keep busy, an early reducer would only keep a map from a core.
	defaults := map[string]string{job.SlowStartKey: "1"}
	var outcome error
	err = local.Temporary(ctx, node, func(confDir string) { outcome = j.runOn(ctx, d, confDir, defaults) })
	return errors.Join(outcome, err)
}

// submission is a job on its way through one cluster.
type submission struct {
	Job
	*display
	job.Settings
	program task.Program
	mounts  *storage.Mounts
	cluster *client.Client
	staging job.Staging
	output  *storage.Path // nil if the job writes nothing
	uber    bool
}

func (j Job) runOn(ctx context.Context, d *display, confDir string, defaults map[string]string) error {
	keys, err := conf.Load(confDir)
	if err != nil {
		return err
	}
	for key, value := range defaults {
		keys.Set(key, value)
	}
	s := &submission{Job: j, display: d}
	if s.Settings, err = j.settings(keys); err != nil {
		return err
	}
	if s.program, err = j.Programs(j.Kind, s.Task); err != nil {
		return err
	}
	s.mounts = storage.NewMounts(keys, remote.UserName())
	defer s.mounts.Close()
	s.cluster, err = client.Open(client.Config{ConfDir: confDir, OnOutage: func(err error) {
		if err != nil {
			d.warn(fmt.Sprintf("waiting for the ResourceManager to come back: %v", err))
		} else {
			d.remark("the ResourceManager is back")
		}
	}})
	if err != nil {
		return err
	}
	defer s.cluster.Close()
	return s.run(ctx)
}

func (s *submission) run(ctx context.Context) error {
	layout, err := s.plan(ctx)
	if err != nil {
		return err
	}
	for _, warning := range s.Task.Keys.Warnings() {
		s.warn(warning.String())
	}
	var app client.AppID
	if err = s.stage(ctx, layout); err == nil {
		// An interrupted submission could take effect after the kill that follows it.
		app, err = s.cluster.Submit(context.WithoutCancel(ctx), s.App)
	}
	if err != nil {
		return errors.Join(err, s.abandon(app, "its submission failed"))
	}
	s.submitted(app, len(layout.Splits), s.Task.Reduces, s.uber)
	report, result, err := s.watch(ctx, app)
	if err != nil {
		if unclean := s.abandon(app, "its submitter stopped: "+err.Error()); unclean != nil {
			return errors.Join(err, unclean)
		}
		return fmt.Errorf("%v killed: %w", s.jobID, err)
	}
	return s.conclude(ctx, report, result)
}

// conclude tells the user how the job ended. The result is nil if its master left none.
func (s *submission) conclude(ctx context.Context, report client.Report, result *job.Result) error {
	s.ended(report.Outcome, result)
	var unclean error
	if report.State == client.StateFinished {
		// Its master does the same, if the cluster lasts long enough.
		unclean = s.staging.Remove(context.WithoutCancel(ctx))
	} else {
		unclean = s.abandon(report.ID, "")
	}
	if unclean != nil {
		s.warn(unclean.Error())
	}
	if report.Outcome != client.Succeeded {
		return fmt.Errorf("%v %s: %s", s.jobID, strings.ToLower(string(report.Outcome)), strings.TrimSpace(report.Diagnostics))
	}
	if s.output != nil {
		s.outputAt(s.output.String())
	}
	if s.program.Conclude == nil {
		return nil
	}
	if result == nil {
		return fmt.Errorf("%v succeeded, but its counters, which hold its result, cannot be read from its master's node", s.jobID)
	}
	verdict, bad := s.program.Conclude(result.Counters)
	if verdict != "" {
		if _, err := fmt.Fprintln(s.Stdout, strings.TrimSuffix(verdict, "\n")); err != nil {
			return err
		}
	}
	return bad
}

// abandon kills the application, if there is one, and removes the job's files.
func (s *submission) abandon(app client.AppID, reason string) error {
	if app != "" {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		switch err := s.cluster.Kill(ctx, app, reason); {
		case err == nil:
			job.AwaitContainers(ctx, s.cluster, app, "")
		case !errors.Is(err, client.ErrNotFound):
			return fmt.Errorf("%s may still be running: end it with `bobbin application -kill %[1]s` (%w)", app, err)
		}
	}
	// Removal has no deadline, since it may be long. A second interrupt ends it.
	committed, err := s.staging.Abandon(context.Background(), s.output)
	if committed {
		s.warn(fmt.Sprintf("the job had committed its output before it was ended, so %v is complete", *s.output))
	}
	if err != nil {
		return fmt.Errorf("the job's files cannot all be removed: %w", err)
	}
	return nil
}
