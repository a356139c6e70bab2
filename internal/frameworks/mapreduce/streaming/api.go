// Package streaming runs commands as mappers and reducers, as Hadoop Streaming does.
package streaming

import (
	"errors"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/task"
)

// Kind is that of a streaming Command.
const Kind = "streaming"

// Usage describes the flags.
const Usage = ``

// Parse reads Hadoop Streaming's flags. It returns flag.ErrHelp if they ask for help.
func Parse(args []string) (task.Command, error) { return task.Command{}, errors.ErrUnsupported }

// Program returns the program that a job's keys describe.
func Program(c task.Config) (task.Program, error) { return task.Program{}, errors.ErrUnsupported }
