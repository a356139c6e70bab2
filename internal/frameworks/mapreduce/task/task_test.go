package task_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/counter"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/input"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/task"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/tasktest"
)

const splitKey = "mapreduce.input.fileinputformat.split.maxsize"

// byFirstByte makes a line's first byte its key.
func byFirstByte(_ *task.Task, in *task.Records, out task.Emit) error {
	for line, ok := in.Next(); ok; line, ok = in.Next() {
		if err := out(line[:1], line[1:]); err != nil {
			return err
		}
	}
	return nil
}

func joinValues(_ *task.Task, in *task.Groups, out task.Emit) error {
	for key, ok := in.NextKey(); ok; key, ok = in.NextKey() {
		var all []byte
		for value, ok := in.NextValue(); ok; value, ok = in.NextValue() {
			all = append(all, value...)
		}
		if err := out(key, all); err != nil {
			return err
		}
	}
	return nil
}

func newJob(t *testing.T, text string, keys map[string]string) *tasktest.Job {
	t.Helper()
	all := map[string]string{task.InputKey: tasktest.WriteFiles(t, map[string]string{"input": text})}
	maps.Copy(all, keys)
	j := tasktest.New(t, all)
	j.Program = task.Program{Map: byFirstByte, Reduce: joinValues}
	return j
}

// numbered returns lines, and what joinValues makes of them.
func numbered(lines int) (text, joined string) {
	var all strings.Builder
	var values [26]strings.Builder
	for i := range lines {
		fmt.Fprintf(&all, "%c%d,\n", 'a'+i*7%26, i)
		fmt.Fprintf(&values[i*7%26], "%d,", i)
	}
	for i := range values {
		joined += fmt.Sprintf("%c\t%s\n", 'a'+i, &values[i])
	}
	return all.String(), joined
}

func wantOutput(t *testing.T, j *tasktest.Job, err error, want string) {
	t.Helper()
	if got := strings.Join(j.Parts(), ""); err != nil || got != want {
		t.Fatalf("got %.200q, %v; want %.200q", got, err, want)
	}
}

func TestValuesKeepTheOrderOfTheInput(t *testing.T) {
	text, want := numbered(8000)
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 0))
		j := newJob(t, text, map[string]string{splitKey: fmt.Sprint(2000 << random.IntN(6)), "mapreduce.task.io.sort.factor": fmt.Sprint(2 + random.IntN(5))})
		j.Env.MemoryBytes = 32 << 10 << random.IntN(6)
		switch seed % 3 {
		case 1:
			j.Program.Combine = joinValues
		case 2:
			j.Program.Fold = func(sum, value []byte) []byte { return append(sum, value...) }
		}
		if err := j.RunMaps(); err != nil {
			t.Fatal(err)
		}
		random.Shuffle(len(j.Outputs), func(a, b int) { j.Outputs[a], j.Outputs[b] = j.Outputs[b], j.Outputs[a] })
		wantOutput(t, j, j.RunReduce(0, tasktest.NewMaster(slices.Repeat(j.Outputs, 2))), want)
		if left, _ := os.ReadDir(j.Env.LocalDirs[0]); len(left) != 1 {
			t.Errorf("the local folder holds %v, and not only the map output", left)
		}
	}
}

func TestReducerMaySkipValuesAndKeys(t *testing.T) {
	j := newJob(t, "b1\na2\nb3\na4\nc5\n", nil)
	j.Program.Reduce = func(_ *task.Task, in *task.Groups, out task.Emit) error {
		in.NextKey()
		key, _ := in.NextKey()
		value, _ := in.NextValue()
		return out(key, value)
	}
	wantOutput(t, j, j.Run(), "b\t1\n")
	if j.Counters[counter.ReduceInputGroups] != 3 || j.Counters[counter.ReduceInputRecords] != 5 {
		t.Errorf("got %v", j.Counters)
	}
}

func TestCompressedOutputCanBeReadBack(t *testing.T) {
	for codec, name := range map[string]string{"GzipCodec": "part-00001.gz", "ZStandardCodec": "part-00001.zst", "DefaultCodec": "part-00001.deflate"} {
		out := t.TempDir()
		j := newJob(t, "a1\na2\n", map[string]string{
			task.OutputKey: out, task.ReducesKey: "2",
			"mapreduce.output.fileoutputformat.compress":       "true",
			"mapreduce.output.fileoutputformat.compress.codec": "org.apache.hadoop.io.compress." + codec,
		})
		if err := j.Run(); err != nil || j.Config.PartName(1) != name {
			t.Fatalf("%s: the part is %s; error %v", codec, j.Config.PartName(1), err)
		}
		again := newJob(t, "", map[string]string{task.InputKey: out})
		wantOutput(t, again, again.Run(), "a\t\t12\n")
	}
}

func TestFaultsOfTheProgram(t *testing.T) {
	for want, change := range map[string]func(*task.Program){
		"panicked: boom": func(p *task.Program) {
			p.Reduce = func(*task.Task, *task.Groups, task.Emit) error { panic("boom") }
		},
		"the partitioner chose 2": func(p *task.Program) {
			p.Partitioner = func(*task.Task) (func([]byte) int, error) { return func([]byte) int { return 2 }, nil }
		},
		"a sixteenth of the task's memory": func(p *task.Program) {
			p.Map = func(_ *task.Task, _ *task.Records, out task.Emit) error {
				_ = out(nil, make([]byte, 5<<20)) // to ignore the error does not help
				return nil
			}
		},
	} {
		j := newJob(t, "a1\n", map[string]string{task.ReducesKey: "2"})
		change(&j.Program)
		if err := j.Run(); err == nil || !strings.Contains(err.Error(), want) || len(j.Parts()) > 0 {
			t.Errorf("got %v and the parts %q, want %q and none", err, j.Parts(), want)
		}
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("no space left") }
func (fullDisk) Close() error              { return nil }

func TestEndlessMapStops(t *testing.T) {
	j := newJob(t, "", map[string]string{task.ReducesKey: "0"})
	j.Program.Map = func(_ *task.Task, _ *task.Records, out task.Emit) (err error) {
		for err == nil {
			err = out([]byte("key"), nil)
		}
		return err
	}
	split := input.Split{Parts: []input.Part{{}}}
	j.Env.CreateOutput = func(context.Context) (io.WriteCloser, error) { return fullDisk{}, nil }
	if err := task.RunMap(t.Context(), j.Program, j.Config, j.Env, split); err == nil || !strings.Contains(err.Error(), "no space left") {
		t.Errorf("a full disk gave %v", err)
	}

	ctx, cancel := context.WithCancel(t.Context())
	j.Config.Reduces = 1
	j.Program.Fold = func(sum, _ []byte) []byte { cancel(); return sum }
	if err := task.RunMap(ctx, j.Program, j.Config, j.Env, split); !errors.Is(err, context.Canceled) {
		t.Errorf("a kill gave %v", err)
	}
}
