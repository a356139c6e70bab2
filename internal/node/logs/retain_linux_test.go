package logs

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

func TestRetentionByAgeSurvivesARestart(t *testing.T) {
	s, n := newStore(t, func(s *Settings) { s.Retain = time.Hour })
	ended, running, endedMeanwhile, unrecorded := of(1, 1), of(2, 1), of(3, 1), of(4, 1)
	for _, c := range []id.Container{ended, running, endedMeanwhile} {
		n.run(t, s, c, "text")
	}
	s.EndApp(ended.App())
	s.apps[ended.App()].Ended = time.Now().Add(-59 * time.Minute)
	s.saveAll()
	write(t, s.path(unrecorded, "stdout"), "text")
	nodetest.Must(t, os.Chtimes(filepath.Dir(s.path(unrecorded, "")), time.Time{}, time.Now().Add(-2*time.Hour)))

	s = reopen(t, s.config, map[id.App]string{running.App(): "ada"})
	s.discover()
	if s.retain(time.Now()); !s.holds(ended) || s.holds(unrecorded) {
		t.Error("at the restart, the wrong logs went")
	}
	if s.retain(time.Now().Add(2 * time.Minute)); s.holds(ended) || !s.holds(endedMeanwhile) {
		t.Error("two minutes later, the wrong logs went")
	}
	if s.retain(time.Now().Add(24 * time.Hour)); s.holds(endedMeanwhile) || !s.holds(running) {
		t.Error("a day later, the wrong logs went")
	}
	s = reopen(t, s.config, nil)
	gone, _ := s.List(ended.App(), id.Container{})
	never, _ := s.List(of(5, 1).App(), id.Container{})
	if !gone.Expired || never.Expired || len(s.apps) != 1 {
		t.Errorf("got %+v and %+v, with %d records", gone, never, len(s.apps))
	}
}

func TestBudgetTakesTheLeastMissedFirst(t *testing.T) {
	const sizeBytes = 8 * minCapBytes
	s, n := newStore(t, func(s *Settings) { s.CapBytes = 2 * sizeBytes })
	text := strings.Repeat("x", sizeBytes)
	order := []id.Container{of(3, 1), of(2, 1), of(1, 1), of(1, 2)}
	for _, c := range order {
		n.run(t, s, c, text)
		if c.App() != testApp {
			s.EndApp(c.App())
		}
	}
	live := n.begin(t, s, Container{ID: of(1, 3)})
	write(t, s.path(live, "stdout"), text)
	s.tick(live)
	for gone := range len(order) + 1 {
		s.config.BudgetBytes = int64(len(order)+1-gone)*sizeBytes + sizeBytes/2
		s.retain(time.Now())
		for i, c := range order {
			if s.holds(c) != (i >= gone) {
				t.Fatalf("with room for all but %d, %v is wrong", gone, c)
			}
		}
	}
	if s.tick(live); s.text(t, live, "stdout") != text {
		t.Error("a running container was cut while there was a choice")
	}
	s.config.BudgetBytes = sizeBytes / 2
	s.retain(time.Now())
	if s.tick(live); s.diskBytesOf(live) > sizeBytes/2 {
		t.Error("a running container is over the whole budget")
	}
	if page, _ := s.List(testApp, id.Container{}); page.Started != 3 || len(page.Containers) != 1 {
		t.Errorf("the loss cannot be told from %+v", page)
	}
}

func TestBudgetBoundsManyShortContainers(t *testing.T) {
	const containers, kept = 2000, 100
	s, n := newStore(t, func(s *Settings) { s.BudgetBytes = kept * 2 * blockBytes })
	for i := range int64(containers) {
		if n.run(t, s, nth(i), "x"); i%500 == 499 {
			s.retain(time.Now())
		}
	}
	a := s.apps[testApp]
	if left := s.containersOf(testApp); len(left) != kept || left[0] != nth(containers-kept) || len(s.tracked)+len(a.unread)+len(a.Thinned) > 0 {
		t.Errorf("%d containers have logs, and %d are in memory", len(left), len(s.tracked))
	}
}

func TestRelieveStopsWhenItHasEnough(t *testing.T) {
	s, n := newStore(t, nil)
	running, otherDisk, older, newer := of(1, 0), of(2, 1), of(3, 0), of(4, 0)
	for _, c := range []id.Container{running, otherDisk, older, newer} {
		if n.run(t, s, c, "text"); c != running {
			s.EndApp(c.App())
		}
	}
	if s.Relieve(s.config.Dirs[:1], 1<<20, func() bool { return false }); !s.holds(older) {
		t.Error("logs went although they could not make enough room")
	}
	if s.Relieve(s.config.Dirs[:1], 1<<10, func() bool { return !s.holds(older) }); s.holds(older) || !s.holds(newer) {
		t.Error("the wrong logs went first")
	}
	if s.Relieve(s.config.Dirs[:1], 0, func() bool { return false }); s.holds(newer) || !s.holds(running) || !s.holds(otherDisk) {
		t.Error("the wrong logs went in the end")
	}
}

// The fixture is a node's state and log folder, as format 1 has them.
func openFixture(t *testing.T, change func(record string) string) *Store {
	s, _ := newStore(t, func(s *Settings) { s.Retain = forever })
	nodetest.Must(t, os.CopyFS(s.config.StateDir, os.DirFS("testdata/format1/state")))
	nodetest.Must(t, os.CopyFS(s.config.Dirs[1], os.DirFS("testdata/format1/logs")))
	write(t, s.recordPath(testApp), change(nodetest.Read(t, s.recordPath(testApp))))
	return reopen(t, s.config, nil)
}

func TestFormat1IsRead(t *testing.T) {
	s := openFixture(t, strings.Clone)
	page, err := s.List(testApp, id.Container{})
	if err != nil || page.Started != 2 || page.Containers[0].LostFiles != 3 || page.Containers[0].Files[0].DroppedBytes != 904 || s.User(testApp) != "ada" {
		t.Errorf("got %+v, %v", page, err)
	}
	if want := strings.Repeat("the head, kept.\n", 256) + protocol.GapNotice(904) + "the tail\n"; s.text(t, nth(1), "stdout") != want {
		t.Errorf("got %q", s.text(t, nth(1), "stdout"))
	}
	var p progress
	if err := readState(s.progressPath(testApp), &p); err != nil || p.Parts != 1 || p.Begun[nth(1).String()][0].Offset != 4096 || s.expired.Seq != 9 {
		t.Errorf("got %+v and %v, %v", p, s.expired, err)
	}
}

func TestANewerOrDamagedRecordIsLeftAlone(t *testing.T) {
	for want, change := range map[string]func(string) string{
		"has format 2": func(record string) string { return strings.Replace(record, `"format":1`, `"format":2`, 1) },
		"is damaged":   func(record string) string { return record[:len(record)/2] },
	} {
		s := openFixture(t, change)
		before := nodetest.Read(t, s.recordPath(testApp))
		s.config.Retain, s.config.BudgetBytes = 0, 1
		s.retain(time.Now().Add(time.Hour))
		s.saveAll()
		_, err := s.List(testApp, id.Container{})
		if err == nil || !strings.Contains(err.Error(), want) || !s.holds(nth(1)) || nodetest.Read(t, s.recordPath(testApp)) != before {
			t.Errorf("%s: %v", want, err)
		}
	}
}
