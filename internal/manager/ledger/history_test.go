package ledger

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/manager/store"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// finished returns an application that ended seq seconds after the start.
func finished(seq int32) core.Record {
	r := record(seq)
	s := &r.Submission
	s.Name, s.Type, s.Queue, s.Tags = fmt.Sprint("job", seq%50), fmt.Sprint("Type", seq%3), fmt.Sprintf("root.p%d.q%d", seq%2, seq%5), []string{fmt.Sprint("tag", seq)}
	r.User.Name, r.Submitted = fmt.Sprint("user", seq%7), start.Add(time.Duration(seq-seq%10)*time.Second)
	r.Verdict = core.Verdict{State: protocol.AppFinished + protocol.AppState(seq%3), Outcome: protocol.Outcome(1 + seq%4), Finished: start.Add(time.Duration(seq) * time.Second)}
	return r
}

func retireAll(t testing.TB, l *Ledger, count int32) {
	var saves []core.Save
	for seq := int32(1); seq <= count; seq++ {
		if saves = append(saves, core.SaveApp{Record: finished(seq), Retire: true}); len(saves) == 1000 || seq == count {
			if err := l.Save(saves); err != nil {
				t.Fatal(err)
			}
			saves = nil
		}
	}
}

func listed(t testing.TB, l *Ledger, f Filter, after Place) (seqs []int32) {
	for r, err := range l.List(f, after) {
		if err != nil {
			t.Fatal(err)
		}
		if seqs = append(seqs, r.ID.Seq); len(seqs) == f.Limit {
			break
		}
	}
	return seqs
}

func TestDigestsHideNothingThatAFilterPicks(t *testing.T) {
	const count = 300
	l := open(t, t.TempDir(), count)
	defer l.Close()
	retireAll(t, l, count)
	random, found := rand.New(rand.NewPCG(1, 2)), 0
	some := func(choices ...string) []string {
		if random.IntN(3) > 0 {
			return nil
		}
		return []string{choices[random.IntN(len(choices))], choices[random.IntN(len(choices))]}
	}
	span := func() (s Span) {
		if random.IntN(3) == 0 {
			s.Begin = start.UnixMilli() + 1000*random.Int64N(count)
			s.End = s.Begin + 1000*random.Int64N(count)
		}
		return s
	}
	for range 200 {
		f := Filter{
			Users: some("user1", "user2", "User3"), Queues: some("root", "p1", "q2", "p0.q4", "root.p1.q3", "q"), Types: some("type1", "TYPE2"),
			Tags: some("TAG7", "tag200"), Submitted: span(), Finished: span(),
		}
		switch random.IntN(6) {
		case 0:
			f.Name = "job3"
		case 1:
			f.States, f.Outcomes = []protocol.AppState{protocol.AppRunning, protocol.AppKilled}, []protocol.Outcome{protocol.Failed}
		}
		var after Place
		from := int32(count + 1)
		if random.IntN(2) == 0 {
			from = 1 + random.Int32N(count)
			after = PlaceOf(new(finished(from)).Report())
		}
		var want []int32
		for seq := from - 1; seq > 0; seq-- {
			if f.Picks(new(finished(seq)).Report()) {
				want = append(want, seq)
			}
		}
		if got := listed(t, l, f, after); !slices.Equal(got, want) {
			t.Fatalf("%+v after %d lists %v, want %v", f, from, got, want)
		}
		found += len(want)
	}
	if found < 1000 {
		t.Errorf("the filters picked only %d applications", found)
	}
}

func TestOldApplicationsLeaveNothingBehind(t *testing.T) {
	l := open(t, t.TempDir(), 4)
	defer l.Close()
	retireAll(t, l, 5)
	must(t, l.Save([]core.Save{core.SaveApp{Record: finished(5), Retire: true}})) // a repeat
	if got := listed(t, l, Filter{}, Place{}); !slices.Equal(got, []int32{5, 4, 3, 2}) {
		t.Errorf("by count: %v", got)
	}
	must(t, l.Save([]core.Save{core.ExpireHistory{Before: finished(5).Verdict.Finished}}))
	for _, table := range []store.Table{historyTable, digestTable, indexTable, accountTable} {
		rows := 0
		must(t, l.store.Scan(table, store.Ascending, func(_, _ []byte) bool { rows++; return true }))
		if rows != 1 {
			t.Errorf("%s has %d rows for one application", table, rows)
		}
	}
}

func TestADamagedRecordHidesNoOtherInTheHistory(t *testing.T) {
	l := open(t, t.TempDir(), 10)
	defer l.Close()
	retireAll(t, l, 3)
	damaged := new(finished(2)).Report()
	must(t, l.store.Commit([]store.Write{{Table: historyTable, Key: PlaceOf(damaged).key(), Value: []byte("\xff")}}))
	if _, _, err := l.Find(damaged.ID); err == nil || !slices.Equal(listed(t, l, Filter{}, Place{}), []int32{3, 1}) {
		t.Errorf("found with %v, and listed %v", err, listed(t, l, Filter{}, Place{}))
	}
}

func TestAccountsAndTheRosterAreStored(t *testing.T) {
	l := open(t, t.TempDir(), 10)
	defer l.Close()
	live, retired, node := record(1), finished(2), id.Node{Host: "a", Port: 1}
	for _, r := range []*core.Record{&live, &retired} {
		k := protocol.ContainerReport{
			ContainerStatus: protocol.ContainerStatus{
				ID: r.Attempts[0].Master, Size: resource.Of(5, 1), Ended: true, Exit: -104, Diagnostics: "\xff", Used: protocol.Consumption{PeakMemoryBytes: 1 << 40, CPU: time.Hour},
			},
			Node: node, HTTPPort: 2, User: r.User.Name, Priority: 3, Master: true, Created: start, Finished: start.Add(time.Second),
		}
		r.Account = protocol.Account{Listed: []protocol.ContainerReport{k}, Partial: true}
		r.Account.Masters.Add(k)
	}
	roster := core.Roster{
		Hosts:  core.Hosts{Include: map[string]bool{"a": true}, Exclude: map[string]*time.Duration{"a": nil, "b": new(-time.Second), "c": new(time.Duration(0))}},
		Drains: map[id.Node]core.Term{{Host: "a"}: {Since: start}}, Leaving: map[id.Node]core.Term{node: {Since: start, Deadline: start.Add(time.Hour)}},
	}
	must(t, l.Save([]core.Save{core.SaveApp{Record: live}, core.SaveApp{Record: retired, Retire: true}, core.SaveRoster{Roster: roster}}))
	stored, err := l.Load(start)
	must(t, err)
	account, err := l.Account(retired.Submission.ID, retired.User.Name)
	must(t, err)
	if diff := cmp.Diff(live, stored.Apps[0]) + cmp.Diff(retired.Account, account) + cmp.Diff(roster, stored.Roster); diff != "" {
		t.Error(diff)
	}
}

// BenchmarkHistory sets a history of 100,000 applications beside one of 1,000.
func BenchmarkHistory(b *testing.B) {
	for _, count := range []int32{1000, 100_000} {
		dir := b.TempDir()
		reopen := func() *Ledger {
			l, err := Open(dir, wire.Codec{}, int(count), slog.New(slog.DiscardHandler))
			if err == nil {
				_, err = l.Load(start)
			}
			if err != nil {
				b.Fatal(err)
			}
			return l
		}
		l := reopen()
		retireAll(b, l, count)
		// A start also reads the log, which a snapshot cuts to its last entries. Those
		// must be of the usual size, and not the batches that filled the history.
		for range 300 {
			if err := l.Save([]core.Save{core.SaveApp{Record: finished(count), Retire: true}}); err != nil {
				b.Fatal(err)
			}
		}
		if _, _, err := l.store.TakeSnapshot(b.Context()); err != nil {
			b.Fatal(err)
		}
		b.Run(fmt.Sprint("start/", count), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				l.Close()
				b.StartTimer()
				l = reopen()
			}
		})
		b.Run(fmt.Sprint("find/", count), func(b *testing.B) {
			for b.Loop() {
				if _, found, err := l.Find(id.App{Cluster: start.UnixMilli(), Seq: 1}); !found {
					b.Fatal(err)
				}
			}
		})
		for _, listing := range []struct {
			name   string
			filter Filter
			after  Place
		}{
			{name: "list 1000", filter: Filter{Limit: 1000}},
			{name: "list 100 of one user", filter: Filter{Users: []string{"user1"}, Limit: 100}},
			{name: "list the last page", filter: Filter{Limit: 100}, after: PlaceOf(new(finished(101)).Report())},
			{name: "list the oldest by its tag", filter: Filter{Tags: []string{"tag1"}}},
		} {
			b.Run(fmt.Sprint(listing.name, "/", count), func(b *testing.B) {
				for b.Loop() {
					if got := listed(b, l, listing.filter, listing.after); len(got) != max(listing.filter.Limit, 1) {
						b.Fatalf("listed %d", len(got))
					}
				}
			})
		}
		l.Close()
	}
}
