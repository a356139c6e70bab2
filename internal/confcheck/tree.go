package confcheck

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
	"github.com/bobbin-cluster/bobbin/internal/text"
)

// shares asks the real scheduler how it would divide an idle cluster, with as
// much again under each label that the queues name.
func shares(config scheduler.Config, cluster resource.Vector) (scheduler.QueueInfo, error) {
	s, err := scheduler.New(config)
	if err != nil {
		return scheduler.QueueInfo{}, err
	}
	labels := map[string]bool{}
	for _, q := range config.Root.Children {
		for label := range q.ByLabel {
			labels[label] = true
		}
	}
	var partitions []scheduler.Partition
	for _, label := range slices.Sorted(maps.Keys(labels)) {
		partitions = append(partitions, scheduler.Partition{Name: label, Exclusive: true})
	}
	s.SetPartitions(partitions)
	for i, p := range append(partitions, scheduler.Partition{}) {
		s.SetNode(scheduler.NodeSpec{ID: id.Node{Host: fmt.Sprint("node", i)}, Rack: "/rack", Label: p.Name, Capacity: cluster})
	}
	root, _ := s.Queue("root")
	return root, nil
}

// String returns the report as an operator reads it.
func (r Report) String() string {
	var out strings.Builder
	if len(r.Errors) == 0 {
		r.writeTree(&out)
	}
	for _, w := range r.Warnings {
		fmt.Fprintln(&out, "warning:", text.Line(w.String()))
	}
	for _, line := range r.Errors {
		fmt.Fprintln(&out, "error:", text.Line(line))
	}
	if len(r.Errors) > 0 {
		fmt.Fprintf(&out, "The configuration would not load: %s, %s.\n", count(len(r.Errors), "error"), count(len(r.Warnings), "warning"))
	} else {
		fmt.Fprintf(&out, "The configuration loads, with %s.\n", count(len(r.Warnings), "warning"))
	}
	return out.String()
}

func count(n int, noun string) string {
	switch n {
	case 0:
		return "no " + noun + "s"
	case 1:
		return "1 " + noun
	}
	return fmt.Sprint(n, " ", noun, "s")
}

func (r Report) writeTree(out io.Writer) {
	c := &r.Scheduler
	counted, preemption := "every resource", "off"
	if c.Calculator == scheduler.MemoryCalculator {
		counted = "memory but not vcores"
	}
	if c.Preemption.Enabled {
		preemption = "on"
	}
	fmt.Fprintf(out, "Scheduler:  %v, counting %s, with preemption %s\n", c.Policy, counted, preemption)
	fmt.Fprintf(out, "Containers: from %s to %s\n", c.Types.Format(c.MinAllocation), c.Types.Format(c.MaxAllocation))
	fmt.Fprintf(out, "Shares of:  %s of %s\n\n", count(int(r.Nodes), "node"), c.Types.Format(r.NodeSize))

	var rows strings.Builder
	table := tabwriter.NewWriter(&rows, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "QUEUE\tSHARE\tMEMORY\tMAXIMUM\tORDER\tNOTES")
	r.writeQueue(table, &r.Root, "")
	table.Flush()
	for row := range strings.Lines(rows.String()) {
		fmt.Fprintln(out, strings.TrimRight(row, " \n"))
	}
	fmt.Fprintln(out)
}

func (r Report) writeQueue(table io.Writer, q *scheduler.QueueInfo, indent string) {
	share := r.share(q.QueueUsage)
	fmt.Fprintf(table, "%s%s\t%s\t%d MB\t%s\t%v\t%s\n", indent, text.Line(q.Name),
		r.percent(share), share, r.percent(q.Max[resource.Memory]), q.Order, text.Line(strings.Join(r.notes(q), "; ")))
	for i := range q.Children {
		r.writeQueue(table, &q.Children[i], indent+"  ")
	}
}

// share returns the memory that a queue gets when every queue is busy.
func (r Report) share(u scheduler.QueueUsage) int64 {
	if r.Scheduler.Policy == scheduler.Fair {
		return u.SteadyShare[resource.Memory]
	}
	return u.Guarantee[resource.Memory]
}

func (r Report) percent(memoryMB int64) string {
	total := max(r.Nodes*r.NodeSize[resource.Memory], 1)
	return fmt.Sprintf("%.1f%%", 100*float64(memoryMB)/float64(total))
}

// notes lists the limits that most often surprise.
func (r Report) notes(q *scheduler.QueueInfo) []string {
	var notes []string
	add := func(when bool, format string, args ...any) {
		if when {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	policy, guarantee := r.Scheduler.Policy, q.Guarantee[resource.Memory]
	oneUser := int64(float64(guarantee) * q.UserLimitFactor)
	add(q.Stopped, "stopped")
	add(q.Weight >= 0 && q.Weight != 1, "weight %v", q.Weight)
	add(policy == scheduler.Fair && guarantee > 0 && q.Path != "root", "at least %s", r.percent(guarantee))
	add(policy == scheduler.Capacity && q.Leaf && q.UserLimitFactor >= 0 && oneUser < q.Max[resource.Memory], "one user gets up to %s", r.percent(oneUser))
	add(q.MaxRunning >= 0, "runs %d at once", q.MaxRunning)
	add(r.Scheduler.Preemption.Enabled && !q.Preemptable, "never preempted")
	for _, u := range q.ByLabel {
		add(r.share(u) > 0 && q.Path != "root", "%s of label %s", r.percent(r.share(u)), u.Label)
	}
	return notes
}
