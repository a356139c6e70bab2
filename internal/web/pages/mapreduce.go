package pages

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/counter"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/job"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/mapreducepb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/remote"
)

// mapReduce is what a job says of itself. The manager knows none of it.
type mapReduce struct {
	MapPercent, ReducePercent int64
	Setbacks                  []job.Setback
	Groups                    []counterGroup
}

// jobKey holds the state, so that a page's last update is never answered from before the end.
type jobKey struct {
	master id.Container
	state  protocol.AppState
}

type counterGroup struct {
	Name   string
	Counts []namedCount
}

type namedCount struct {
	Name  string
	Value int64
}

// mapReduce returns nil for any other application, and for a job that has said nothing that can be read.
func (s *Site) mapReduce(r *request, app protocol.AppReport) *mapReduce {
	master := app.Attempt.Master
	if app.Type != "MAPREDUCE" || master == (id.Container{}) {
		return nil
	}
	j, _ := s.jobs.get(jobKey{master, app.State}, func() (*mapReduce, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), logPatience/2)
		defer cancel()
		journal := s.readLog(ctx, r.user, logRequest{container: master, node: app.Attempt.Node, file: job.JournalName})
		switch {
		case journal.found:
			return parseJournal(journal.data), nil
		case app.Outcome == protocol.Succeeded:
			return s.askHistory(ctx, r.user, app.ID), nil
		}
		return nil, nil
	})
	return j
}

// parseJournal reads what Bobbin's own master keeps among its logs, or the end of that.
func parseJournal(journal []byte) *mapReduce {
	const mostSetbacks = 10
	j := &mapReduce{}
	for line := range bytes.Lines(journal) {
		var e job.Entry
		switch err := json.Unmarshal(line, &e); {
		case err != nil: // the first line may be cut, and the last unfinished
		case e.Version > job.FormatVersion:
			return nil
		case e.Progress != nil:
			j.MapPercent, j.ReducePercent = int64(e.Progress.MapPercent), int64(e.Progress.ReducePercent)
		case e.Setback != nil:
			j.Setbacks = append(j.Setbacks[max(len(j.Setbacks)-mostSetbacks+1, 0):], *e.Setback)
		case e.Result != nil:
			j.Groups = groupsOf(e.Result.Counters)
		}
	}
	return j
}

// askHistory gets the counters of a job that Hadoop's master ran.
func (s *Site) askHistory(ctx context.Context, user string, app id.App) *mapReduce {
	cluster := s.daemon.ClientFor(user)
	defer cluster.Close()
	server := cluster.Dial(conf.HistoryAddress(s.daemon.Config().Reader()), nil)
	defer server.Close()
	answer, _ := remote.Try(ctx, server, rpc.GetCounters, &mapreducepb.GetCountersRequest{JobId: &mapreducepb.JobId{AppId: wire.EncodeApp(app), Id: &app.Seq}})
	values := counter.Values{}
	for _, group := range answer.GetCounters().GetCounterGroups() {
		for _, c := range group.GetValue().GetCounters() {
			values[counter.ID{Group: group.GetValue().GetDisplayName(), Name: c.GetValue().GetDisplayName()}] = c.GetValue().GetValue()
		}
	}
	if len(values) == 0 {
		return nil // a cluster need not have a history server
	}
	return &mapReduce{MapPercent: 100, ReducePercent: 100, Groups: groupsOf(values)}
}

func groupsOf(values counter.Values) (groups []counterGroup) {
	for _, c := range slices.SortedFunc(maps.Keys(values), func(a, b counter.ID) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Name, b.Name))
	}) {
		if len(groups) == 0 || groups[len(groups)-1].Name != c.Group {
			groups = append(groups, counterGroup{Name: c.Group})
		}
		last := &groups[len(groups)-1]
		last.Counts = append(last.Counts, namedCount{c.Name, values[c]})
	}
	return groups
}
