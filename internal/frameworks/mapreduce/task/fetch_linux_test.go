package task_test

import (
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/counter"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/task"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/tasktest"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/shuffle"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/disk"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
	service "github.com/bobbin-cluster/bobbin/internal/node/shuffle"
)

// mapOnNode runs a job's maps on a new node with a real shuffle service.
func mapOnNode(t *testing.T, j *tasktest.Job) (*service.Server, []task.MapOutput) {
	t.Helper()
	app, layout := id.App(tasktest.ID), disk.Layout{Local: []string{t.TempDir()}}
	server, err := service.Open(service.Settings{IdleTimeout: time.Minute}, layout, t.TempDir(), slog.New(slog.DiscardHandler))
	nodetest.Must(t, err)
	t.Cleanup(server.Close)
	j.Env.ShuffleSecret, j.Env.LocalDirs, j.Outputs = []byte("secret"), layout.AppDirs("ada", app), nil
	nodetest.Must(t, server.Admit(app, "ada", shuffle.ServiceData(tasktest.ID, j.Env.ShuffleSecret)))
	l, err := net.Listen("tcp", "127.0.0.1:0")
	nodetest.Must(t, err)
	go server.Serve(l) //nolint:errcheck // every fetch would fail
	nodetest.Must(t, os.MkdirAll(j.Env.LocalDirs[0], 0o700))
	nodetest.Must(t, j.RunMaps())

	var outputs []task.MapOutput
	for _, out := range j.Outputs {
		outputs = append(outputs, task.MapOutput{Map: out.Map, AttemptID: out.AttemptID, Address: l.Addr().String()})
	}
	return server, outputs
}

func TestOnlyLostOutputsAreReported(t *testing.T) {
	text, want := numbered(8000)
	j := newJob(t, text, map[string]string{splitKey: "900"})
	_, again := mapOnNode(t, j)
	dead, onDead := mapOnNode(t, j)
	_, outputs := mapOnNode(t, j)
	j.Env.LocalDirs, j.Env.MemoryBytes = []string{t.TempDir()}, 100_000 // some of what is fetched goes to disk

	dead.Close()
	outputs[2] = onDead[2]
	nodetest.Must(t, os.RemoveAll(j.Outputs[5].Dir))
	damaged := filepath.Join(j.Outputs[55].Dir, shuffle.DataFile)
	nodetest.Must(t, os.WriteFile(damaged, []byte(strings.Replace(nodetest.Read(t, damaged), ",", ";", 1)), 0o600))

	var mu sync.Mutex
	var reported []int
	master := tasktest.NewMaster(outputs)
	master.OnFailure = func(out task.MapOutput, _ error) error {
		mu.Lock()
		defer mu.Unlock()
		if slices.Contains(reported, out.Map) { // a reducer tries again by itself
			master.News <- again[out.Map:][:1]
		}
		reported = append(reported, out.Map)
		return nil
	}
	wantOutput(t, j, j.RunReduce(0, master), want)
	if slices.Sort(reported); !slices.Equal(slices.Compact(reported), []int{2, 5, 55}) {
		t.Errorf("the maps %v were reported", reported)
	}
	if got := j.Counters[counter.ShuffledMaps]; got != int64(len(outputs)) || j.Counters[counter.FailedShuffles] < 6 {
		t.Errorf("got %v", j.Counters)
	}
}

func TestOutputOnTheSameNodeNeedsNoService(t *testing.T) {
	text, want := numbered(100_000)
	j := newJob(t, text, map[string]string{splitKey: "600000"})
	server, outputs := mapOnNode(t, j)
	server.Close()
	wantOutput(t, j, j.RunReduce(0, tasktest.NewMaster(outputs)), want)
}

func TestOwnDiskIsNotBlamedOnAMap(t *testing.T) {
	text, _ := numbered(8000)
	j := newJob(t, text, nil)
	_, outputs := mapOnNode(t, j)
	j.Env.LocalDirs, j.Env.MemoryBytes = []string{filepath.Join(t.TempDir(), "gone")}, 10_000
	master := tasktest.NewMaster(outputs)
	master.OnFailure = func(out task.MapOutput, err error) error {
		t.Errorf("map %d was reported: %v", out.Map, err)
		return err
	}
	if err := j.RunReduce(0, master); err == nil || !strings.Contains(err.Error(), "local disk failed") {
		t.Errorf("got %v", err)
	}
}
