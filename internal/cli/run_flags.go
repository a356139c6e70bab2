package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/run"
	"github.com/bobbin-cluster/bobbin/internal/launch"
)

const maxTasks = 10_000_000

// runFlags is run's command line, on its way to a spec.
type runFlags struct {
	run.Spec
	priority                        int
	detach                          bool
	files, archives, env, resources []string
	taskFiles                       []taskFile // of files and archives, once spec has read them
}

func (r *runFlags) register(f *pflag.FlagSet) {
	r.Size.MemoryMB = 256
	f.SetInterspersed(false) // what follows the command's name is the command's
	f.SortFlags = false
	f.IntVarP(&r.Tasks, "tasks", "n", 1, "number of copies to run")
	f.Var((*megabytes)(&r.Size.MemoryMB), "memory", "memory of each task")
	f.Int64Var(&r.Size.VCores, "vcores", 1, "vcores of each task")
	f.StringArrayVar(&r.resources, "resource", nil, "another resource of each task, as `NAME=N`")
	f.StringVar(&r.Queue, "queue", "", "queue to run in")
	f.StringVar(&r.Label, "label", "", "partition of nodes to run on")
	f.StringVar(&r.Name, "name", "", "name of the application (default the command's)")
	f.IntVar(&r.priority, "priority", 0, "priority in its queue; higher goes first")
	f.BoolVar(&r.Gang, "gang", false, "start all tasks at once or none, and end all if one fails")
	f.IntVar(&r.Retries, "retries", 0, "times to run a failed task, or gang, again")
	f.DurationVar(&r.MaxWait, "max-wait", 0, "fail if no task has started after this long, such as 10m")
	f.StringArrayVar(&r.files, "file", nil, "file or folder to put in each task's folder, as `PATH[#NAME]` or a URL")
	f.StringArrayVar(&r.archives, "archive", nil, "zip, jar, tar, tar.gz or tgz to unpack there, as `PATH[#NAME]` or a URL")
	f.StringArrayVar(&r.env, "env", nil, "variable to set, as `NAME=VALUE`")
	f.BoolVar(&r.detach, "detach", false, "print the application's id and leave it running")
}

// spec checks the flags, so that a mistake costs no application.
func (r *runFlags) spec(f *pflag.FlagSet, args []string) (run.Spec, error) {
	s := r.Spec
	switch {
	case len(args) == 0:
		return s, errors.New("name a command to run, as in `bobbin run -- echo hello`")
	case s.Tasks < 1 || s.Tasks > maxTasks:
		return s, fmt.Errorf("-n is %d: run 1 to %d tasks", s.Tasks, maxTasks)
	case s.Retries < 0 || s.MaxWait < 0 || r.priority < 0:
		return s, errors.New("--retries, --max-wait and --priority cannot be negative")
	case s.Size.VCores < 1:
		return s, errors.New("--vcores must be at least 1")
	}
	if f.Changed("priority") {
		s.Priority = &r.priority
	}
	s.Name, s.Attached = cmp.Or(s.Name, strings.ToValidUTF8(filepath.Base(args[0]), "?")), !r.detach
	s.Command.Args, s.Command.Env, s.Size.Other = args, map[string]string{}, map[string]int64{}
	for _, entry := range r.env {
		name, value, ok := strings.Cut(entry, "=")
		if !ok {
			return s, fmt.Errorf("--env %q: write NAME=VALUE", entry)
		}
		s.Command.Env[name] = value
	}
	for _, entry := range r.resources {
		name, value, _ := strings.Cut(entry, "=")
		amount, err := strconv.ParseInt(value, 10, 32)
		if err != nil || amount < 0 || name == "" {
			return s, fmt.Errorf("--resource %q: write NAME=N, as in yarn.io/gpu=1", entry)
		}
		s.Size.Other[name] = amount
	}
	for i, entry := range slices.Concat(r.files, r.archives) {
		file, err := parseTaskFile(entry, i >= len(r.files))
		if err != nil {
			return s, err
		}
		r.taskFiles, s.Command.Files = append(r.taskFiles, file), append(s.Command.Files, file.File)
	}
	_, err := launch.Build(s.Command.Args, s.Command.Env, s.Command.Files)
	return s, err
}
