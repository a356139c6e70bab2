package scheduler

import (
	"fmt"
	"math/rand/v2"
	"syscall"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// load is a large, busy cluster: nodes in racks of 40, and 1,000 leaves under three levels of 10.
type load struct {
	*Scheduler
	random       *rand.Rand
	clock        time.Time
	hosts, racks []string
	running      []id.Container
	rows         []resource.Request
	asks         int64
	grants       int
	nodeLocal    int
}

var loadSizes = []resource.Vector{
	resource.Of(1024, 1), resource.Of(2048, 1), resource.Of(2048, 2), resource.Of(3072, 1),
	resource.Of(4096, 1), resource.Of(4096, 2), resource.Of(6144, 2), resource.Of(8192, 4),
}

func loadQueues(depth int) []QueueConfig {
	var queues []QueueConfig
	for i := 0; i < 10 && depth > 0; i++ {
		queues = append(queues, QueueConfig{
			Name: fmt.Sprint("q", i), Capacity: Percent(10), Children: loadQueues(depth - 1), UserLimitFactor: new(4.0),
		})
	}
	return queues
}

func newLoad(b *testing.B, policy Policy, apps int) *load {
	cfg := DefaultConfig(policy)
	cfg.Calculator, cfg.Order, cfg.MaxApps = DominantCalculator, OrderDRF, 0
	cfg.Locality.NodeThreshold, cfg.Locality.RackThreshold = 0.004, 0.004
	cfg.Root.Children = loadQueues(3)
	if policy == Fair {
		cfg.Root.Children = withoutCapacities(cfg.Root.Children)
	}
	s, err := New(cfg)
	if err != nil {
		b.Fatal(err)
	}
	l := &load{Scheduler: s, random: rand.New(rand.NewPCG(1, 2)), clock: start}
	for i := range apps {
		sub := Submission{
			ID: id.App{Cluster: 1, Seq: int32(i)}, User: User{Name: fmt.Sprint("user", i%3001)},
			Queue: fmt.Sprintf("root.q%d.q%d.q%d", i/100%10, i/10%10, i%10),
		}
		if _, err := s.Submit(l.clock, sub); err != nil {
			b.Fatal(err)
		}
		s.BeginAttempt(firstContainer(sub.ID, 1), nil)
	}
	return l
}

func withoutCapacities(queues []QueueConfig) []QueueConfig {
	for i := range queues {
		queues[i].Capacity = Amounts{}
		withoutCapacities(queues[i].Children)
	}
	return queues
}

func (l *load) addNode() {
	i := len(l.hosts)
	l.hosts, l.racks = append(l.hosts, fmt.Sprint("host", i)), append(l.racks, fmt.Sprint("/rack", i/40))
	l.SetNode(NodeSpec{ID: id.Node{Host: l.hosts[i], Port: 1}, Rack: l.racks[i], Capacity: resource.Of(65536, 32)})
}

// batch is how many containers one request is for.
const batch = 4

// ask makes a request of a random size. Every other one names three hosts and their racks.
func (l *load) ask(b *testing.B, app id.App) {
	l.asks++
	r := resource.Request{ID: l.asks, Size: loadSizes[l.random.IntN(len(loadSizes))], Place: resource.Anywhere, Count: batch}
	l.rows = append(l.rows[:0], r)
	for i := 0; i < 3 && l.asks%2 == 0 && len(l.hosts) > 0; i++ {
		n := l.random.IntN(len(l.hosts))
		for _, r.Place = range [...]string{l.hosts[n], l.racks[n]} {
			l.rows = append(l.rows, r)
		}
	}
	if err := l.Ask(l.clock, app, l.rows); err != nil {
		b.Fatal(err)
	}
}

func (l *load) schedule() {
	decisions := l.Schedule(l.clock)
	for i := range decisions {
		c := &decisions[i].Container
		l.running = append(l.running, c.ID)
		if l.grants++; c.Locality == NodeLocal {
			l.nodeLocal++
		}
	}
}

// turn ends a random container, and with every batch of them has an
// application ask for as many again. Schedule follows each event.
func (l *load) turn(b *testing.B, turns int) {
	l.clock = l.clock.Add(10 * time.Microsecond)
	i, last := l.random.IntN(len(l.running)), len(l.running)-1
	c := l.running[i]
	l.running[i], l.running = l.running[last], l.running[:last]
	l.Release(c)
	l.schedule()
	if turns%batch == 0 {
		l.ask(b, id.App{Cluster: 1, Seq: l.random.Int32N(int32(len(l.apps)))})
		l.schedule()
	}
}

// measure is a function of its own so that a profile can focus on it.
func (l *load) measure(b *testing.B) {
	for turns := 0; b.Loop(); turns++ {
		l.turn(b, turns)
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkAllocate measures one allocation in the steady state, with its
// release and its part of a request. A node holds about 17 containers, so a
// "busy" cluster is four fifths full, and a "full" one always has a backlog.
func BenchmarkAllocate(b *testing.B) {
	for _, policy := range []Policy{Capacity, Fair} {
		for _, c := range []struct {
			name                 string
			nodes, apps, perNode int
		}{
			{"busy", 10_000, 10_000, 14},
			{"full", 10_000, 10_000, 24},
			{"full-10x-nodes", 100_000, 10_000, 24},
			{"full-10x-apps", 10_000, 100_000, 24},
		} {
			b.Run(policy.String()+"/"+c.name, func(b *testing.B) {
				l := newLoad(b, policy, c.apps)
				for range c.nodes {
					l.addNode()
				}
				for i := range c.nodes * c.perNode / batch {
					l.ask(b, id.App{Cluster: 1, Seq: int32(i % c.apps)})
				}
				l.schedule()
				for turns := range 200_000 {
					l.turn(b, turns)
				}
				// With -count only this is repeated, and the cluster is built once.
				b.Run("steady", func(b *testing.B) {
					l.grants, l.nodeLocal = 0, 0
					began := cpuTime()
					l.measure(b)
					totals := l.Totals()
					b.ReportMetric(float64(l.grants)/(cpuTime()-began).Seconds(), "allocations/cpu-s")
					b.ReportMetric(100*float64(totals.Used[resource.Memory])/float64(totals.Capacity[resource.Memory]), "%used")
					b.ReportMetric(100*ratio(float64(l.nodeLocal), float64(l.grants)), "%node-local")
				})
				if err := l.Check(); err != nil {
					b.Fatal(err)
				}
			})
		}
	}
}

// BenchmarkBacklog measures Schedule on a full cluster where 10,000 applications wait.
func BenchmarkBacklog(b *testing.B) {
	l := newLoad(b, Capacity, 10_000)
	for range 100 {
		l.addNode()
	}
	for i := range 10_000 {
		l.ask(b, id.App{Cluster: 1, Seq: int32(i)})
	}
	for range 10 {
		l.clock = l.clock.Add(time.Second)
		l.schedule()
	}
	b.Run("nothing-changed", func(b *testing.B) {
		for b.Loop() {
			l.Schedule(l.clock)
		}
	})
	b.Run("ask-changed", func(b *testing.B) {
		rows := []resource.Request{{Size: loadSizes[0], Place: resource.Anywhere}}
		for b.Loop() {
			rows[0].Count++
			if err := l.Ask(l.clock, id.App{Cluster: 1, Seq: rows[0].Count % 10_000}, rows); err != nil {
				b.Fatal(err)
			}
			l.Schedule(l.clock)
		}
	})
}

// BenchmarkNodesJoin measures 10,000 nodes joining one by one, while 10,000 applications wait.
func BenchmarkNodesJoin(b *testing.B) {
	for b.Loop() {
		b.StopTimer()
		l := newLoad(b, Fair, 10_000)
		for i := range 10_000 {
			l.ask(b, id.App{Cluster: 1, Seq: int32(i)})
		}
		b.StartTimer()
		for range 10_000 {
			l.addNode()
			l.schedule()
		}
	}
}

// BenchmarkPreemptionRound measures the round that takes back a tenth of 10,000
// nodes, and the longest call of Schedule in it.
func BenchmarkPreemptionRound(b *testing.B) {
	for b.Loop() {
		b.StopTimer()
		l := newLoad(b, Capacity, 1000)
		cfg := l.Config()
		cfg.Preemption.Enabled = true
		if err := l.Configure(cfg); err != nil {
			b.Fatal(err)
		}
		for range 10_000 {
			l.addNode()
		}
		for _, first := range []int{0, 500} {
			for i := range 50_000 {
				l.ask(b, id.App{Cluster: 1, Seq: int32(first + i%500)})
			}
			l.clock = l.clock.Add(time.Second)
			l.schedule()
		}
		b.StartTimer()
		var decisions int
		var total, longest time.Duration
		for l.clock = l.clock.Add(cfg.Preemption.Interval); total == 0 || l.underway != nil; l.clock = l.NextWake() {
			began := cpuTime()
			decisions += len(l.Schedule(l.clock))
			took := cpuTime() - began
			total, longest = total+took, max(longest, took)
		}
		b.ReportMetric(float64(decisions), "decisions")
		b.ReportMetric(total.Seconds(), "cpu-s")
		b.ReportMetric(longest.Seconds(), "longest-call-cpu-s")
	}
}
