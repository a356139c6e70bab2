package core

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/exit"
)

// world is a small cluster that runs one job, with faults at first and none later.
type world struct {
	*testing.T
	rand   *rand.Rand
	config Config
	job    *Job
	now    time.Time
	faulty bool

	nodes    []Node
	slots    int // on each node
	avoided  map[string]bool
	asks     []Ask
	granted  string // the node of the grant under way
	running  []*process
	launched map[Attempt]bool
	accepted map[Task]Result
	lost     map[Attempt]bool // map outputs that cannot be fetched
	finish   *Finish
	trace    []string
}

// process is an attempt in its container.
type process struct {
	Attempt
	node         string
	left         int // steps of work
	hung, doomed bool
	fetched      map[int]bool
}

// Whatever goes wrong at first, a job whose tasks may be retried enough succeeds,
// with one accepted attempt of each task, and the same seed gives the same history.
func TestJobsSurviveFaults(t *testing.T) {
	for seed := range uint64(60) {
		trace := simulate(t, seed)
		if seed%10 == 0 && !slices.Equal(trace, simulate(t, seed)) {
			t.Fatalf("seed %d gave two histories", seed)
		}
	}
}

func simulate(t *testing.T, seed uint64) []string {
	r := rand.New(rand.NewPCG(seed, 0))
	policy := Policy{MemoryMB: 1024, MaxAttempts: AttemptsPerMaster, MaxRunning: r.IntN(2) * r.IntN(4), Speculate: r.IntN(2) == 0}
	w := &world{
		T: t, rand: r, now: time.Unix(1e9, 0), nodes: slices.Clone(testNodes[:1+r.IntN(len(testNodes))]), slots: 1 + r.IntN(3),
		config: Config{
			Splits: make([]Split, r.IntN(12)), Reduces: r.IntN(6), Map: policy, Reduce: policy,
			SlowStart: r.Float64(), RampUp: r.Float64(), Timeout: 5 * time.Second, Patience: 3 * time.Second, MaxNodeFailures: r.IntN(4),
		},
		launched: map[Attempt]bool{}, accepted: map[Task]Result{}, lost: map[Attempt]bool{},
	}
	w.trace = []string{fmt.Sprintf("seed %d", seed)}
	w.startMaster()
	for step := 0; w.finish == nil; step++ {
		w.require(step < 5000, "the job is stuck")
		w.faulty, w.now = step < 300, w.now.Add(200*time.Millisecond)
		w.input(func() { w.job.Tick(w.now) })
		w.grant()
		for _, p := range slices.Clone(w.running) {
			w.work(p)
		}
		w.disturb()
	}
	w.require(w.finish.Failure == "" && len(w.asks) == 0, "it ended with %+v, and asks %v", w.finish, w.asks)
	for _, task := range w.job.phases[w.job.lastKind()].tasks {
		w.require(w.accepted[task.Task].Node != "", "%v has no output", task.Task)
	}
	return w.trace
}

func (w *world) require(ok bool, format string, args ...any) {
	if w.Helper(); !ok {
		w.Fatalf("%s: %s\nlast effects: %q", w.trace[0], fmt.Sprintf(format, args...), w.trace[max(len(w.trace)-30, 0):])
	}
}

func (w *world) fault(oneIn int) bool { return w.faulty && w.rand.IntN(oneIn) == 0 }

func (w *world) startMaster() {
	var kept []Result
	for _, result := range w.accepted {
		kept = append(kept, result)
	}
	w.config.Master++
	w.asks, w.running, w.avoided, w.accepted = nil, nil, map[string]bool{}, map[Task]Result{}
	w.job = New(w.now, w.config, w.nodes, kept)
	w.input(func() {})
}

func (w *world) input(tell func()) {
	headroom := len(w.nodes)*w.slots - len(w.running)
	if w.slots == 2 {
		headroom += 2 // the manager's figure can be too high for ever
	}
	w.job.SetHeadroom(int64(headroom) * 1024)
	tell()
	for _, effect := range w.job.Effects() {
		w.trace = append(w.trace, fmt.Sprintf("%T%v", effect, effect))
		w.require(w.finish == nil, "an effect follows the last")
		w.apply(effect)
	}
	for _, p := range w.job.phases {
		var count [taskStates]int
		for _, t := range p.tasks {
			count[t.state]++
			w.require((len(t.running) > 0) == (t.state == taskRunning || t.state == taskDoubling) && len(t.running) <= 2, "%v has %d attempts in state %d", t.Task, len(t.running), t.state)
		}
		w.require(count == p.count && count[taskIdle] == len(p.queue), "the counts are %v, not %v", p.count, count)
		w.require(p.MaxRunning == 0 || p.active() <= p.MaxRunning, "%d tasks are active", p.active())
	}
}

func (w *world) apply(effect Effect) {
	asked := func(t Task) int { return slices.IndexFunc(w.asks, func(a Ask) bool { return a.Task == t }) }
	switch e := effect.(type) {
	case Ask:
		w.require(asked(e.Task) < 0, "%v asks twice", e.Task)
		w.asks = append(w.asks, e)
	case Cancel:
		i := asked(e.Task)
		w.require(i >= 0, "%v cancels no ask", e.Task)
		w.asks = slices.Delete(w.asks, i, i+1)
	case Launch:
		w.require(!w.launched[e.Attempt], "%v is launched twice", e.Attempt)
		w.launched[e.Attempt] = true
		w.running = append(w.running, &process{Attempt: e.Attempt, node: w.granted, left: 1 + w.rand.IntN(8), fetched: map[int]bool{}})
	case Stop:
		i := slices.IndexFunc(w.running, func(p *process) bool { return p.Attempt == e.Attempt })
		w.require(i >= 0, "%v is stopped without a container", e.Attempt)
		w.running[i].doomed = true
	case Accept:
		w.require(w.accepted[e.Attempt.Task].Node == "", "%v is accepted twice", e.Attempt.Task)
		w.accepted[e.Attempt.Task] = e.Result
	case Retract:
		w.require(w.accepted[e.Attempt.Task].Attempt == e.Attempt && e.Attempt.Kind != w.job.lastKind(), "%v cannot be retracted", e.Attempt)
		delete(w.accepted, e.Attempt.Task)
	case Avoid:
		w.avoided[e.Node] = e.Avoid
	case Finish:
		w.finish = &e
	}
}

// grant serves the most urgent asks, wherever there is room.
func (w *world) grant() {
	for _, n := range w.nodes {
		used := 0
		for _, p := range w.running {
			if p.node == n.ID {
				used++
			}
		}
		if used < w.slots && !w.avoided[n.ID] && len(w.asks) > 0 && !w.fault(3) {
			slices.SortStableFunc(w.asks, func(a, b Ask) int { return a.Priority - b.Priority })
			task := w.asks[0].Task
			w.asks, w.granted = w.asks[1:], n.ID
			w.input(func() { w.require(w.job.Granted(w.now, task, n.ID, 1024), "%v refuses what it asked for", task) })
		}
	}
}

func (w *world) end(p *process, status exit.Status) {
	w.running = slices.DeleteFunc(w.running, func(q *process) bool { return q == p })
	for range 2 {
		w.input(func() { w.job.Ended(w.now, p.Attempt, status, "") })
	}
}

func (w *world) work(p *process) {
	w.input(func() { w.job.Began(w.now, p.Attempt) })
	switch {
	case p.doomed && !w.fault(2): // or else it runs on for a while, and may even finish
		w.end(p, exit.KilledByMaster)
	case p.hung:
	case w.fault(50):
		p.hung = true
	case w.fault(30):
		w.end(p, []exit.Status{exit.Preempted, exit.ExceededMemory, exit.Invalid, 0, 137}[w.rand.IntN(5)])
	case w.fault(40):
		w.input(func() { w.job.Failed(w.now, p.Attempt, "bad luck") })
		p.hung = true
	case p.Kind == Reduce && !w.fetch(p):
		w.input(func() { w.job.Reported(w.now, p.Attempt, Status{}) })
	case p.left > 0:
		p.left--
		w.input(func() {
			w.job.Reported(w.now, p.Attempt, Status{Progress: 1 / float64(p.left+1), Moved: true, Fed: p.Kind == Reduce})
		})
	default:
		for range 2 {
			w.input(func() { w.job.Succeeded(w.now, p.Attempt) })
		}
		if p.hung = w.fault(10); !p.hung {
			w.end(p, exit.Success)
		}
	}
}

// fetch reports whether a reducer has all its input.
func (w *world) fetch(p *process) bool {
	for i := range w.config.Splits {
		if source, offered := w.accepted[Task{Map, i}]; offered && !w.lost[source.Attempt] {
			p.fetched[i] = true
		} else if offered && !p.fetched[i] {
			w.input(func() { w.job.FetchFailed(w.now, p.Attempt, source.Attempt, "gone") })
		}
	}
	return len(p.fetched) == len(w.config.Splits)
}

func (w *world) disturb() {
	switch {
	case w.finish != nil:
	case w.fault(150):
		w.startMaster()
	case w.fault(20):
		if result, ok := w.accepted[Task{Map, w.rand.IntN(12)}]; ok {
			w.lost[result.Attempt] = true
		}
	case w.fault(40) && len(w.nodes) > 1:
		gone := w.nodes[0].ID
		w.nodes = w.nodes[1:]
		for _, p := range slices.Clone(w.running) {
			if p.node == gone {
				w.end(p, exit.Aborted)
			}
		}
		for _, result := range w.accepted {
			w.lost[result.Attempt] = w.lost[result.Attempt] || result.Node == gone
		}
		w.input(func() { w.job.NodeLost(w.now, gone) })
	}
}
