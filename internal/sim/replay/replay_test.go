package replay_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/bobbin-cluster/bobbin/internal/scheduler"
	"github.com/bobbin-cluster/bobbin/internal/sim/replay"
	"github.com/bobbin-cluster/bobbin/internal/sim/workload"
)

func load(t testing.TB, text string) *workload.Workload {
	t.Helper()
	path := filepath.Join(t.TempDir(), "w.yaml")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	w, err := workload.Load(path, workload.Options{Resources: []string{"gpu"}})
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func run(t rapid.TB, w *workload.Workload, config scheduler.Config) *replay.Result {
	t.Helper()
	result, err := replay.Run(w, config)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func preempting() scheduler.Config {
	c := scheduler.DefaultConfig(scheduler.Fair)
	c.Preemption.Enabled, c.Root.FairShareTimeout, c.Root.FairShareThreshold = true, new(10*time.Second), new(1.0)
	return c
}

// story puts each application's result on a line.
func story(result *replay.Result) string {
	var b strings.Builder
	for _, a := range result.Apps {
		fmt.Fprintf(&b, "%s %s wait=%gs run=%gs", a.Name, a.Outcome, a.Wait().Seconds(), a.Run().Seconds())
		if a.Locality != (replay.Locality{}) {
			fmt.Fprintf(&b, " locality=%v", a.Locality)
		}
		if a.Preemptions > 0 {
			fmt.Fprintf(&b, " preempted=%d lost=%gs", a.Preemptions, a.Lost)
		}
		for _, w := range a.Waits {
			fmt.Fprintf(&b, " %s=%gs", w.Limit, w.Seconds)
		}
		fmt.Fprintln(&b, ";", a.Reason)
	}
	return b.String()
}

func TestStories(t *testing.T) {
	fifo, capacity := scheduler.DefaultConfig(scheduler.FIFO), scheduler.DefaultConfig(scheduler.Capacity)
	ranked := fifo
	ranked.MaxPriority = 10
	byGroup := scheduler.DefaultConfig(scheduler.Fair)
	byGroup.Rules = []scheduler.Rule{{Group: "eng", Queue: "root.%primary_group", Create: true}, {Action: scheduler.Reject}}
	for _, c := range []struct {
		name        string
		config      scheduler.Config
		nodes, apps string
		want        []string
	}{
		{"a master takes room", fifo, "{memory: 4g}", "{name: a, tasks: {count: 4, duration: 1m}}",
			[]string{"a finished wait=0s run=120s no-room=60s;"}},
		{"an unmanaged one does not", fifo, "{memory: 4g}", "{name: a, master: unmanaged, tasks: {count: 4, duration: 1m}}",
			[]string{"a finished wait=0s run=60s;"}},
		{"masters are limited", capacity, "{}", "{name: a, count: 2, tasks: {duration: 1m}}",
			[]string{"a-2 finished wait=60s run=60s am-limit=60s;"}},
		{"stages and delays", fifo, "{}", "{name: a, tasks: [{stage: 2, duration: 5s, delay: 1s}, {duration: 1m}, {duration: 10s}]}",
			[]string{"a finished wait=0s run=66s;"}},
		{"priorities", ranked, "{memory: 1g}",
			"{name: a, master: unmanaged, tasks: {duration: 1m}}, {name: b, priority: 5, master: unmanaged, tasks: {duration: 1m}}",
			[]string{"a finished wait=60s", "b finished wait=0s"}},
		{"a gang starts whole", fifo, "{}",
			"{name: a, tasks: {count: 4, duration: 1m}}, {name: b, submit: 10s, tasks: {count: 5, gang: true, duration: 1m}}",
			[]string{"b finished wait=50s run=60s"}},
		{"node, rack, anywhere", capacity, "{count: 4, racks: 2, memory: 1g}",
			"{name: a, master: unmanaged, tasks: {count: 4, hosts: node1, duration: 1m}}", []string{"locality={1 1 2} locality-wait="}},
		{"each task gets its own host", capacity, "{count: 3, memory: 1g}",
			"{name: a, master: unmanaged, tasks: [{hosts: node3, duration: 1m}, {hosts: node1, duration: 1m}]}", []string{"run=60s locality={2 0 0};"}},
		{"strict", fifo, "{count: 4, memory: 1g}",
			"{name: a, master: unmanaged, tasks: {count: 3, hosts: node2, strict: true, duration: 1m}}", []string{"run=180s locality={3 0 0} unwelcome=120s;"}},
		{"labels", fifo, "{}, {label: big, memory: 2g}", "{name: a, tasks: {count: 4, label: big, duration: 1m}}",
			[]string{"a finished wait=0s run=120s"}},
		{"groups", byGroup, "{}", "{name: a, groups: eng, tasks: {duration: 1m}}, {name: b, tasks: {duration: 1m}}",
			[]string{"a finished", "b refused"}},
		{"preempted tasks run again", preempting(), "{}",
			"{name: a, queue: a, tasks: {count: 7, duration: 10m}}, {name: b, queue: b, submit: 1m, master: unmanaged, tasks: {count: 2, duration: 1m}}",
			[]string{"a finished wait=0s run=745", "preempted=2 lost=17", "b finished wait=25"}},
		{"so does a preempted master", preempting(), "{}",
			"{name: a, queue: a, master: {memory: 7g}, tasks: {count: 2, duration: 1m}}, {name: b, queue: b, submit: 70s, master: unmanaged, tasks: {memory: 2g, duration: 1m}}",
			[]string{"a finished wait=0s run=215", "b finished wait=25"}},
		{"lifetime", fifo, "{}", "{name: a, lifetime: 90s, tasks: {duration: 1h}}",
			[]string{"a killed wait=0s run=90s; It reached the end of its lifetime of 1m30s."}},
		{"maximum wait", capacity, "{}", "{name: a, count: 2, max-wait: 30s, tasks: {duration: 1m}}",
			[]string{"a-1 finished", "a-2 failed wait=30s run=0s am-limit=30s; It had not started after its maximum wait of 30s. Waiting for its master"}},
		{"no such queue", capacity, "{}", "{name: a, queue: nope, tasks: {duration: 1m}}", []string{"a refused", "nope"}},
		{"too large", fifo, "{}", "{name: a, master: {memory: 9g}, tasks: {duration: 1m}}, {name: b, tasks: {memory: 9g, duration: 1m}}",
			[]string{"a refused wait=0s run=0s; The container of its master", "b failed wait=0s run=0s; The containers of its tasks"}},
		{"an undeclared resource", fifo, "{resources: {gpu: 1}}", "{name: a, tasks: {resources: {gpu: 1}, duration: 1m}}",
			[]string{"a failed", "gpu, which is not in yarn.resource-types"}},
		{"deadlock", fifo, "{memory: 2g}", "{name: a, count: 2, tasks: {memory: 2g, duration: 1m}}",
			[]string{"a-1 stuck wait=0s run=0s; Waiting for containers: deadlock"}},
		{"hopeless under preemption", preempting(), "{}", "{name: a, tasks: {count: 9, gang: true, duration: 1m}}, {name: b, queue: b, tasks: {duration: 1m}}",
			[]string{"a stuck wait=60s", "more than it could get on an idle cluster", "b finished"}},
		{"longer than the horizon", fifo, "{memory: 2g}", "{name: a, tasks: {count: 1000, duration: 365d}}", []string{"a stuck"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := story(run(t, load(t, fmt.Sprintf("nodes: [%s]\napplications: [%s]", c.nodes, c.apps)), c.config))
			for _, want := range c.want {
				if !strings.Contains(got, want) {
					t.Errorf("got\n%swant %q", got, want)
				}
			}
		})
	}
}

// Whatever the policy does, the memory that was used is the tasks' own plus
// what preemption lost, and a second run is like the first.
func TestBooksBalance(t *testing.T) {
	configs := []scheduler.Config{scheduler.DefaultConfig(scheduler.FIFO), scheduler.DefaultConfig(scheduler.Capacity), preempting()}
	rapid.Check(t, func(rt *rapid.T) {
		n := func(low, high int) int { return rapid.IntRange(low, high).Draw(rt, "n") }
		text, taskSeconds := "nodes: {count: 4, racks: 2, memory: 2g}\napplications:\n", 0
		for range n(1, 5) {
			text += fmt.Sprintf("- user: u%d\n  submit: %ds\n  master: unmanaged\n  tasks:\n", n(1, 3), n(0, 100))
			for range n(1, 4) {
				count, seconds := n(1, 8), n(1, 200)
				where := []string{"", "gang: true", "hosts: [node1, node4]", "hosts: node2", "racks: rack1", "hosts: node3, strict: true", "delay: 5s"}[n(0, 6)]
				text += fmt.Sprintf("  - {count: %d, duration: %ds, stage: %d, %s}\n", count, seconds, n(1, 2), where)
				taskSeconds += count * seconds
			}
		}
		w, config := load(t, text), configs[n(0, 2)]
		result := run(rt, w, config)
		if result.Total.Finished != len(w.Apps) {
			rt.Fatalf("%s%s", text, story(result))
		}
		var used float64
		for _, q := range result.Queues {
			used += q.Memory.MeanMB(0, time.Duration(result.End)) * result.End.Seconds() / 1024
		}
		if want := float64(taskSeconds) + result.Total.Lost; math.Abs(used-want) > 0.01 || math.Abs(result.Total.Utilisation["memory-mb"]-want/8/result.End.Seconds()) > 1e-5 {
			rt.Fatalf("%sused %g GB-seconds and %v, want %g", text, used, result.Total.Utilisation, want)
		}
		if !reflect.DeepEqual(result, run(rt, w, config)) {
			rt.Fatalf("%sgave two results", text)
		}
	})
}

func TestLongCurveIsThinned(t *testing.T) {
	result := run(t, load(t, `
nodes: {memory: 2g}
applications:
- {tasks: {count: 10000, duration: 1s}}
- {submit: 20000s, tasks: {count: 10000, duration: 1s}}`), scheduler.DefaultConfig(scheduler.FIFO))
	curve, third := result.Queues[0].Memory, 10000*time.Second
	if len(curve) > 4096 {
		t.Errorf("the curve has %d points", len(curve))
	}
	for i, want := range []float64{2048, 0, 2048} {
		if got := curve.MeanMB(time.Duration(i)*third, time.Duration(i+1)*third); math.Abs(got-want) > 5 {
			t.Errorf("third %d: %g MB, want %g", i+1, got, want)
		}
	}
}

// BenchmarkDay replays 10,000 applications of 110 tasks that overload 1,000 nodes.
func BenchmarkDay(b *testing.B) {
	text := "nodes: {count: 1000, racks: 25, memory: 16g, vcores: 16}\napplications:\n"
	for i := range 20 {
		text += fmt.Sprintf(`- {user: u%d, count: 500, every: 172s, submit: %ds, tasks: [
  {count: 100, memory: 2g, duration: 2m..20m, racks: rack%d}, {stage: 2, count: 10, memory: 4g, duration: 5m..10m}]}
`, i, 8*i, i+1)
	}
	w := load(b, text)
	for _, policy := range []scheduler.Policy{scheduler.FIFO, scheduler.Capacity, scheduler.Fair} {
		b.Run(policy.String(), func(b *testing.B) {
			for b.Loop() {
				run(b, w, scheduler.DefaultConfig(policy))
			}
		})
	}
}
