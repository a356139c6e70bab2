package cli

import (
	"context"
	"errors"
	"flag"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/builtin"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/streaming"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/submit"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/task"
)

func newMapReduce() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mapreduce JOB",
		Short: "Run a MapReduce job, with no Java",
		Long: `Run a MapReduce job, with no Java, and show its progress and counters.

Input and output may be on file://, hdfs:// or s3a://. Hadoop's keys are read from
mapred-site.xml, and -D KEY=VALUE overrides them. Ctrl-C kills the job.

If no cluster is configured or running, one is started for this job alone.`,
		Example: `  bobbin mapreduce wordcount docs counts
  bobbin mapreduce streaming -input logs -output users -mapper 'cut -f2' -reducer 'uniq -c'`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return usageErrorf(cmd, "there is no job named %q", args[0])
			}
			return cmd.Help()
		},
	}
	stream := newJob(streaming.Kind+" -input PATH -output PATH [OPTION...]", "Run commands as mapper and reducer, with Hadoop Streaming's flags", streaming.Parse)
	stream.Long = strings.TrimSpace(stream.Short + "\n\n" + streaming.Usage)
	cmd.AddCommand(stream)
	for _, j := range builtin.Jobs() {
		cmd.AddCommand(newJob(j.Name+" [-D KEY=VALUE]... "+j.Operands, j.Summary, j.Parse))
	}
	return cmd
}

// newJob returns the command for a job, whose arguments are in Hadoop's style.
func newJob(use, short string, parse func([]string) (task.Command, error)) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, DisableFlagParsing: true, DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			j := submit.Job{Programs: programs, Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr()}
			j.ConfDir, args = submit.CutConf(args)
			if j.Command, err = parse(args); errors.Is(err, flag.ErrHelp) {
				return cmd.Help()
			} else if err != nil {
				return usageErrorf(cmd, "%w", err)
			}
			// A closed output must not end us before we have cleared up.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			ctx := untilSignal(cmd.Context())
			err = j.Run(ctx)
			if received, ok := errors.AsType[signalError](context.Cause(ctx)); ok && err != nil {
				return exitError{received.code(), err}
			}
			return err
		},
	}
}

// programs holds the jobs that every node's bobbin can run.
func programs(kind string, c task.Config) (task.Program, error) {
	if kind == streaming.Kind {
		return streaming.Program(c)
	}
	return builtin.Program(kind, c)
}
