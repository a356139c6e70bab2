package manager

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

var ada = scheduler.User{Name: "ada"}

// enrolled submits an application, and registers its unmanaged master.
func (s *site) enrolled() id.Attempt {
	s.Helper()
	app, _, err := s.NewApp()
	s.must(err)
	s.must(s.submit(s.Context(), ada, protocol.Submission{ID: app, Unmanaged: true}))
	attempt := id.Attempt{App: app, Seq: 1}
	s.must(s.do(func(c *core.Core) error { _, err := c.RegisterMaster(attempt, protocol.Endpoint{}); return err }))
	return attempt
}

// finish returns once the application is in the history.
func (s *site) finish(attempt id.Attempt, farewell protocol.Farewell) {
	s.Helper()
	s.must(s.durably(s.Context(), func(c *core.Core) error { return c.FinishMaster(attempt, farewell) }))
	retired, err := await(s.Context(), s.Manager, s.appBells, attempt.App, 60_000, func(c *core.Core) bool { return !c.Knows(attempt.App) })
	if !retired {
		s.Fatalf("%v was not retired: %v", attempt.App, err)
	}
}

func TestTenMegabytesOfDiagnosticsAreBoundedAndOutliveRestarts(t *testing.T) {
	s := newSite(t)
	s.must(s.start())
	attempt := s.enrolled()
	s.finish(attempt, protocol.Farewell{Outcome: protocol.Failed, Diagnostics: "the cause" + strings.Repeat("\xff", 10<<20) + "last words"})
	for range 2 {
		s.must(s.start())
	}
	r, err := s.App(attempt.App)
	s.must(err)
	if d := r.Diagnostics; r.Outcome != protocol.Failed || len(d) > 64<<10 || len(r.Attempt.Diagnostics) > 16<<10 || !strings.HasPrefix(d, "the cause") || !strings.HasSuffix(d, "last words") {
		t.Errorf("%v, with %d and %d bytes", r.Outcome, len(d), len(r.Attempt.Diagnostics))
	}
}

func TestStateAndFinalStatusChangeTogether(t *testing.T) {
	s := newSite(t)
	s.must(s.start())
	for range 10 {
		attempt := s.enrolled()
		var polling sync.WaitGroup
		polling.Go(func() {
			for retired := false; !retired; {
				live, _ := ask(s.Manager, func(c *core.Core) bool { return c.Knows(attempt.App) })
				r, err := s.App(attempt.App)
				if retired = !live; err != nil || r.State.Ended() != (r.Outcome == protocol.Succeeded) || retired && !r.State.Ended() {
					t.Errorf("%v with %v, %v", r.State, r.Outcome, err)
					return
				}
			}
		})
		s.finish(attempt, protocol.Farewell{Outcome: protocol.Succeeded})
		polling.Wait()
	}
}

func TestEndedContainersAreReportedLongAfter(t *testing.T) {
	s := newSite(t)
	s.must(s.start())
	attempt, node := s.enrolled(), id.Node{Host: "a", Port: 1}
	end := protocol.ContainerStatus{Size: resource.Of(1024, 1), Ended: true, Exit: 3, Diagnostics: "why", Used: protocol.Consumption{PeakMemoryBytes: 5, CPU: time.Second}}
	s.must(s.do(func(c *core.Core) error {
		c.RegisterNode(protocol.Registration{Node: node, Capacity: resource.Of(4096, 4), Native: true}, "/rack")
		answer, err := c.Allocate(attempt, protocol.Allocate{Asks: []resource.Request{{Size: end.Size, Place: resource.Anywhere, Count: 1}}})
		end.ID = answer.Granted[0].ID
		c.Heartbeat(protocol.Heartbeat{Node: node, Containers: []protocol.ContainerStatus{end}})
		return err
	}))
	check := func() {
		t.Helper()
		all, err := s.Containers(attempt)
		s.must(err)
		one, err := s.Container(end.ID)
		if err != nil || len(all) != 1 || all[0] != one || one.ContainerStatus != end || one.Node != node || one.User != "ada" || one.Finished.IsZero() {
			t.Errorf("%+v and %+v, %v", all, one, err)
		}
		if _, err := s.Container(id.NewContainer(attempt, 0, 99)); !errors.Is(err, protocol.ErrUnknownContainer) {
			t.Errorf("one that never was: %v", err)
		}
	}
	check()
	s.finish(attempt, protocol.Farewell{Outcome: protocol.Succeeded})
	s.must(s.start())
	check()
}

func TestPagesCoverEveryApplicationOnce(t *testing.T) {
	s := newSite(t, conf.Property{Key: "yarn.resourcemanager.max-completed-applications", Value: "4"})
	s.must(s.start())
	var want []id.App
	for range 3 {
		want = append(want, s.enrolled().App)
	}
	for range 6 {
		attempt := s.enrolled()
		s.finish(attempt, protocol.Farewell{Outcome: protocol.Succeeded})
		want = slices.Insert(want, 3, attempt.App)
	}
	for limit := range 10 {
		var got []id.App
		for cursor, more := "", true; more; more = cursor != "" {
			page, next, err := s.Page(Filter{Limit: limit}, cursor)
			if cursor = next; err != nil || len(page) == 0 || limit > 0 && len(page) > limit {
				t.Fatalf("a page of %d has %d, %v", limit, len(page), err)
			}
			for _, r := range page {
				got = append(got, r.ID)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("pages of %d hold %v, want %v", limit, got, want)
		}
	}
	if _, _, err := s.Page(Filter{}, "junk"); !errors.Is(err, protocol.ErrInvalid) {
		t.Errorf("a cursor of junk: %v", err)
	}
}

func TestTheHistoryForgetsByAge(t *testing.T) {
	s := newSite(t, conf.Property{Key: "bobbin.resourcemanager.history.retain-seconds", Value: "1ms"})
	s.must(s.start())
	attempt := s.enrolled()
	s.finish(attempt, protocol.Farewell{Outcome: protocol.Succeeded})
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		if _, err := s.App(attempt.App); errors.Is(err, protocol.ErrUnknownApp) {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("it is still kept: %v", err)
		}
	}
}

func TestTheLastGoodHostsStayInForce(t *testing.T) {
	s := newSite(t, conf.Property{Key: includeKey, Value: "included"})
	write := func(text string) { s.must(os.WriteFile(filepath.Join(s.dir, "included"), []byte(text), 0o600)) }
	write("*")
	if err := s.start(); !strings.Contains(fmt.Sprint(err), "included:1") {
		t.Fatalf("with no good list: %v", err)
	}
	for _, text := range []string{"127.0.0.3:1 127.0.0.1", "*"} {
		write(text)
		s.must(s.start())
		for host, want := range map[string]protocol.NodeAction{"127.0.0.3": protocol.Proceed, "localhost": protocol.Proceed, "127.0.0.2": protocol.Shutdown} {
			r := protocol.Registration{Node: id.Node{Host: host, Port: 1}, Capacity: resource.Of(4096, 4), Native: true}
			r.Addresses = s.addressesOf(t.Context(), host, nil)
			if welcome, err := ask(s.Manager, func(c *core.Core) protocol.Welcome { return c.RegisterNode(r, "/rack") }); err != nil || welcome.Action != want {
				t.Errorf("with %q, %s was told %+v, %v", text, host, welcome, err)
			}
		}
	}
}
