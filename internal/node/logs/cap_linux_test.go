package logs

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// numbered is text in which no two places look alike.
var numbered = func() string {
	var text []byte
	for i := 0; len(text) < 12*minCapBytes; i++ {
		text = append(strconv.AppendInt(text, int64(i), 10), '\n')
	}
	return string(text)
}()

// wantEnds checks that got is written, but for gaps of the sizes that their notices give.
func wantEnds(t *testing.T, got, written string) (gaps int) {
	t.Helper()
	for ; ; gaps++ {
		head, rest, cut := strings.Cut(got, "\n[bobbin: ")
		if !cut {
			if got != written || got == "" {
				t.Fatalf("the tail has %d bytes, and is not the %d that were left", len(got), len(written))
			}
			return gaps
		}
		dropped, _ := strconv.Atoi(rest[:strings.IndexByte(rest, ' ')])
		if !strings.HasPrefix(written, head) || gaps == 0 && len(head) < minHeadBytes {
			t.Fatalf("the %d bytes before gap %d are wrong", len(head), gaps)
		}
		got, written = got[len(head)+len(protocol.GapNotice(int64(dropped))):], written[len(head)+dropped:]
	}
}

func cannotPunch(*os.File, int64, int64) error { return errors.ErrUnsupported }

func TestCapKeepsHeadsAndTails(t *testing.T) {
	for seed := range uint64(8) {
		s, n := newStore(t, nil)
		if seed%2 == 1 {
			s.punch = cannotPunch
		}
		random, c := rand.New(rand.NewPCG(seed, 0)), n.begin(t, s, Container{ID: nth(0)})
		write(t, s.path(c, "sub/quiet"), "all of it")
		// Spark's shell opens its logs without O_APPEND.
		var files []*os.File
		for i, flag := range []int{os.O_APPEND, 0, os.O_APPEND} {
			f, err := os.OpenFile(s.path(c, strconv.Itoa(i)), os.O_WRONLY|os.O_CREATE|flag, 0o600)
			nodetest.Must(t, err)
			defer f.Close()
			files = append(files, f)
		}
		sizes := make([]int, len(files))
		for round := range 20 {
			i, more := random.IntN(min(1+round/4, len(files))), random.IntN(minCapBytes/2)
			_, err := files[i].WriteString(numbered[sizes[i]:][:more])
			nodetest.Must(t, err)
			sizes[i] += more
			if s.tick(c); s.diskBytesOf(c) > minCapBytes+16*blockBytes {
				t.Fatalf("seed %d, round %d: the logs take %d bytes", seed, round, s.diskBytesOf(c))
			}
		}
		n.end(s, c)
		gaps := 0
		for i, size := range sizes {
			if size > 0 {
				gaps += wantEnds(t, s.text(t, c, strconv.Itoa(i)), numbered[:size])
			}
		}
		if gaps == 0 || s.text(t, c, "sub/quiet") != "all of it" || len(s.tracked) > 0 {
			t.Errorf("seed %d: %d gaps, and %d containers still tracked", seed, gaps, len(s.tracked))
		}
	}
}

func TestCapIsSafeForAFollower(t *testing.T) {
	s, n := newStore(t, func(s *Settings) { s.Interval = 10 * time.Millisecond })
	s.Keep(t.Context())
	t.Cleanup(s.Close)
	c := n.begin(t, s, Container{ID: nth(0)})
	write(t, s.path(c, "stdout"), numbered[:minHeadBytes])
	go func() {
		for rest := numbered[minHeadBytes:]; rest != ""; rest = rest[min(len(rest), 50_000):] {
			add(t, s.path(c, "stdout"), rest[:min(len(rest), 50_000)])
		}
		n.end(s, c)
	}()
	wantEnds(t, follow(t, s, c, 0, false), numbered)
}

func follow(t *testing.T, s *Store, c id.Container, offset int64, attached bool) string {
	var text strings.Builder
	for {
		answer, err := s.Read(t.Context(), Query{Container: c, Cursors: []protocol.LogCursor{{Name: "stdout", Offset: offset}}, Wait: time.Minute, Attached: attached})
		nodetest.Must(t, err)
		chunk := answer.Chunks[0]
		if chunk.Offset > offset {
			text.WriteString(protocol.GapNotice(chunk.Offset - offset))
		}
		text.Write(chunk.Data)
		if offset = chunk.End(); answer.Complete {
			return text.String()
		}
	}
}

func TestCapSparesWhatAnAttachedReaderHasNotTaken(t *testing.T) {
	for _, punch := range []punchFunc{punchHole, cannotPunch} {
		s, n := newStore(t, func(s *Settings) { s.BudgetBytes, s.Retain = 1, 0 })
		s.punch = punch
		c := n.begin(t, s, Container{ID: nth(0), Paced: true})
		write(t, s.path(c, "stdout"), numbered)
		if s.tick(c); n.paces.Load() == 0 {
			t.Error("a container that ran away from its reader was not held back")
		}
		const taken = 3 * minCapBytes
		s.hear(Query{Container: c, Cursors: []protocol.LogCursor{{Name: "stdout", Offset: taken}}})
		s.tick(c)

		s = reopen(t, s.config, map[id.App]string{testApp: "ada"}, Container{ID: c})
		s.punch = punch
		n.end(s, c)
		s.EndApp(testApp)
		s.retain(time.Now())
		if follow(t, s, c, taken, true) != numbered[taken:] {
			t.Fatal("the reader lost something")
		}
		if s.tick(c); len(s.tracked) > 0 || wantEnds(t, s.text(t, c, "stdout"), numbered) != 1 {
			t.Error("the log was not cut once it had been read")
		}
		if s.retain(time.Now().Add(2 * readerLull)); s.holds(c) {
			t.Error("the log was kept once it had been read")
		}
	}
}

func TestCapGivesUpOnAReaderThatIsGone(t *testing.T) {
	for _, c := range []struct {
		silence     time.Duration
		budgetBytes int64
		gaps        int
	}{{23 * time.Hour, 1 << 30, 0}, {25 * time.Hour, 1 << 30, 1}, {readerLull / 2, 1, 0}, {2 * readerLull, 1, 1}} {
		s, n := newStore(t, func(s *Settings) { s.BudgetBytes = c.budgetBytes })
		container := n.begin(t, s, Container{ID: nth(0), Paced: true})
		write(t, s.path(container, "stdout"), numbered)
		s.tick(container)
		s.retain(s.apps[testApp].heard.Add(c.silence))
		if s.tick(container); wantEnds(t, s.text(t, container, "stdout"), numbered) != c.gaps || int(n.paces.Load()) != 2-c.gaps {
			t.Errorf("%+v: it was held back %d times", c, n.paces.Load())
		}
	}
}

func TestCapThinsOutEndlessFiles(t *testing.T) {
	s, n := newStore(t, nil)
	c := n.begin(t, s, Container{ID: nth(0)})
	write(t, s.path(c, "stdout"), "kept")
	const files, allowed = 500, minCapBytes / minShareBytes
	for i := range files {
		name := s.path(c, fmt.Sprintf("log.%03d", i))
		write(t, name, "x")
		nodetest.Must(t, os.Chtimes(name, time.Time{}, time.Unix(int64(i+1), 0)))
	}
	n.end(s, c)
	logs := s.describe(c)
	if last := len(logs.Files) - 1; last+1 != allowed || logs.LostFiles != files+1-allowed || logs.Files[0].Name != "log.000" || logs.Files[last-1].Name != "log.499" {
		t.Errorf("%d files are left, and %d are said to be lost", len(logs.Files), logs.LostFiles)
	}
}

func TestCapIsNotEscaped(t *testing.T) {
	s, n := newStore(t, nil)
	c, elsewhere := n.begin(t, s, Container{ID: nth(0)}), t.TempDir()+"/data"
	for _, path := range []string{s.path(c, "shut/log"), s.path(c, strings.Repeat("d/", 2*maxDepth)+"log"), s.path(c, journalName), elsewhere} {
		write(t, path, numbered)
	}
	nodetest.Must(t, errors.Join(
		os.Link(elsewhere, s.path(c, "hard")), os.Symlink(elsewhere, s.path(c, "soft")),
		os.Chmod(s.path(c, "shut/log"), 0), os.Chmod(s.path(c, "shut"), 0), os.Chmod(s.path(c, ""), 0),
	))
	if n.end(s, c); s.diskBytesOf(c) > 2*minCapBytes || nodetest.Read(t, elsewhere) != numbered {
		t.Errorf("the logs take %d bytes, or a file elsewhere was cut", s.diskBytesOf(c))
	}

	master := n.begin(t, s, Container{ID: nth(1), Master: true})
	write(t, s.path(master, journalName), numbered)
	if n.end(s, master); s.text(t, master, journalName) != numbered {
		t.Error("a master's journal was cut")
	}
}

func TestCapsMarkGoesWithItsFile(t *testing.T) {
	s, n := newStore(t, nil)
	n.run(t, s, nth(0), numbered)
	raw := nodetest.Read(t, s.path(nth(0), "stdout"))
	nodetest.Must(t, os.Rename(s.path(nth(0), "stdout"), s.path(nth(0), "stdout.1")))
	wantEnds(t, s.text(t, nth(0), "stdout.1"), numbered)

	if write(t, s.path(nth(1), "stdout"), raw); s.text(t, nth(1), "stdout") != raw {
		t.Error("a container that printed another's mark has a gap")
	}
	for mark, want := range map[string]string{"format 2:": "format 2", "format ?:": "damaged"} {
		c, changed := n.begin(t, s, Container{ID: nth(0)}), strings.Replace(raw, "format 1:", mark, 1)
		write(t, s.path(c, "stdout.1"), changed)
		n.end(s, c)
		if err := s.copyLog(nil, c, "stdout.1", 0); err == nil || !strings.Contains(err.Error(), want) || nodetest.Read(t, s.path(c, "stdout.1")) != changed {
			t.Errorf("with %q: %v", mark, err)
		}
	}
}

// BenchmarkShortContainer is the store's part of a container's cost.
func BenchmarkShortContainer(b *testing.B) {
	s, n := newStore(b, nil)
	n.run(b, s, nth(0), "hello\n")
	for b.Loop() {
		s.Begin(Container{ID: nth(0)})
		s.End(nth(0))
	}
}
