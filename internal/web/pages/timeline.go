package pages

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// timeline is an application's containers against the time.
type timeline struct {
	Rows     []containerRow
	Span     string
	Unlisted int64
	Fullest  *containerRow // the one whose peak is highest, of the tasks if there are any
}

type containerRow struct {
	protocol.ContainerReport
	From, For       length
	AskedMB, PeakMB int64
}

func newContainerRow(c protocol.ContainerReport) containerRow {
	return containerRow{ContainerReport: c, AskedMB: c.Size[resource.Memory], PeakMB: megabytes(c.Used.PeakMemoryBytes)}
}

// Name tells it from the others of its application, by its attempt and its number in that.
func (c containerRow) Name() string {
	kind := "Container"
	if c.Master {
		kind = "Master"
	}
	return fmt.Sprintf("%s %d.%d", kind, c.ID.Attempt.Seq, c.ID.Seq-id.NewContainer(c.ID.Attempt, c.ID.Epoch(), 0).Seq)
}

func (c containerRow) State() string {
	switch {
	case !c.Ended:
		return "Running"
	case c.Exit == exit.Success:
		return "Succeeded"
	case c.Failed():
		return "Failed"
	}
	return "Stopped"
}

func newTimeline(containers []protocol.ContainerReport, unlisted int64) timeline {
	t, now := timeline{Unlisted: max(unlisted, 0)}, time.Now()
	slices.SortFunc(containers, func(a, b protocol.ContainerReport) int { return a.ID.Compare(b.ID) })
	var first, last time.Time
	for _, c := range containers {
		if !c.Created.IsZero() && (first.IsZero() || c.Created.Before(first)) {
			first = c.Created
		}
		if end := cmp.Or(c.Finished, now); end.After(last) {
			last = end
		}
	}
	const thinnest = 0.004
	whole := last.Sub(cmp.Or(first, last))
	t.Span = span(whole)
	for _, c := range containers {
		row, start := newContainerRow(c), cmp.Or(c.Created, first)
		row.From = length(min(share(start.Sub(first), whole), 1-thinnest))
		row.For = length(max(share(cmp.Or(c.Finished, now).Sub(start), whole), thinnest))
		t.Rows = append(t.Rows, row)
		if f := t.Fullest; row.PeakMB > 0 && (f == nil || f.Master && !row.Master || f.Master == row.Master && row.PeakMB > f.PeakMB) {
			t.Fullest = &row
		}
	}
	return t
}
