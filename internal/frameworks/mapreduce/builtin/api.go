// Package builtin holds the jobs that come with Bobbin.
package builtin

import (
	"errors"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/task"
)

// Job is a built-in job.
type Job struct {
	Name     string
	Operands string // for its usage line
	Summary  string
}

// Jobs returns them all.
func Jobs() []Job { return nil }

// Parse reads -D options and operands. It returns flag.ErrHelp if they ask for help.
func (j Job) Parse(args []string) (task.Command, error) { return task.Command{}, errors.ErrUnsupported }

// Program returns the program of the job with a name.
func Program(name string, c task.Config) (task.Program, error) {
	return task.Program{}, errors.ErrUnsupported
}
