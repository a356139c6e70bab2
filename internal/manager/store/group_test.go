package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

const timeout = time.Second

// trio is three members on a network in memory, and on a clock that waits for their disks.
type trio struct {
	*testing.T
	dirs map[string]string

	mu      sync.Mutex
	members map[string]*Store
	cut     map[string]bool
}

func inTrio(t *testing.T, test func(*trio)) {
	synctest.Test(t, func(t *testing.T) {
		g := &trio{T: t, dirs: map[string]string{"a": t.TempDir(), "b": t.TempDir(), "c": t.TempDir()}, members: map[string]*Store{}, cut: map[string]bool{}}
		defer func() {
			for name := range g.dirs {
				g.stop(name)
			}
			time.Sleep(time.Minute) // for Raft's backoffs, which nothing ends
		}()
		test(g)
	})
}

func (g *trio) start(names ...string) {
	for _, name := range names {
		group := Group{Self: name, Peers: []Peer{{"a", "a"}, {"b", "b"}, {"c", "c"}}, Timeout: timeout}
		group.Dial = func(_ context.Context, to string) (net.Conn, error) { return g.dial(name, to) }
		s, err := Join(g.dirs[name], group, slog.New(slog.NewTextHandler(g.Output(), nil)).With("member", name))
		must(g.T, err)
		g.mu.Lock()
		g.members[name] = s
		g.mu.Unlock()
	}
}

func (g *trio) stop(names ...string) {
	for _, name := range names {
		g.mu.Lock()
		s := g.members[name]
		delete(g.members, name)
		g.mu.Unlock()
		if s != nil {
			must(g.T, s.Close())
		}
	}
}

func (g *trio) setCut(name string, cut bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.cut[name] = cut
}

func (g *trio) dial(from, to string) (net.Conn, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.members[to] == nil {
		return nil, errors.New("refused")
	}
	near, nearRelay := net.Pipe()
	far, farRelay := net.Pipe()
	go g.relay(nearRelay, farRelay, from, to)
	go g.relay(farRelay, nearRelay, from, to)
	go g.members[to].Serve(far)
	return near, nil
}

// relay buffers as a socket would, and loses what passes while either end is cut off.
func (g *trio) relay(in, out net.Conn, a, b string) {
	packets := make(chan []byte, 1024)
	defer close(packets)
	go func() {
		defer out.Close()
		for packet := range packets {
			_, _ = out.Write(packet)
		}
	}()
	for buffer := make([]byte, 4096); ; {
		n, err := in.Read(buffer)
		if err != nil {
			return
		}
		g.mu.Lock()
		lost := g.cut[a] || g.cut[b]
		g.mu.Unlock()
		if !lost {
			packets <- slices.Clone(buffer[:n])
		}
	}
}

// lead returns the term of the first of these members to get one, or nil if none does in a long while.
func (g *trio) lead(names ...string) *Term {
	ctx, cancel := context.WithTimeout(g.Context(), 30*timeout)
	defer cancel()
	terms := make(chan *Term, len(names))
	var trying sync.WaitGroup
	for _, name := range names {
		trying.Go(func() {
			if term, err := g.members[name].Lead(ctx); err == nil {
				terms <- term
				cancel()
			}
		})
	}
	trying.Wait()
	close(terms)
	return <-terms
}

func (g *trio) mustLead(names ...string) *Term {
	g.Helper()
	term := g.lead(names...)
	if term == nil {
		g.Fatalf("none of %v leads", names)
	}
	return term
}

// settle gives the members time to catch up, and returns the term of one of them.
func (g *trio) settle(leader string) *Term {
	g.Helper()
	time.Sleep(20 * timeout)
	must(g.T, g.mustLead("a", "b", "c").HandOver(g.Context(), leader))
	return g.mustLead(leader)
}

func set(t *Term, key string) error { return t.Commit([]Write{{table, []byte(key), []byte(key)}}) }

func TestALeaderThatIsCutOffStopsBeforeAnotherBegins(t *testing.T) {
	inTrio(t, func(g *trio) {
		g.start("a", "b", "c")
		old := g.settle("a")
		must(g.T, set(old, "kept"))

		g.setCut("a", true)
		unacknowledged := make(chan error)
		go func() { unacknowledged <- set(old, "dropped") }()
		lease := make(chan time.Time)
		go func() {
			var last time.Time
			for ; old.Hold() == nil; time.Sleep(time.Millisecond) {
				last = time.Now()
			}
			lease <- last
		}()
		cut := time.Now()
		next := g.mustLead("b", "c")
		if last := <-lease; last.Sub(cut) >= timeout || !last.Before(time.Now()) || !next.Failover {
			t.Errorf("the old leader acted for %v, and the next began after %v", last.Sub(cut), time.Since(cut))
		}
		if err := <-unacknowledged; !errors.Is(err, protocol.ErrStandby) {
			t.Errorf("a write with no majority: %v", err)
		}

		// Nor does a write of its old term count when it leads again.
		g.setCut("a", false)
		again := g.settle("a")
		late, err := encodeEntry([]Write{{table, []byte("late"), []byte("late")}}, old.number)
		must(g.T, err)
		must(g.T, again.raft.ApplyLog(late, 0).Error())
		wantContents(g.T, again, map[string]string{"kept": "kept"})
	})
}

func TestAFirstStartWaitsForEveryManager(t *testing.T) {
	inTrio(t, func(g *trio) {
		if g.start("a", "b"); g.lead("a", "b") != nil {
			t.Fatal("two empty managers founded a store, though the third might have had one")
		}
		g.start("c")
		if term := g.mustLead("a", "b", "c"); term.Failover {
			t.Error("the first term counts as a failover")
		}
	})
}

func TestAnEmptiedDiskDoesNotVote(t *testing.T) {
	inTrio(t, func(g *trio) {
		g.start("a", "b", "c")
		term := g.settle("b")
		g.stop("c")
		must(g.T, set(term, "known to a and b"))
		g.setCut("b", true) // so that it cannot hand over
		g.stop("a", "b")
		g.setCut("b", false)

		must(g.T, os.RemoveAll(g.dirs["a"]))
		if g.start("a", "c"); g.lead("a", "c") != nil {
			t.Fatal("a leader was elected that lacks an acknowledged write")
		}
		g.start("b")
		wantContents(g.T, g.settle("a"), map[string]string{"known to a and b": "known to a and b"})
		if members := g.members["a"].Members(); len(members) != 3 {
			t.Errorf("the members are %+v", members)
		}
	})
}

func TestAMemberCatchesUpFromASnapshot(t *testing.T) {
	inTrio(t, func(g *trio) {
		g.start("a", "b", "c")
		term, model := g.settle("a"), map[string]string{}
		g.stop("c")
		for i := range 10 {
			key := fmt.Sprint("k", i)
			model[key] = key
			must(g.T, set(term, key))
		}
		dropLog(g.T, term)
		g.start("c")
		wantContents(g.T, g.settle("c"), model)

		// As if it had crashed between receiving the snapshot and loading it.
		g.stop("c")
		must(g.T, os.Remove(g.dirs["c"]+"/"+tablesFile))
		g.start("c")
		wantContents(g.T, g.settle("c"), model)
	})
}

func TestCopiesOfOneFolderDoNotEachServe(t *testing.T) {
	inTrio(t, func(g *trio) {
		alone := openAlone(g.T, g.dirs["a"])
		must(g.T, set(alone, "k"))
		must(g.T, alone.Close())
		must(g.T, os.CopyFS(g.dirs["b"], os.DirFS(g.dirs["a"])))
		if g.start("a", "b"); g.lead("a", "b") != nil {
			t.Fatal("a copy serves")
		}
		g.stop("b")
		must(g.T, os.RemoveAll(g.dirs["b"]))
		g.start("b", "c")
		wantContents(g.T, g.settle("c"), map[string]string{"k": "k"})
	})
}

func TestARemovalMustLeaveAMajority(t *testing.T) {
	inTrio(t, func(g *trio) {
		g.start("a", "b", "c")
		term := g.settle("a")
		g.stop("c")
		time.Sleep(3 * timeout)
		if err := term.Remove(g.Context(), "b"); err == nil {
			t.Error("the only other manager that answers was removed")
		}
		must(g.T, term.Remove(g.Context(), "c"))
		if err := term.Remove(g.Context(), "b"); err == nil {
			t.Error("one manager of three was left")
		}
		must(g.T, set(term, "k"))
	})
}
