package pages

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// overviewRows bounds each list on the overview.
const overviewRows = 6

type overview struct {
	Memory, Cores             gauge
	Running, Waiting, Starved int // Starved run, and wait for more
	Containers, Pending       int
	Nodes, Working, Troubled  int
	MeasuredMB                int64
	Waits                     []*wait
	MoreWaits                 int
	Trouble                   []nodeRow
	Largest                   []appRow
}

// gauge is the use of one resource, now and over time.
type gauge struct {
	Name, Used, Capacity, Wanted string
	Share                        float32
	Chart                        chart
}

// wait is the applications that one cause holds up in one queue.
type wait struct {
	Queue, Cause string
	Count        int
	Oldest       id.App
	Since        time.Time
}

var causes = [...]string{
	scheduler.NoNodes:           "No node takes work",
	scheduler.TooLarge:          "Too large for the cluster",
	scheduler.QueueRunningLimit: "The queue runs all that it may",
	scheduler.UserRunningLimit:  "The user runs all that they may",
	scheduler.AMLimit:           "The queue's share for masters is taken",
	scheduler.UserAMLimit:       "The user's share for masters is taken",
	scheduler.QueueLimit:        "The queue is at its maximum",
	scheduler.UserLimit:         "The user has their share of the queue",
	scheduler.NoRoom:            "No node has enough free",
	scheduler.RoomHeld:          "Room is kept for a request ahead",
	scheduler.Gathering:         "Room is being gathered",
	scheduler.Preempting:        "Containers are being preempted",
	scheduler.GangIncomplete:    "Only part of the gang fits",
	scheduler.LocalityWait:      "Waiting for a node near the data",
	scheduler.Unwelcome:         "The nodes with room were ruled out",
	scheduler.Deadlock:          "Deadlock: only masters hold room",
}

func (s *Site) overview(r *request) (page, error) {
	now, sharesErr := s.sharesOf(r.manager)
	apps, appsErr := s.apps.get(r.manager, r.manager.Glances)
	nodes, nodesErr := s.nodes.get(r.manager, r.manager.NodeReports)
	if err := cmp.Or(sharesErr, appsErr, nodesErr); err != nil {
		return nil, err
	}
	newGauge := func(name string, kind int, past series, format func(int64) string) gauge {
		g := gauge{Name: name, Used: format(now.Used[kind]), Capacity: format(now.Capacity[kind]), Share: now.of(kind)}
		if g.Chart = newChart(past, g.Share, len(past), 240); now.Pending[kind] > 0 {
			g.Wanted = format(now.Pending[kind])
		}
		return g
	}
	use := s.use.get()
	o := overview{
		Memory:     newGauge("Memory", resource.Memory, use.memory, memory),
		Cores:      newGauge("Vcores", resource.VCores, use.cores, func(n int64) string { return count(n) }),
		Containers: now.Containers, Pending: now.PendingContainers, Nodes: len(nodes),
	}
	o.countApps(r, apps)
	o.countNodes(nodes)
	return show("overview", frame{Title: "Overview", Section: "overview"}, o)
}

func (o *overview) countApps(r *request, apps []core.Glance) {
	type key struct {
		queue string
		kind  scheduler.ReasonKind
	}
	waits := map[key]*wait{}
	var largest []*core.Glance
	for i := range apps {
		a := &apps[i]
		switch {
		case a.State < protocol.AppRunning:
			o.Waiting++
		case a.State == protocol.AppRunning:
			o.Running++
			largest = keepFirst(largest, a, func(a, b *core.Glance) bool { return a.MemoryMB > b.MemoryMB })
		}
		if a.Waits == scheduler.NotWaiting {
			continue
		}
		if a.State == protocol.AppRunning {
			o.Starved++
		}
		k := key{a.Queue, a.Waits}
		if waits[k] == nil {
			waits[k] = &wait{Queue: a.Queue, Cause: causes[a.Waits], Oldest: a.ID, Since: a.Submitted}
		}
		waits[k].Count++
	}
	o.Waits = slices.SortedFunc(maps.Values(waits), func(a, b *wait) int { return cmp.Or(b.Count-a.Count, a.Oldest.Compare(b.Oldest)) })
	o.Waits, o.MoreWaits = cut(o.Waits, overviewRows)
	for _, a := range largest {
		o.Largest = append(o.Largest, r.appRow(*a))
	}
}

func (o *overview) countNodes(nodes []protocol.NodeReport) {
	var worst []*protocol.NodeReport
	for i := range nodes {
		n := &nodes[i]
		if !n.State.Gone() {
			o.MeasuredMB += int64(n.Usage.Containers.MemoryMB)
		}
		if n.State == protocol.NodeRunning {
			o.Working++
			continue
		}
		o.Troubled++
		worst = keepFirst(worst, n, func(a, b *protocol.NodeReport) bool { return urgency[a.State] > urgency[b.State] })
	}
	for _, n := range worst {
		o.Trouble = append(o.Trouble, nodeRow{n})
	}
}

// keepFirst adds to a short ordered list, so that a long one need not be sorted.
func keepFirst[T any](list []T, v T, before func(a, b T) bool) []T {
	i := len(list)
	for i > 0 && before(v, list[i-1]) {
		i--
	}
	list, _ = cut(slices.Insert(list, i, v), overviewRows)
	return list
}

// cut returns the start of a list, and how many it leaves out.
func cut[T any](list []T, most int) ([]T, int) {
	return list[:min(len(list), most)], max(len(list)-most, 0)
}
