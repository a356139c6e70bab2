package pages

import (
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

const maxQueueRows = 200

type queueTree struct {
	Policy     scheduler.Policy
	Label      string
	Labels     []string
	Top        queueRow
	Rows       []queueRow
	Users      []scheduler.UserInfo
	Omitted    int
	ChartSince string
}

type queueRow struct {
	*scheduler.QueueInfo
	Usage  scheduler.QueueUsage
	Indent []struct{}
	// Of the partition's memory. Within is what it uses of its guarantee.
	Use, Within, Promised, Most length
	Chart                       chart
}

func (s *Site) queues(r *request) (page, error) {
	now, err := s.sharesOf(r.manager)
	if err != nil {
		return nil, err
	}
	top := &now.Root
	// YARN's own links name a queue in this way.
	if path, _, _ := strings.Cut(r.param("openQueues"), "#"); r.param("queue") != "" || path != "" {
		found := findQueue(top, r.param("queue")+strings.TrimPrefix(path, "Queue: "))
		if found == nil && path == "" {
			return nil, notFound("there is no queue " + r.param("queue"))
		} else if found != nil {
			top = found
		}
	}
	t, use := queueTree{Policy: now.Policy, Label: r.param("label")}, s.use.get()
	for _, u := range now.Root.ByLabel {
		t.Labels = append(t.Labels, u.Label)
	}
	whole := usageOf(&now.Root, t.Label).Max[resource.Memory]
	var add func(q *scheduler.QueueInfo, depth int)
	add = func(q *scheduler.QueueInfo, depth int) {
		if len(t.Rows) < maxQueueRows {
			u := usageOf(q, t.Label)
			row := queueRow{
				QueueInfo: q, Usage: u, Indent: make([]struct{}, depth),
				Use: newBar(u.Used[resource.Memory], whole), Promised: newBar(u.Guarantee[resource.Memory], whole), Most: newBar(u.Max[resource.Memory], whole),
			}
			if row.Within = min(row.Use, row.Promised); t.Label == "" {
				row.Chart = newChart(use.queues[q.Path], q.AbsoluteUsedCapacity, len(use.memory), 60)
			}
			t.Rows = append(t.Rows, row)
		} else {
			t.Omitted++
		}
		for i := range q.Children {
			add(&q.Children[i], depth+1)
		}
	}
	add(top, 0)
	t.Top = t.Rows[0]
	t.Top.Chart = newChart(use.queues[top.Path], top.AbsoluteUsedCapacity, len(use.memory), 240)
	t.Users, _ = cut(top.Users, maxQueueRows)
	return show("queues", frame{Title: "Queues", Section: "queues"}, t)
}

func findQueue(q *scheduler.QueueInfo, path string) *scheduler.QueueInfo {
	if q.Path == path {
		return q
	}
	for i, child := range q.Children {
		if strings.HasPrefix(path+".", child.Path+".") {
			return findQueue(&q.Children[i], path)
		}
	}
	return nil
}

func usageOf(q *scheduler.QueueInfo, label string) scheduler.QueueUsage {
	if label == "" {
		return q.QueueUsage
	}
	if i := slices.IndexFunc(q.ByLabel, func(u scheduler.QueueUsage) bool { return u.Label == label }); i >= 0 {
		return q.ByLabel[i]
	}
	return scheduler.QueueUsage{}
}
