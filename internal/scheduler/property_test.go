package scheduler

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// world throws random events at a scheduler, and judges it by its own slow record.
type world struct {
	*driver
	choose  func(n int) int
	specs   map[id.Node]NodeSpec
	live    []id.App
	queueOf map[id.App]string
	doom    map[id.Container]DecisionKind
	log     []Decision
}

func oneOf[T any](w *world, choices ...T) T { return choices[w.choose(len(choices))] }

var seeds = flag.Int("seeds", 24, "how many random histories TestRandomEvents plays")

var gpuTypes, _ = resource.NewTypes(resource.Type{Name: "gpu"})

func (w *world) config(policy Policy) Config {
	cfg := DefaultConfig(policy)
	cfg.Types, cfg.MaxPriority = gpuTypes, 2
	cfg.AMShare = oneOf(w, 0.5, 0.1, -1)
	cfg.Calculator = oneOf(w, MemoryCalculator, DominantCalculator)
	cfg.Order = oneOf(w, OrderFair, OrderDRF, OrderFIFO)
	cfg.UserRunning = oneOf(w, nil, nil, new(3))
	cfg.Locality.NodeThreshold, cfg.Locality.RackThreshold = oneOf(w, -1, 0.5), oneOf(w, -1, 0.5)
	cfg.Preemption.Enabled, cfg.Preemption.WaitBeforeKill = oneOf(w, true, false), 2*time.Second
	if policy == FIFO {
		return cfg
	}
	queue := func(name string, percent float64, children ...QueueConfig) QueueConfig {
		q := QueueConfig{
			Name: name, Children: children, Capacity: Percent(percent), Max: oneOf(w, Amounts{}, Amounts{}, Percent(70), Percent(50)),
			Order: oneOf(w, OrderDefault, OrderFair, OrderDRF, OrderPriority), Priority: int32(w.choose(2)),
			Weight: oneOf(w, nil, new(3.0), new(0.0)), MaxRunning: oneOf(w, nil, nil, new(2)), SizeBasedWeight: w.choose(8) == 0,
			UserLimitPercent: oneOf(w, nil, new(25.0)), UserLimitFactor: oneOf(w, new(-1.0), new(3.0), nil),
			UserWeights: oneOf(w, nil, map[string]float64{"u1": 0.5}),
			ByLabel:     map[string]QueueLabelConfig{"x": {Capacity: Percent(percent)}},
		}
		if policy == Fair {
			q.Capacity = oneOf(w, Amounts{}, Absolute(resource.Of(4096, 2)))
		}
		return q
	}
	auto := queue("auto", 20)
	auto.Auto = &AutoConfig{Flexible: true}
	cfg.Root.Children = []QueueConfig{queue("a", 30), queue("p", 50, queue("b", 50), queue("c", 50)), auto}
	cfg.Root.FairShareTimeout, cfg.Root.MinShareTimeout = new(time.Second), new(time.Second)
	return cfg
}

func newWorld(t failer, choose func(int) int) *world {
	w := &world{choose: choose, specs: map[id.Node]NodeSpec{}, queueOf: map[id.App]string{}, doom: map[id.Container]DecisionKind{}}
	w.driver = newDriver(t, w.config(oneOf(w, Capacity, Fair, FIFO)))
	if w.choose(8) == 7 { // leave few bits, or none, for the sizes to come
		w.hog(maxSizes - w.choose(4))
	}
	for range 3 {
		w.setNode()
	}
	return w
}

// hog keeps n bits of the size table busy with asks that never fit, and may then give them up.
func (w *world) hog(n int) {
	app := w.newApp()
	w.Restore(w.clock, Submission{ID: app, User: User{Name: "hog"}}, "root.a")
	w.BeginAttempt(firstContainer(app, 1), nil)
	for i := range n {
		_ = w.Ask(w.clock, app, []resource.Request{{Size: resource.Of(int64(100_000+i), 0), Place: resource.Anywhere, Count: 1}})
	}
	if w.choose(2) == 0 {
		w.End(app)
	}
}

func (w *world) node() id.Node {
	return id.Node{Host: oneOf(w, "h0", "h1", "h2"), Port: int32(w.choose(2))}
}

func (w *world) queue() string {
	return oneOf(w, "root.a", "root.p.b", "root.p.c", "root.auto.d", "root.auto.e.f")
}

func (w *world) size() resource.Vector {
	return resource.Vector{oneOf[int64](w, 1024, 1024, 2048, 3072, 6144), oneOf[int64](w, 1, 1, 3), oneOf[int64](w, 0, 0, 0, 1)}
}

func (w *world) setNode() {
	spec := NodeSpec{
		ID: w.node(), Rack: oneOf(w, "/r0", "/r1"), Label: oneOf(w, "", "", "", "x"), Paused: w.choose(10) == 9,
		Capacity: resource.Vector{oneOf[int64](w, 8192, 12288, 4096), oneOf[int64](w, 8, 4), oneOf[int64](w, 2, 0)},
	}
	w.specs[spec.ID] = spec
	w.SetNode(spec)
}

func (w *world) begin(app id.App, attempt int32) {
	master, _ := w.normalize(app, []resource.Request{{Size: oneOf(w, resource.Of(1024, 1), w.size()), Place: resource.Anywhere, Count: 1}})
	w.BeginAttempt(firstContainer(app, attempt), oneOf(w, master, nil))
}

func (w *world) submit() {
	sub := Submission{ID: w.newApp(), User: User{Name: oneOf(w, "u0", "u1", "u2")}, Queue: w.queue(), Priority: new(int32(w.choose(2)))}
	if admission, err := w.Submit(w.clock, sub); err == nil {
		w.live, w.queueOf[sub.ID] = append(w.live, sub.ID), admission.Queue
		w.begin(sub.ID, 1)
	}
}

func (w *world) ask(app id.App) {
	r := resource.Request{
		Priority: int32(w.choose(2)), Size: w.size(), Place: resource.Anywhere, Count: oneOf[int32](w, 1, 2, 3, 20, 0),
		Label: oneOf(w, "", "", "", "x"), Gang: w.choose(5) == 4, Strict: w.choose(10) == 9,
	}
	rows := []resource.Request{r}
	for range oneOf(w, 0, 0, 1, 3) {
		r.Place, r.Strict = oneOf(w, "h0", "h1", "h2:1", "/r0", "/r1", "elsewhere"), false
		rows = append(rows, r)
	}
	if rows, err := w.normalize(app, rows); err == nil {
		if err := w.Ask(w.clock, app, rows); err != nil {
			w.t.Fatalf("Ask: %v", err)
		}
	}
}

func (w *world) step() {
	switch event := w.choose(40); {
	case event < 4 || len(w.live) == 0:
		w.submit()
	case event < 15:
		w.ask(oneOf(w, w.live...))
	case event < 16 && len(w.running) > 0:
		w.revoke(oneOf(w, w.running...).ID)
	case event < 24 && len(w.running) > 0:
		w.finish(oneOf(w, w.running...).ID)
	case event < 26 && len(w.running) > 0:
		_ = w.resizeTo(oneOf(w, w.running...).ID, w.size())
	case event < 31:
		w.pass(oneOf(w, 300*time.Millisecond, 4*time.Second, 70*time.Second), w.judge)
	case event < 34:
		w.alterCluster()
	default:
		w.alterApp(oneOf(w, w.live...))
	}
	if w.choose(4) < 3 { // events may also come in batches
		w.judge()
	}
}

func (w *world) alterCluster() {
	switch w.choose(5) {
	case 0:
		n := w.node()
		w.finishAll(func(c Container) bool { return c.Node == n })
		w.RemoveNode(n)
		delete(w.specs, n)
	case 1:
		w.SetPartitions(oneOf(w, []Partition{{Name: "x"}}, []Partition{{Name: "x", Exclusive: true}}, nil))
	case 2:
		if err := w.Configure(w.config(w.cfg.Policy)); err != nil {
			w.t.Fatalf("Configure: %v", err)
		}
	default:
		w.setNode()
	}
}

func (w *world) alterApp(app id.App) {
	switch w.choose(6) {
	case 0:
		w.End(app)
		w.live = without(w.live, app)
	case 1:
		if path, err := w.Move(app, w.queue()); err == nil {
			w.queueOf[app] = path
		}
	case 2:
		_, _ = w.SetPriority(app, int32(w.choose(4)))
	case 3:
		w.Blacklist(app, []string{w.node().Host}, []string{w.node().Host})
	case 4:
		w.lastApp++
		w.begin(app, w.lastApp)
	default:
		c := Container{ID: firstContainer(app, -w.newApp().Seq), Node: w.node(), Size: w.size(), Master: w.choose(4) == 0, Granted: w.clock}
		if _, known := w.specs[c.Node]; known {
			w.Adopt(c)
			w.running = append(w.running, c)
		}
	}
}

func runSeed(t failer, seed uint64, steps int) []Decision {
	w := newWorld(t, rand.New(rand.NewPCG(seed, 0)).IntN)
	for range steps {
		w.step()
	}
	w.settle()
	w.drain()
	return w.log
}

func TestRandomEvents(t *testing.T) {
	seen := map[DecisionKind]bool{}
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			decisions := runSeed(t, seed, 200)
			if seed%8 == 0 && !slices.Equal(decisions, runSeed(t, seed, 200)) {
				t.Error("the same events gave other decisions")
			}
			for _, d := range decisions {
				seen[d.Kind] = true
			}
		})
	}
	if len(seen) <= int(Preempt) && !t.Failed() {
		t.Errorf("the runs reached only the decisions %v", seen)
	}
}

// FuzzEvents draws the same events through rapid, which shrinks a failure to a few of them.
func FuzzEvents(f *testing.F) {
	seed := make([]byte, 1<<14)
	_, _ = rand.NewChaCha8([32]byte{}).Read(seed)
	f.Add(seed)
	f.Fuzz(rapid.MakeFuzz(func(t *rapid.T) {
		w := newWorld(t, func(n int) int { return rapid.IntRange(0, n-1).Draw(t, "choice") })
		t.Repeat(map[string]func(*rapid.T){"event": func(*rapid.T) { w.step() }})
		w.drain()
	}))
}
