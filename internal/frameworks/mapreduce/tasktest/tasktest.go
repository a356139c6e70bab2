// Package tasktest runs a job's tasks one after another in a test's own process.
package tasktest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/counter"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/task"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/shuffle"
	"github.com/bobbin-cluster/bobbin/internal/storage"
)

// ID is that of every Job.
var ID, _ = shuffle.ParseJobID("job_1700000000000_0001")

// Job is a job, and what its tasks have done so far.
type Job struct {
	Config  task.Config
	Program task.Program
	Env     task.Env // what its tasks have in common

	Layout   task.Layout
	Outputs  []task.MapOutput
	Counters counter.Values
	Status   string // of the last task that had one
	Log      bytes.Buffer

	t      testing.TB
	outDir string
}

// New returns a job without a Program.
func New(t testing.TB, keys map[string]string) *Job {
	t.Helper()
	c := conf.New()
	for key, value := range keys {
		c.Set(key, value)
	}
	config, err := task.LoadConfig(c)
	if err != nil {
		t.Fatal(err)
	}
	j := &Job{Config: config, Counters: counter.Values{}, t: t, outDir: config.Output}
	if j.outDir == "" {
		j.outDir = t.TempDir()
	}
	j.Env = task.Env{
		JobID: ID.String(), Mounts: storage.NewMounts(c, "tester"), MemoryBytes: 64 << 20, Stderr: &j.Log,
		WorkDir: t.TempDir(), LocalDirs: []string{t.TempDir()}, WorkOutput: "file://" + j.outDir,
	}
	return j
}

// Run runs all the tasks.
func (j *Job) Run() error {
	if err := j.RunMaps(); err != nil {
		return err
	}
	for i := range j.Config.Reduces {
		if err := j.RunReduce(i, NewMaster(j.Outputs)); err != nil {
			return err
		}
	}
	return nil
}

// RunMaps plans the job and runs its maps.
func (j *Job) RunMaps() (err error) {
	if j.Layout, err = task.Plan(j.t.Context(), j.Program, j.Config, j.Env.Mounts); err != nil {
		return err
	}
	for i, split := range j.Layout.Splits {
		env := j.env(shuffle.Map, i)
		env.MapOutputDir = shuffle.OutputDir(env.LocalDirs[0], env.AttemptID)
		if err := j.note(env, task.RunMap(j.t.Context(), j.Program, j.Config, env, split)); err != nil {
			return err
		}
		j.Outputs = append(j.Outputs, task.MapOutput{Map: i, AttemptID: env.AttemptID, Dir: env.MapOutputDir})
	}
	return nil
}

// RunReduce runs one reducer.
func (j *Job) RunReduce(index int, outputs task.MapOutputs) error {
	env := j.env(shuffle.Reduce, index)
	env.MapOutputs = outputs
	return j.note(env, task.RunReduce(j.t.Context(), j.Program, j.Config, env))
}

func (j *Job) env(kind shuffle.TaskKind, index int) task.Env {
	env := j.Env
	env.AttemptID, env.Index, env.Progress = ID.Attempt(kind, index, 0), index, new(task.Progress)
	env.Maps, env.Shared = len(j.Layout.Splits), j.Layout.Shared
	env.CreateOutput = func(ctx context.Context) (io.WriteCloser, error) {
		return storage.Local{}.Create(ctx, filepath.Join(j.outDir, j.Config.PartName(index)))
	}
	return env
}

func (j *Job) note(env task.Env, err error) error {
	report := env.Progress.Report()
	if report.Status != "" {
		j.Status = report.Status
	}
	if err != nil {
		return err
	}
	return j.Counters.Add(report.Counters, j.Config.CounterLimit)
}

// Parts returns what the part files hold.
func (j *Job) Parts() (parts []string) {
	j.t.Helper()
	entries, err := os.ReadDir(j.outDir)
	if err != nil {
		j.t.Fatal(err)
	}
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(j.outDir, entry.Name()))
		if err != nil {
			j.t.Fatal(err)
		}
		parts = append(parts, string(data))
	}
	return parts
}

// WriteFiles returns a new folder that holds some files, by their paths in it.
func WriteFiles(t testing.TB, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// Master is the task.MapOutputs of a reducer that a test steers.
type Master struct {
	News chan []task.MapOutput
	// OnFailure hears of each failed fetch. Its error ends the reducer.
	OnFailure func(task.MapOutput, error) error
	fatal     chan error
}

// NewMaster returns one that has some news, and gives up at the first failure.
func NewMaster(outputs []task.MapOutput) *Master {
	m := &Master{News: make(chan []task.MapOutput, 100), fatal: make(chan error, 1)}
	m.OnFailure = func(_ task.MapOutput, err error) error { return err }
	m.News <- outputs
	return m
}

// Next implements task.MapOutputs.
func (m *Master) Next(ctx context.Context) ([]task.MapOutput, error) {
	select {
	case news := <-m.News:
		return news, nil
	case err := <-m.fatal:
		return nil, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Failed implements task.MapOutputs.
func (m *Master) Failed(out task.MapOutput, err error) {
	if err := m.OnFailure(out, err); err != nil {
		select {
		case m.fatal <- err:
		default:
		}
	}
}
