package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/run"
	"github.com/bobbin-cluster/bobbin/internal/local"
	"github.com/bobbin-cluster/bobbin/internal/remote"
)

func newRun() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND [ARG...]",
		Short: "Run copies of a command, each in a container",
		Long: `Run copies of a command, each in a container, and show their output.

The arguments pass through no shell. Each task sees BOBBIN_TASK_INDEX (from 0) and
BOBBIN_TASK_COUNT. The exit code is 0 if every task's was, and otherwise that of
the first to fail. Ctrl-C kills the job.

If no cluster is configured or running, one is started for this job alone.`,
		Example: `  bobbin run -n 4 -- sh -c 'echo hello from $BOBBIN_TASK_INDEX'
  bobbin run --gang -n 8 --memory 2g --file train.py -- python3 train.py`,
		RunE: func(cmd *cobra.Command, args []string) error {
			spec, err := flags.spec(cmd.Flags(), args)
			if err != nil {
				return usageErrorf(cmd, "%w", err)
			}
			// A closed output must be an error that we can act on, not the end of us.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			j := job{cmd: cmd, spec: spec, files: flags.taskFiles, console: run.NewConsole(cmd.OutOrStdout(), cmd.ErrOrStderr())}
			return j.run(untilSignal(cmd.Context()))
		},
	}
	flags.register(cmd.Flags())
	_ = cmd.RegisterFlagCompletionFunc("queue", queueNames.forCobra) // which exist
	_ = cmd.RegisterFlagCompletionFunc("label", labelNames.forCobra)
	return cmd
}

// job is one use of the run command.
type job struct {
	cmd     *cobra.Command
	spec    run.Spec
	files   []taskFile
	console *run.Console
	foreign *run.Foreign // nil if the job keeps to Bobbin's nodes
	sent    bool         // the manager has the job, or may have
}

func (j job) run(ctx context.Context) error {
	err := j.runOn(ctx, confDir(j.cmd))
	switch {
	case errors.Is(err, client.ErrNoCluster) && j.spec.Attached:
		err = j.runAlone(ctx)
	case errors.Is(err, client.ErrNoCluster):
		err = fmt.Errorf("--detach needs a cluster that outlives this command, but %w", err)
	}
	if received, ok := errors.AsType[signalError](context.Cause(ctx)); ok && err != nil {
		return exitError{code: received.code()}
	}
	return err
}

// runAlone runs the job on a cluster of its own, which holds its master and at
// least one task, or the whole of a gang.
func (j job) runAlone(ctx context.Context) error {
	j.console.Sayf("no cluster is configured or running, so one is started for this job alone")
	together := int64(1)
	if j.spec.Gang {
		together = int64(j.spec.Tasks)
	}
	taskMB := (j.spec.Size.MemoryMB + local.SmallestMB - 1) / local.SmallestMB * local.SmallestMB
	node := client.Resources{
		MemoryMB: max(defaultNodeMemoryMB, run.MasterMemoryMB+together*taskMB),
		VCores:   max(defaultNodeVCores, 1+together*j.spec.Size.VCores),
		Other:    map[string]int64{},
	}
	for name, amount := range j.spec.Size.Other {
		node.Other[name] = together * amount
	}
	var outcome error // apart, or its exit code would hide a fault of the cluster
	if err := local.Temporary(ctx, node, func(confDir string) { outcome = j.runOn(ctx, confDir) }); err != nil {
		return err
	}
	return outcome
}

func (j job) runOn(ctx context.Context, confDir string) error {
	cluster, err := client.Open(client.Config{ConfDir: confDir, OnOutage: func(err error) {
		if err != nil {
			j.console.Sayf("waiting for the ResourceManager to come back: %v", err)
		} else {
			j.console.Sayf("the ResourceManager is back")
		}
	}})
	if err != nil {
		return err
	}
	defer cluster.Close()
	daemons, err := remote.Open(remote.Options{ConfDir: confDir})
	if err != nil {
		return err
	}
	defer daemons.Close()
	if j.foreign, err = run.FindForeign(ctx, daemons, confDir, j.console); err != nil {
		return err
	} else if j.foreign == nil {
		return j.submit(ctx, cluster, confDir)
	}

	defer j.foreign.Close()
	if err = j.foreign.Prepare(ctx, &j.spec, j.console); err == nil {
		err = j.submit(ctx, cluster, confDir)
	}
	if !j.sent || j.spec.Attached {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), partingPatience)
		defer cancel()
		if err := j.foreign.Unstage(ctx); err != nil {
			j.console.Sayf("the job's files remain in %s: %v", j.spec.Portable.Staging, err)
		}
	}
	return err
}

func (j *job) submit(ctx context.Context, cluster *client.Client, confDir string) error {
	shipment, err := j.ship(ctx, cluster, confDir)
	if err != nil {
		return err
	}
	application, err := j.spec.Application(shipment)
	if err != nil {
		return err
	}
	// An interrupted submission could take effect after the kill that follows it.
	app, err := cluster.Submit(context.WithoutCancel(ctx), application)
	j.sent = err == nil || app != "" && !remote.Answered(err)
	switch {
	case err != nil && j.sent:
		return fmt.Errorf("%s may or may not have been submitted: %w", app, err)
	case err != nil:
		return err
	case j.spec.Attached:
		return j.attach(ctx, cluster, app)
	}
	if _, err := fmt.Fprintln(j.cmd.OutOrStdout(), app); err != nil || j.spec.Priority == nil {
		return err
	}
	if report, err := cluster.Report(ctx, app); err == nil {
		j.console.SayIfLowered(j.spec, report)
	}
	return nil
}

func (j job) attach(ctx context.Context, cluster *client.Client, app client.AppID) error {
	j.console.Sayf("submitted %s", app)
	var result run.Result
	attached := make(chan error, 1)
	go func() { // apart, because a write to a full pipe cannot be interrupted
		var err error
		result, err = run.Attach(ctx, cluster, j.foreign, app, j.spec, j.console)
		attached <- err
	}()
	select {
	case <-ctx.Done():
	case err := <-attached:
		switch {
		case err == nil:
			j.console.Sayf("%s: %s", app, result.Summary)
			return exitError{code: result.Code}
		case errors.Is(err, syscall.EPIPE):
			return kill(cluster, app, "the output of `bobbin run` was closed", exitError{code: signalError{syscall.SIGPIPE}.code()})
		case ctx.Err() == nil:
			return kill(cluster, app, "`bobbin run` could not go on: "+err.Error(), err)
		}
	}
	return kill(cluster, app, "`bobbin run` was interrupted", ctx.Err())
}

// partingPatience bounds what is done for a job on the way out.
const partingPatience = 10 * time.Second

// kill ends an application that nobody will watch any more, and returns outcome.
func kill(cluster *client.Client, app client.AppID, reason string, outcome error) error {
	ctx, cancel := context.WithTimeout(context.Background(), partingPatience)
	defer cancel()
	if err := cluster.Kill(ctx, app, reason); err != nil {
		complain(fmt.Errorf("%s may still be running: end it with `bobbin application -kill %[1]s` (%w)", app, err))
	}
	return outcome
}
