package ledger

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/manager/store"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

var start = time.UnixMilli(1_700_000_000_000)

func open(t *testing.T, dir string, keep int) *Ledger {
	t.Helper()
	l, err := Open(dir, wire.Codec{}, keep, slog.New(slog.DiscardHandler))
	must(t, err)
	return l
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func record(seq int32) core.Record {
	app, node := id.App{Cluster: start.UnixMilli(), Seq: seq}, id.Node{Host: "a", Port: 1}
	attempt := id.Attempt{App: app, Seq: 2}
	return core.Record{
		Submission: protocol.Submission{
			ID: app, Name: "caf\xe9", Type: "T", Queue: "root.q", Priority: new(int32(3)), MaxAttempts: 2,
			Master:     protocol.Launch{Command: []string{"true"}},
			MasterAsks: []resource.Request{{Size: resource.Of(1024, 1), Place: resource.Anywhere, Count: 1}},
		},
		User:      scheduler.User{Name: "al\xefce", Groups: []string{"staff"}},
		Submitted: start, Launched: start.Add(time.Second), Expires: start.Add(time.Hour),
		Attempts: []protocol.AttemptReport{{
			ID: attempt, State: protocol.AttemptRunning, Started: start, Master: id.NewContainer(attempt, 1, 1), Node: node, HTTPPort: 2,
		}},
		Failures: []time.Time{start},
		Usage:    core.Usage{Millis: resource.Of(1<<50, 1<<40), Counted: start.Add(time.Minute), Preempted: resource.Of(1, 1), PreemptedTasks: 1},
		Nodes:    []id.Node{node},
	}
}

func TestEverythingSavedIsLoaded(t *testing.T) {
	dir := t.TempDir()
	want := core.Stored{
		Apps:   []core.Record{record(1), record(256)},
		Nodes:  []core.NodeRecord{{ID: id.Node{Host: "a", Port: 1}, State: protocol.NodeLost}},
		Labels: core.Labels{Partitions: []scheduler.Partition{{Name: "ssd"}}, Nodes: map[id.Node]string{{Host: "a"}: "ssd"}},
	}
	gone := core.NodeRecord{ID: id.Node{Host: "b", Port: 1}}
	l := open(t, dir, 10)
	first, err := l.BeginReign(start)
	must(t, err)
	keys, err := l.Keys()
	must(t, err)
	must(t, l.Save([]core.Save{
		core.SaveApp{Record: want.Apps[1]}, core.SaveApp{Record: want.Apps[0]}, core.SaveLabels{Labels: want.Labels},
		core.SaveNode{Record: want.Nodes[0]}, core.SaveNode{Record: gone}, core.SaveNode{Record: gone, Delete: true},
	}))
	must(t, l.Close())

	l = open(t, dir, 10)
	defer l.Close()
	got, err := l.Load(start)
	must(t, err)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	// Even if the clock has gone back, ids must not repeat.
	if second, err := l.BeginReign(start.Add(-time.Hour)); err != nil || first.Epoch != 0 || second != (core.Reign{Epoch: 1, Cluster: first.Cluster + 1}) {
		t.Errorf("reigns %+v and %+v, %v", first, second, err)
	}
	same, err := l.Keys()
	must(t, err)
	if !cmp.Equal(same.Master.Current(), keys.Master.Current()) || cmp.Equal(same.Master.Current(), same.Node.Current()) {
		t.Error("the keys have changed, or are shared between kinds of token")
	}
}

func TestTheHistoryKeepsTheLastToFinish(t *testing.T) {
	l := open(t, t.TempDir(), 3)
	defer l.Close()
	for i, seq := range []int32{2, 3, 4, 5, 1} {
		r := record(seq)
		must(t, l.Save([]core.Save{core.SaveApp{Record: r}}))
		r.Verdict = core.Verdict{State: protocol.AppKilled, Finished: start.Add(time.Duration(i) * time.Second)}
		must(t, l.Save([]core.Save{core.SaveApp{Record: r, Retire: true}}))
	}
	if diff := cmp.Diff([]int32{1, 5, 4}, listed(t, l, Filter{}, Place{})); diff != "" {
		t.Error(diff)
	}
	for seq, want := range map[int32]bool{1: true, 3: false} {
		if _, found, err := l.Find(record(seq).Submission.ID); found != want || err != nil {
			t.Errorf("application %d: found %v, %v", seq, found, err)
		}
	}
	if stored, err := l.Load(start); len(stored.Apps) != 0 || err != nil {
		t.Errorf("%d retired applications would be recovered, %v", len(stored.Apps), err)
	}
}

func TestADamagedRecordFailsOnlyItsApplication(t *testing.T) {
	l := open(t, t.TempDir(), 10)
	defer l.Close()
	key := appKey(record(1).Submission.ID)
	must(t, l.store.Commit([]store.Write{{Table: appTable, Key: key, Value: []byte("\xff\xff")}}))
	must(t, l.Save([]core.Save{core.SaveApp{Record: record(2)}}))

	stored, err := l.Load(start)
	must(t, err)
	if r := stored.Apps[0].Report(); r.ID.Seq != 1 || r.State != protocol.AppFailed || !strings.Contains(r.Diagnostics, "stored record") {
		t.Errorf("the damaged one came back as %+v", r)
	}
	if diff := cmp.Diff(record(2), stored.Apps[1]); diff != "" {
		t.Error(diff)
	}
	if kept, err := l.store.Get(damagedTable, key); string(kept) != "\xff\xff" {
		t.Errorf("set aside: %q, %v", kept, err)
	}
}
