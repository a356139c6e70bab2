// Package cli is the bobbin command, with a file for each of its commands.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/run"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/service"
	"github.com/bobbin-cluster/bobbin/internal/text"
)

// The exit codes of Bobbin's own commands. Those of the yarn command are in yarn.go.
const (
	codeFailure = 1
	codeUsage   = 2
)

// exitError ends the program with a code. If it has no cause, all is said already.
type exitError struct {
	code  int
	cause error
}

func (e exitError) Error() string { return fmt.Sprint(e.cause) }
func (e exitError) Unwrap() error { return e.cause }

func usageErrorf(cmd *cobra.Command, format string, args ...any) error {
	return exitError{codeUsage, fmt.Errorf("%w\nSee `%s --help`", fmt.Errorf(format, args...), cmd.CommandPath())}
}

// Main runs the command line, and returns its exit code.
func Main(args []string) int {
	var err error
	if len(args) > 0 && args[0] == run.MasterCommand {
		// What follows is a user's command, which no parser may look at.
		err = run.Master(context.Background(), args[1:])
	} else if role := mapreduce.Role(args); role != nil {
		err = role(context.Background(), programs)
	} else if role := service.Role(args); role != nil {
		err = role(context.Background())
	} else {
		err = execute(filepath.Base(os.Args[0]), args)
	}
	if err == nil {
		return 0
	}
	exit, ok := errors.AsType[exitError](err)
	if !ok {
		exit = exitError{codeFailure, err}
	}
	if exit.cause != nil {
		complain(exit.cause)
	}
	return exit.code
}

// execute runs a command of the program, under the name that it was started by.
func execute(program string, args []string) error {
	args, err := takeShellOptions(args)
	if err != nil {
		return exitError{codeUsage, err}
	}
	root := newRoot()
	if program == yarnName {
		renameToYarn(root)
	}
	root.SetArgs(args)
	return root.Execute()
}

func complain(err error) { fmt.Fprintln(os.Stderr, "bobbin:", text.Block(err.Error())) }

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "bobbin",
		Short: "Hadoop YARN in one binary",
		Example: `  bobbin run -n 3 -- hostname
  bobbin mapreduce wordcount docs counts
  bobbin up --nodes 3`,
		SilenceErrors:              true,
		SilenceUsage:               true,
		SuggestionsMinimumDistance: 2,
		Args:                       noSuchCommand,
		RunE:                       func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return usageErrorf(cmd, "%w", err) })
	root.Flags().SetInterspersed(false) // so that a wrong command is told of before its flags
	root.PersistentFlags().String(confFlag, "", "`folder` of Hadoop configuration files")
	_ = root.MarkPersistentFlagDirname(confFlag) // which exists
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Run work", newRun(), newMapReduce(), newService(), newWhy())
	group("Run a cluster", newUp(), newInit(), newResourceManager(), newNodeManager(), newHistoryServer(),
		newToken(), newConfig(), newDoctor(), newStore(), newSimulate())
	group("As in Hadoop's yarn command", newApplication(), newApplicationAttempt(), newContainer(), newNode(), newQueue(), newCluster(),
		newLogs(), newTop(), newRMAdmin(), newJar(), newClasspath())
	root.AddCommand(newVersion())
	addExamples(root)
	return root
}

func noSuchCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if reason, ok := absentCommands[args[0]]; ok {
		return exitError{codeYarnFailure, fmt.Errorf("there is no %s command: %s", args[0], reason)}
	}
	hint := ""
	if near := root.SuggestionsFor(args[0]); len(near) > 0 {
		hint = ": did you mean " + strings.Join(near, " or ") + "?"
	}
	if root.Name() == yarnName {
		hint += "\nThis yarn is Bobbin, for Hadoop clusters, and not the JavaScript package manager."
	}
	return usageErrorf(root, "there is no command %q%s", args[0], hint)
}

const confFlag = "conf"

// confDir returns the value of --conf, which every command takes.
func confDir(cmd *cobra.Command) string { return cmd.Flag(confFlag).Value.String() }

const jsonFlag = "json"

// printResult prints a command's result: as JSON if --json asks for that, or else as text.
func printResult(cmd *cobra.Command, value any, text string) error {
	if asJSON, _ := cmd.Flags().GetBool(jsonFlag); asJSON { // false for a command without the flag
		return writeJSON(cmd.OutOrStdout(), value)
	}
	_, err := io.WriteString(cmd.OutOrStdout(), text)
	return err
}

// exactArgs is cobra's check of that name, as a usage error.
func exactArgs(n int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) > n:
			return usageErrorf(cmd, "unexpected argument %q", args[n])
		case len(args) < n:
			return usageErrorf(cmd, "an argument is missing: the form is `%s`", cmd.UseLine())
		}
		return nil
	}
}

// signalError is the cause of a context that a signal ended.
type signalError struct{ signal syscall.Signal }

func (e signalError) Error() string { return e.signal.String() }

// code returns what a shell reports of a process that the signal killed.
func (e signalError) code() int { return 128 + int(e.signal) }

// untilSignal returns a context that ends when the user or the system asks the
// program to stop. A second signal kills it, should stopping take too long.
func untilSignal(parent context.Context) context.Context {
	ctx, cancel := context.WithCancelCause(parent)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		received, _ := (<-signals).(syscall.Signal)
		signal.Stop(signals)
		cancel(signalError{received})
	}()
	return ctx
}
