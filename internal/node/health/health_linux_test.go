package health

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
)

func settings(t *testing.T, pairs ...string) Settings {
	config := conf.New()
	for pair := range slices.Chunk(pairs, 2) {
		config.Set(pair[0], pair[1])
	}
	r := config.Reader()
	s := ReadSettings(r)
	nodetest.Must(t, r.Err())
	return s
}

func TestLimits(t *testing.T) {
	const low, high = diskPrefix + "disk-utilization-watermark-low-per-disk-percentage", diskPrefix + "min-free-space-per-disk-watermark-high-mb"
	for _, c := range []struct {
		keys            []string
		usedMB, freeMB  int64
		full, staysFull bool
	}{
		{nil, 490_000, 10_000, false, false}, // a laptop
		{nil, 499_000, 1000, true, true},
		{nil, 800, 200, false, false},
		{nil, 0, 0, false, false},
		{[]string{percentKey, "90"}, 490_000, 10_000, true, true},
		{[]string{percentKey, "90", low, "70"}, 800, 200, false, true},
		{[]string{percentKey, "60", low, "70"}, 650, 350, true, true},
		{[]string{diskPrefix + "disk-utilization-threshold.enabled", "false"}, 999, 1, false, false},
		{[]string{freeKey, "300"}, 100, 200, true, true},
		{[]string{freeKey, "100", high, "300"}, 100, 200, false, true},
		{[]string{freeKey, "300", diskPrefix + "disk-free-space-threshold.enabled", "false"}, 100, 200, false, false},
	} {
		s, room := settings(t, c.keys...), space{c.usedMB << 20, c.freeMB << 20}
		if full, stays := s.Full.judge(room), s.Recovered.judge(room); (full != "") != c.full || (stays != "") != c.staysFull {
			t.Errorf("%+v: %q, and %q", c, full, stays)
		}
		needed := s.Recovered.shortfall(room)
		fullAfter := func(freed int64) bool {
			return s.Recovered.judge(space{room.usedBytes - freed, room.freeBytes + freed}) != ""
		}
		if fullAfter(needed) || needed > 0 && !fullAfter(needed-1) {
			t.Errorf("%+v is said to need %d bytes", c, needed)
		}
	}
}

func TestCheckFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	err := CheckFolder(dir, Limits{}, time.Minute)
	if left, _ := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("a good folder: %v, leaving %v", err, left)
	}
	if err := CheckFolder(dir, Limits{MinFreeMB: maxMB}, time.Minute); !errors.Is(err, ErrFull) {
		t.Errorf("a full folder: %v", err)
	}
	nodetest.Must(t, os.WriteFile(dir+"/file", nil, 0o600))
	if err := CheckFolder(dir+"/file", Limits{}, time.Minute); fmt.Sprint(err) != dir+"/file has failed: not a directory" {
		t.Errorf("a file: %v", err)
	}
}

// machine has disks that a test fills, breaks and hangs, on a clock of its own.
type machine struct {
	sync.Mutex
	usedPercent map[string]int64
	hang        map[string]chan struct{}
	spare       int64 // what relief frees
	status      Status
	reports     []string
}

func (m *machine) inspect(dir string, limits Limits) error {
	m.Lock()
	used, hang := m.usedPercent[dir], m.hang[dir]
	m.Unlock()
	if hang != nil {
		<-hang
	}
	if used < 0 {
		return fmt.Errorf("%s has failed", dir)
	} else if limits.judge(space{used << 20, (100 - used) << 20}) != "" {
		return fmt.Errorf("%s %w", dir, ErrFull)
	}
	return nil
}

func (m *machine) do(f func()) {
	m.Lock()
	defer m.Unlock()
	f()
}

func TestFoldersAreTakenOutAndPutBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hang := make(chan struct{})
		m := &machine{usedPercent: map[string]int64{"/b": -1}, hang: map[string]chan struct{}{"/c": hang}}
		defer start(Config{
			Settings: settings(t, diskPrefix+"disk-utilization-watermark-low-per-disk-percentage", "80"),
			Local:    []string{"/a", "/b", "/c"}, Logs: []string{"/logs"},
			Changed: func(s Status) { m.do(func() { m.status, m.reports = s, append(m.reports, s.Report) }) },
			Relieve: func(dir string, _ func() bool) { m.do(func() { m.usedPercent[dir] -= m.spare }) },
			Blame:   func(string) string { return "ada" },
		}, m.inspect)()
		want := func(change func(), sick bool, report string, local ...string) {
			t.Helper()
			if change != nil {
				m.do(change)
				time.Sleep(2 * time.Minute)
			}
			synctest.Wait()
			m.do(func() {
				if s := m.status; s.Sick != sick || s.Report != report || !slices.Equal(s.Local, local) {
					t.Errorf("got %+v, want %q", s, report)
				}
			})
		}
		want(nil, false, "2/3 local-dirs are bad; /b has failed; /c does not answer after 5s", "/a")
		want(func() { m.usedPercent["/a"] = 95 }, true, "3/3 local-dirs are bad; /a is full (ada); /b has failed; /c does not answer after 5s")
		want(func() { m.usedPercent["/a"], m.usedPercent["/b"] = 85, 0; close(hang) }, false, "1/3 local-dirs are bad; /a is full (ada)", "/b", "/c")
		want(func() { m.usedPercent["/a"] = 75 }, false, "", "/a", "/b", "/c")
		want(func() { m.usedPercent["/a"] = 85 }, false, "", "/a", "/b", "/c")
		want(func() { m.usedPercent["/logs"], m.spare, m.reports = 95, 50, nil }, false, "", "/a", "/b", "/c")
		m.do(func() {
			if !slices.Equal(m.reports, []string{"1/1 log-dirs are bad; /logs is full", ""}) {
				t.Errorf("a disk that was relieved gave %q", m.reports)
			}
		})
	})
}

func TestARemedyThatHangsStopsNoCheck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, hang := &machine{usedPercent: map[string]int64{"/a": 95}}, make(chan struct{})
		defer start(Config{
			Settings: settings(t), Local: []string{"/a"}, Logs: []string{"/a"},
			Changed: func(s Status) { m.do(func() { m.reports = append(m.reports, s.Report) }) },
			Relieve: func(string, func() bool) { <-hang },
		}, m.inspect)()
		defer close(hang)
		m.do(func() { m.usedPercent["/a"] = 0 })
		time.Sleep(time.Minute)
		m.do(func() {
			if !slices.Equal(m.reports, []string{"1/1 local-dirs are bad; 1/1 log-dirs are bad; /a is full", ""}) {
				t.Errorf("got %q", m.reports)
			}
		})
	})
}

func script(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "check")
	nodetest.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestScripts(t *testing.T) {
	for text, want := range map[string]string{
		"echo fine; echo ' ERROR'; echo ERROR >&2":          "",
		"echo a; printf 'ERROR one\\r\\nb\\nERROR two'":     "ERROR one; ERROR two",
		"echo ERROR but broken; exit 1":                     "",
		"head -c 30000000 /dev/zero; echo; echo ERROR late": "ERROR late",
	} {
		if got, _ := (Script{Command: []string{"sh", script(t, text)}, Timeout: time.Minute}).run(t.Context()); got != want {
			t.Errorf("%s: got %q", text, got)
		}
	}
	if got, _ := (Script{Command: []string{"sh", "-c", "yes ERROR | head -c 1000000"}, Timeout: time.Minute}).run(t.Context()); got == "" || len(got) > 2*maxComplaintBytes {
		t.Errorf("a flood of errors gave %d bytes", len(got))
	}
	dir := t.TempDir()
	if got, _ := (Script{Command: []string{"sh", "-c", "cd " + dir + "; sleep 600 & wait"}, Timeout: 200 * time.Millisecond}).run(t.Context()); !strings.Contains(got, "timed out") {
		t.Errorf("a script that hangs gave %q", got)
	}
	nodetest.Eventually(t, "its children are gone", func() bool { return len(nodetest.Inside(dir)) == 0 })
}

func TestEveryScriptMustPass(t *testing.T) {
	flag, statuses := script(t, "ERROR down"), make(chan Status, 100)
	defer Start(Config{
		Settings: settings(t,
			diskPrefix+"enable", "false", scriptPrefix+"scripts", "network, other", scriptPrefix+"interval-ms", "10", scriptPrefix+"run-before-startup", "true",
			scriptPrefix+"network.path", "cat", scriptPrefix+"network.opts", flag, scriptPrefix+"other.path", "true"),
		Local: []string{t.TempDir()}, Logs: []string{t.TempDir()}, Changed: func(s Status) { statuses <- s }, Log: slog.New(slog.DiscardHandler),
	})()
	for s := range statuses {
		if !s.Sick {
			t.Fatal("the node was healthy before its scripts said so")
		} else if s.Report == "ERROR down" {
			break
		}
	}
	nodetest.Must(t, os.WriteFile(flag, []byte("up"), 0o600))
	if s := <-statuses; s.Sick {
		t.Errorf("got %+v", s)
	}
}
