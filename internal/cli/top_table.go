package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/remote"
	"github.com/bobbin-cluster/bobbin/internal/text"
)

// topSample is the cluster at one moment.
type topSample struct {
	at     time.Time
	nodes  *yarnpb.YarnClusterMetrics
	queues []*yarnpb.QueueInfo
	apps   []topApp
}

type topApp struct {
	protocol.AppReport
	usage *yarnpb.ApplicationResourceUsageReport
	age   time.Duration
}

func (c *yarnCall) sample() (s topSample, err error) {
	codec, err := c.cluster.Codec(c.ctx)
	if err != nil {
		return s, err
	}
	metrics, err := remote.Call(c.ctx, c.cluster, rpc.GetClusterMetrics, &yarnpb.GetClusterMetricsRequest{})
	if err != nil {
		return s, err
	}
	names := c.list("queues")
	if len(names) == 0 {
		names = []string{"root"}
	}
	for _, name := range names {
		q, err := c.queue(name, false)
		if err != nil {
			return s, err
		} else if q == nil {
			return s, fmt.Errorf("there is no queue %q: `bobbin queue -list all` lists them", name)
		}
		s.queues = append(s.queues, q)
	}
	resp, err := remote.Call(c.ctx, c.cluster, rpc.GetApplications, &yarnpb.GetApplicationsRequest{
		ApplicationStates: []yarnpb.YarnApplicationState{yarnpb.YarnApplicationState_ACCEPTED, yarnpb.YarnApplicationState_RUNNING},
		Users:             c.list("users"), ApplicationTypes: c.list("types"),
	})
	s.at, s.nodes = time.Now(), metrics.GetClusterMetrics()
	for _, raw := range resp.GetApplications() {
		r := codec.DecodeAppReport(raw)
		holds := func(q *yarnpb.QueueInfo) bool { return strings.HasPrefix(r.Queue+".", q.GetQueuePath()+".") }
		if !c.has("queues") || slices.ContainsFunc(s.queues, holds) {
			s.apps = append(s.apps, topApp{r, raw.GetAppResourceUsage(), max(s.at.Sub(r.Submitted), 0)})
		}
	}
	return s, err
}

type topJSON struct {
	Queues []queueJSON `json:"queues"`
	Apps   []appJSON   `json:"apps"`
}

func (s topSample) json() topJSON {
	return topJSON{wire.Each(s.queues, queueJSONOf), nonNil(wire.Each(s.apps, func(a topApp) appJSON { return appJSONOf(a.AppReport) }))}
}

func (s topSample) summary() []string {
	type stats = yarnpb.QueueStatistics
	sum := func(of func(*stats) int64) (n int64) {
		for _, q := range s.queues {
			n += of(q.GetQueueStatistics())
		}
		return n
	}
	const amounts = "%d available, %d allocated, %d pending, %d reserved"
	n := s.nodes
	return []string{
		fmt.Sprintf("YARN top - %s, %d active users, queue(s): %s", s.at.Format(time.TimeOnly), sum((*stats).GetNumActiveUsers),
			text.Line(strings.Join(wire.Each(s.queues, (*yarnpb.QueueInfo).GetQueuePath), ","))),
		fmt.Sprintf("NodeManager(s): %d total, %d active, %d unhealthy, %d decommissioning, %d decommissioned, %d lost, %d rebooted, %d shutdown",
			n.GetNumNodeManagers(), n.GetNumActiveNms(), n.GetNumUnhealthyNms(), n.GetNumDecommissioningNms(), n.GetNumDecommissionedNms(),
			n.GetNumLostNms(), n.GetNumRebootedNms(), n.GetNumShutdownNms()),
		fmt.Sprintf("Queue(s) Applications: %d running, %d submitted, %d pending, %d completed, %d killed, %d failed",
			sum((*stats).GetNumAppsRunning), sum((*stats).GetNumAppsSubmitted), sum((*stats).GetNumAppsPending),
			sum((*stats).GetNumAppsCompleted), sum((*stats).GetNumAppsKilled), sum((*stats).GetNumAppsFailed)),
		fmt.Sprintf("Queue(s) Mem(GB): "+amounts, sum((*stats).GetAvailableMemoryMb)/1024, sum((*stats).GetAllocatedMemoryMb)/1024,
			sum((*stats).GetPendingMemoryMb)/1024, sum((*stats).GetReservedMemoryMb)/1024),
		fmt.Sprintf("Queue(s) VCores: "+amounts, sum((*stats).GetAvailableVCores), sum((*stats).GetAllocatedVCores),
			sum((*stats).GetPendingVCores), sum((*stats).GetReservedVCores)),
		fmt.Sprintf("Queue(s) Containers: %d allocated, %d pending, %d reserved",
			sum((*stats).GetAllocatedContainers), sum((*stats).GetPendingContainers), sum((*stats).GetReservedContainers)),
	}
}

type topColumn struct {
	key     byte // that sorts by it
	heading string
	width   int // negative to align left
	cell    func(topApp) string
	compare func(a, b topApp) int
}

func column[T cmp.Ordered](key byte, heading string, width int, value func(topApp) T, show func(T) string) topColumn {
	return topColumn{key, heading, width, func(a topApp) string { return show(value(a)) }, func(a, b topApp) int { return cmp.Compare(value(a), value(b)) }}
}

func plain[T any](value T) string { return fmt.Sprint(value) }

// gigabytes has a decimal where Hadoop would call a small container 0G.
func gigabytes(mb int64) string {
	return strings.TrimSuffix(fmt.Sprintf("%.1f", float64(mb)/1024), ".0") + "G"
}

var topColumns = []topColumn{
	{'a', "APPLICATIONID", 31, func(a topApp) string { return a.ID.String() }, func(a, b topApp) int { return a.ID.Compare(b.ID) }},
	column('u', "USER", -10, func(a topApp) string { return a.User }, text.Line),
	column('t', "TYPE", 10, func(a topApp) string { return strings.ToLower(a.Type) }, text.Line),
	column('q', "QUEUE", 10, func(a topApp) string { return a.Queue }, text.Line),
	column('l', "PRIOR", 5, func(a topApp) int32 { return a.Priority }, plain),
	column('c', "#CONT", 7, func(a topApp) int32 { return a.usage.GetNumUsedContainers() }, plain),
	column('r', "#RCONT", 7, func(a topApp) int32 { return a.usage.GetNumReservedContainers() }, plain),
	column('v', "VCORES", 7, func(a topApp) int32 { return a.usage.GetUsedResources().GetVirtualCores() }, plain),
	column('o', "RVCORES", 7, func(a topApp) int32 { return a.usage.GetReservedResources().GetVirtualCores() }, plain),
	column('m', "MEM", 7, func(a topApp) int64 { return a.usage.GetUsedResources().GetMemory() }, gigabytes),
	column('w', "RMEM", 7, func(a topApp) int64 { return a.usage.GetReservedResources().GetMemory() }, gigabytes),
	column('s', "VCORESECS", 10, func(a topApp) int64 { return a.usage.GetVcoreSeconds() }, plain),
	column('y', "MEMSECS", 10, func(a topApp) int64 { return a.usage.GetMemorySeconds() / 1024 }, plain),
	column('p', "%PROGR", 6, func(a topApp) float64 { return percent(a.Progress) }, func(p float64) string { return fmt.Sprintf("%.2f", p) }),
	column('i', "TIME", 10, func(a topApp) int64 { return int64(a.age / time.Minute) }, func(minutes int64) string {
		return fmt.Sprintf("%02d:%02d:%02d", minutes/(24*60), minutes/60%24, minutes%60)
	}),
	column('n', "NAME", 0, func(a topApp) string { return a.Name }, text.Line),
}

// render returns the lines of a screen of this size, unless the view has a size of its own.
func (v *topView) render(s topSample, rows, cols int) []string {
	lines := append(s.summary(), "")
	if v.choosing {
		lines = append(lines, "Keys: s sorts, r reverses the order, q quits. Press a column's letter to sort by it:")
		for some := range slices.Chunk(topColumns, 4) {
			lines = append(lines, strings.Join(wire.Each(some, func(c topColumn) string { return fmt.Sprintf("  %c %-14s", c.key, c.heading) }), ""))
		}
	} else {
		lines = append(lines, v.table(s.apps)...)
	}
	lines = lines[:min(len(lines), cmp.Or(v.rows, rows))]
	for i, line := range lines {
		runes := []rune(line)
		lines[i] = string(runes[:min(len(runes), cmp.Or(v.cols, cols))])
	}
	return lines
}

func (v *topView) table(apps []topApp) []string {
	by := topColumns[slices.IndexFunc(topColumns, func(c topColumn) bool { return c.key == v.sortBy })]
	slices.SortFunc(apps, func(a, b topApp) int { return cmp.Or(by.compare(b, a), a.ID.Compare(b.ID)) })
	if v.ascending {
		slices.Reverse(apps)
	}
	lines := make([]string, len(apps)+1)
	for _, c := range topColumns {
		const widest = 32 // so that one long name does not push every row off the screen
		cells, width := append([]string{c.heading}, wire.Each(apps, c.cell)...), c.width
		for _, cell := range cells {
			if n := min(len([]rune(cell)), widest); c.width > 0 {
				width = max(width, n)
			} else if c.width < 0 {
				width = min(width, -n)
			}
		}
		for i, cell := range cells {
			lines[i] += fmt.Sprintf("%*s ", width, cell)
		}
	}
	return wire.Each(lines, func(line string) string { return strings.TrimSuffix(line, " ") })
}
