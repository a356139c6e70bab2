//go:build bench && linux

package bench

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/bobbin-cluster/bobbin/bench/report"
	"github.com/bobbin-cluster/bobbin/internal/load"
)

type policy string

const (
	capacity policy = "Capacity"
	fair     policy = "Fair"

	queues = 100
	// In a window, even an overrun manager answers everybody.
	windowLength = 8 * period
)

// startScheduling starts a manager with equal queues, each of which may take the whole cluster.
func (r *row) startScheduling(s system, p policy, own properties) *cluster {
	const rm, capacityKey = "yarn.resourcemanager.", "yarn.scheduler.capacity."
	own[rm+"scheduler.class"] = fmt.Sprintf("org.apache.hadoop.yarn.server.resourcemanager.scheduler.%s.%sScheduler", strings.ToLower(string(p)), p)
	own[rm+"nodemanagers.heartbeat-interval-ms"], own["yarn.scheduler.minimum-allocation-mb"] = "", ""
	var names []string
	allocations := "<allocations>\n"
	for i := range queues {
		name := fmt.Sprint("q", i)
		names, allocations = append(names, name), allocations+`<queue name="`+name+`"/>`+"\n"
		own[capacityKey+"root."+name+".capacity"], own[capacityKey+"root."+name+".user-limit-factor"] = "1", "100"
	}
	own[capacityKey+"root.queues"], own[capacityKey+"root.default.capacity"] = strings.Join(names, ","), ""
	c := r.newCluster(s, own)
	r.must(os.WriteFile(filepath.Join(c.conf(), "fair-scheduler.xml"), []byte(allocations+"</allocations>\n"), 0o644))
	return c.startManager()
}

// pacing holds a value for each run of a manager under load.
type pacing struct{ rate, cpu, ownCPU, beats, median, tail []float64 }

// allocations measures each manager's top rate, and then how long an ask waits at half of Hadoop's.
func (r *row) allocations(p policy) {
	var theirs pacing
	if !*alone {
		theirs = r.pacing(hadoop, p, properties{asyncKey: "false"}, nil)
	}
	// Hadoop's Capacity scheduler has two ways to work, and gets the better for each figure.
	if !*alone && p == capacity {
		async := r.pacing(hadoop, p, properties{}, theirs.rate)
		fmt.Printf("Hadoop on heartbeats: %.0f\nHadoop asynchronously: %.0f\n", theirs, async)
		if median(async.rate) > median(theirs.rate) {
			theirs.rate, theirs.ownCPU, theirs.beats = async.rate, async.ownCPU, async.beats
		}
		theirs.cpu, theirs.median, theirs.tail = lower(theirs.cpu, async.cpu), lower(theirs.median, async.median), lower(theirs.tail, async.tail)
	}
	ours := r.pacing(bobbin, p, properties{}, theirs.rate)
	name := func(what string) string { return fmt.Sprint(p, ": ", what) }
	r.record(
		report.Figure{Name: name("allocations a second"), More: true, Ours: ours.rate, Peer: report.Hadoop, Theirs: theirs.rate, Ratio: 10},
		report.Figure{Name: name("the manager's CPU per allocation"), Unit: "µs", Ours: ours.cpu, Peer: report.Hadoop, Theirs: theirs.cpu, Ratio: 0.1},
		report.Figure{Name: name("the load generator's CPU"), Unit: "% of a core", Ours: ours.ownCPU, Peer: report.Hadoop, Theirs: theirs.ownCPU},
		report.Figure{Name: name("nodes' heartbeats a second meanwhile"), More: true, Ours: ours.beats, Peer: report.Hadoop, Theirs: theirs.beats},
		report.Figure{Name: name("ask to grant, median"), Unit: "ms", Ours: ours.median, Peer: report.Hadoop, Theirs: theirs.median, Ratio: 0.1},
		report.Figure{Name: name("ask to grant, 99th percentile"), Unit: "ms", Ours: ours.tail, Peer: report.Hadoop, Theirs: theirs.tail, Ratio: 0.1},
	)
}

func median(values []float64) float64 { return report.Quantile(values, 0.5) }

func lower(a, b []float64) []float64 {
	if median(a) < median(b) {
		return a
	}
	return b
}

// pacing measures waits at half of the given rate, or of the manager's own if there is none.
func (r *row) pacing(s system, p policy, own properties, top []float64) (m pacing) {
	apps := scaled(500)
	t := r.startScheduling(s, p, own).startTraffic(scaled(5000), jobs(apps, queues))
	defer t.stop()
	probes := t.openStreams(jobs(10, queues))

	// Between them the masters ask for more than either manager can grant.
	const batch = 600
	t.setWish(func(s *load.Stream) {
		if s.Tally().Waiting < batch/2 {
			s.Ask(batch)
		}
	})
	t.warmUp()
	for range *runs {
		w := t.watch(windowLength)
		m.rate, m.beats = append(m.rate, w.granted/w.seconds), append(m.beats, w.nodeBeats/w.seconds)
		m.cpu, m.ownCPU = append(m.cpu, 1e6*w.managerCPU/max(w.granted, 1)), append(m.ownCPU, 100*w.ownCPU/w.seconds)
	}
	t.setWish((*load.Stream).Withdraw)
	t.watchUntil("the backlog is gone", func(w window) bool { return w.granted == 0 && t.ended.Load() == t.granted.Load() })

	if top == nil {
		top = m.rate
	}
	each := median(top) / 2 / float64(apps) * period.Seconds()
	t.setWish(func(s *load.Stream) { s.Ask(int(each + rand.Float64())) })
	t.waits(probes)
	for range *runs {
		waits := t.waits(probes)
		m.median, m.tail = append(m.median, median(waits)), append(m.tail, report.Quantile(waits, 0.99))
	}
	return m
}

// waits has each probe ask for one task after another for the length of a window,
// and returns how long each took to come, in milliseconds.
func (t *traffic) waits(probes []*load.Stream) (waits []float64) {
	var mu sync.Mutex
	var probing sync.WaitGroup
	end := time.Now().Add(windowLength)
	for _, s := range probes {
		probing.Go(func() {
			for time.Now().Before(end) && t.ctx.Err() == nil {
				time.Sleep(rand.N(80 * time.Millisecond))
				wait, err := t.probe(s)
				if err != nil {
					t.cancel(err)
				}
				mu.Lock()
				waits = append(waits, 1000*wait.Seconds())
				mu.Unlock()
			}
		})
	}
	t.watch(windowLength)
	probing.Wait()
	return waits
}

// probe calls again and again, since Hadoop grants nothing in the call that asks.
// The pauses add at most a tenth to a wait, or one millisecond.
func (t *traffic) probe(s *load.Stream) (time.Duration, error) {
	s.Ask(1)
	for asked := time.Now(); time.Since(asked) < patience; time.Sleep(max(time.Since(asked)/10, time.Millisecond)) {
		if err := t.beat(s); err != nil || s.Tally().Waiting == 0 {
			return time.Since(asked), err
		}
	}
	return 0, fmt.Errorf("an ask was not granted in %v", patience)
}

// largeCluster measures a manager whose 10,000 nodes run 200,000 containers, and have no news.
func (r *row) largeCluster() {
	const tasksEach = 2000
	apps := scaled(100)
	t := r.startScheduling(bobbin, capacity, properties{}).startTraffic(100*apps, jobs(apps, queues))
	defer t.stop()
	t.setWish(func(s *load.Stream) {
		s.Lasting = true
		s.Ask(tasksEach - s.Tally().Granted - s.Tally().Waiting)
	})
	t.watchUntil("every task runs", func(window) bool { return t.granted.Load() >= int64(apps*tasksEach) })
	var memory []float64
	heartbeat := func() float64 {
		w := t.watch(windowLength)
		memory = append(memory, megabytes(t.manager.Process.Pid, "Rss"))
		return 1e6 * w.managerCPU / w.nodeBeats
	}
	listing := sample(*runs, heartbeat)
	t.driver.Terse.Store(true)
	terse := sample(*runs, heartbeat)
	r.record(
		report.Figure{Name: "10,000 nodes: the manager's memory", Unit: "MB", Ours: memory, Limit: 1000},
		report.Figure{Name: "10,000 nodes: CPU of a heartbeat with no news, from Bobbin's node", Unit: "µs", Ours: terse, Limit: 50},
		report.Figure{Name: "10,000 nodes: the same from Hadoop's node, which lists its 20 containers", Unit: "µs", Ours: listing, Limit: 50},
	)
}

// schedulerCore runs the scheduler's own benchmark, which has no smaller scale.
func (r *row) schedulerCore() {
	cmd := exec.Command("go", "test", "./internal/scheduler", "-run", "^$", "-bench", "Allocate/./(busy|full|full-10x-nodes)$/steady",
		"-cpu", "1", "-benchtime", "200000x", "-count", strconv.Itoa(*runs))
	cmd.Dir = r.root
	rates := map[string][]float64{}
	for _, m := range regexp.MustCompile(`Allocate/(\S+)/steady\s.*\s(\S+) allocations/cpu-s`).FindAllStringSubmatch(r.execute(cmd), -1) {
		rate, err := strconv.ParseFloat(m[2], 64)
		r.must(err)
		rates[strings.ToLower(m[1])] = append(rates[strings.ToLower(m[1])], rate)
	}
	for _, p := range []policy{capacity, fair} {
		name, key := fmt.Sprint("Core, ", p, ": allocations per CPU-second, "), strings.ToLower(string(p))
		r.record(
			report.Figure{Name: name + "82% full", More: true, Ours: rates[key+"/busy"], Limit: 250_000},
			report.Figure{Name: name + "full, with a backlog", More: true, Ours: rates[key+"/full"], Limit: 250_000},
			report.Figure{Name: name + "100,000 nodes, full", More: true, Ours: rates[key+"/full-10x-nodes"], Peer: "10,000 nodes", Theirs: rates[key+"/full"], Ratio: 0.5},
		)
	}
}
