package mapreduce

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	native "github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/submit"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/task"
	"github.com/bobbin-cluster/bobbin/internal/text"
)

const usage = "usage: %s [--conf DIR] [-D KEY=VALUE]... [-files LIST] [-archives LIST] IN... OUT\n"

// Main runs the job that the command line describes, and exits: with 0 if it
// succeeded, 2 for a mistake in the command line, and otherwise 1.
//
//	PROGRAM [--conf DIR] [-D KEY=VALUE]... [-files LIST] [-archives LIST] IN... OUT
//
// It finds its cluster, or starts one, as `bobbin mapreduce` does, and takes the
// same keys. What the program does before it calls Main, every task does too.
func Main(job Job) {
	name, args := filepath.Base(os.Args[0]), os.Args[1:]
	exit := func(err error) {
		if err == nil {
			os.Exit(0)
		}
		fmt.Fprintf(os.Stderr, "%s: %s\n", name, text.Block(err.Error()))
		os.Exit(1)
	}
	if job.Map == nil {
		exit(errors.New("its mapreduce.Job has no Map"))
	}
	if role := native.Role(args); role != nil {
		exit(role(context.Background(), job.program))
	}
	s, err := parse(name, args)
	if errors.Is(err, flag.ErrHelp) {
		fmt.Printf(usage, name)
		exit(nil)
	} else if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %s\n"+usage, name, text.Block(err.Error()), name)
		os.Exit(2)
	}
	s.Programs, s.Stdout, s.Stderr = job.program, os.Stdout, os.Stderr
	if s.Executable, err = os.Executable(); err != nil {
		exit(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // so that a second signal ends the program
	exit(s.Run(ctx))
}

func parse(name string, args []string) (s submit.Job, _ error) {
	s.ConfDir, args = submit.CutConf(args)
	operands, err := s.Parse(args, nil)
	last := len(operands) - 1
	if err != nil {
		return s, err
	}
	if last < 1 || strings.TrimSpace(operands[last]) == "" {
		return s, errors.New("name the input, and a folder for the output")
	}
	s.Keys[task.InputKey], s.Keys[task.OutputKey] = task.JoinInputs(operands[:last]...), operands[last]
	s.Default(task.NameKey, name)
	return s, nil
}
