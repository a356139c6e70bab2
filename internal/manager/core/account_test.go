package core

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

func measured(g protocol.Grant, status exit.Status, peakMB int64) protocol.ContainerStatus {
	s := ended(g, status)
	s.Used = protocol.Consumption{PeakMemoryBytes: peakMB << 20, CPU: time.Second}
	return s
}

func TestWhatAContainerUsedReachesItsMasterAndTheAccount(t *testing.T) {
	r, master, worker := spread(t)
	unused := r.allocate(master, protocol.Allocate{Asks: want(1, 1024)}).Granted[0].Grant
	r.allocate(master, protocol.Allocate{Release: []id.Container{unused.ID}})
	r.pass(3 * time.Second)
	sofar := live(worker)
	sofar.Used.CPU = time.Millisecond
	r.beat(worker.Node, sofar)
	if account, _ := r.Account(master.ID.App()); len(account.Running) != 2 || account.Running[1].ContainerStatus != sofar {
		t.Errorf("these run: %+v", account.Running)
	}
	end := measured(worker, exit.ExceededMemory, 1024)
	r.beat(worker.Node, end, ended(unused, exit.Aborted))
	if heard := r.allocate(master, protocol.Allocate{}).Ended[0]; heard != end {
		t.Errorf("the master heard %+v", heard)
	}
	r.must(r.Kill(alice, master.ID.App(), ""))
	r.beat(master.Node, measured(master, exit.KilledByManager, 20))

	account := r.history[master.ID.App()].Account
	wantEqual(r, []protocol.Totals{account.Masters, account.Tasks},
		protocol.Totals{Containers: 1, Measured: 1, PeakMemoryBytes: 20 << 20, PeakAskedMB: 1024, CPUMillis: 1000, VCoreMillis: 3000},
		protocol.Totals{Containers: 1, Failed: 1, Measured: 1, PeakMemoryBytes: 1 << 30, PeakAskedMB: 1024, CPUMillis: 1000, VCoreMillis: 3000})
	if k := account.Listed[0]; len(account.Listed) != 2 || k.ContainerStatus != end || k.Node != worker.Node || k.Held() != 3*time.Second || account.Partial {
		t.Errorf("the account is %+v", account)
	}
}

func TestAnAccountOfManyContainersIsBounded(t *testing.T) {
	const total, batch, largest, firstFailure = 50_000, 500, 77, 300
	r := newRig(t)
	node := r.join("a", 1024*(batch+1))
	master := r.run()
	var ids []id.Container
	for len(ids) < total {
		var ends []protocol.ContainerStatus
		for _, p := range r.allocate(master, protocol.Allocate{Asks: want(batch, 1024)}).Granted {
			end := measured(p.Grant, exit.Success, 1)
			switch i := len(ids); {
			case i == largest:
				end.Used.PeakMemoryBytes = 900 << 20
			case i >= firstFailure && i%100 == 0:
				end.Exit, end.Diagnostics = 1, strings.Repeat("x", 8<<10)
			}
			ids, ends = append(ids, p.ID), append(ends, end)
		}
		r.beat(node, ends...)
	}
	record, _ := r.Record(master.ID.App())
	account, textBytes := record.Account, 0
	for _, k := range account.Listed {
		textBytes += len(k.Diagnostics)
	}
	if account.Tasks.Containers != total || account.Tasks.CPUMillis != total*1000 || len(account.Listed) > maxListed || textBytes > listedFailures*maxListedDiagnosticsBytes {
		t.Errorf("%+v, with %d listed and %d bytes of text", account.Tasks, len(account.Listed), textBytes)
	}
	for _, i := range []int{largest, firstFailure, total - 1} {
		if !slices.ContainsFunc(account.Listed, func(k protocol.ContainerReport) bool { return k.ID == ids[i] }) {
			t.Errorf("container %d is not listed", i)
		}
	}
}

func TestARestartCountsNoContainerTwice(t *testing.T) {
	r, master, stored := spread(t)
	unheard := r.worker(master)
	r.beat(stored.Node, measured(stored, exit.Success, 1))
	r.pass(checkpointInterval)
	r.restart()
	for range 2 {
		r.join("b", 4096, held(measured(stored, exit.Success, 1)), held(measured(unheard, exit.Success, 2)))
	}
	if record, _ := r.Record(master.ID.App()); record.Account.Tasks.Containers != 2 || record.Account.Tasks.PeakMemoryBytes != 2<<20 || !record.Account.Partial {
		t.Errorf("the account is %+v", record.Account)
	}
}

func TestAUsersUnfinishedApplicationsAreLimited(t *testing.T) {
	r := newRig(t, func(c *Config, _ *scheduler.Config) { c.MaxUserApps = 2 })
	first, second := r.submit(), r.submission()
	r.must(r.Submit(alice, second))
	r.must(r.Submit(alice, second)) // a repeat is not one more
	r.wantRefusal(r.Submit(alice, r.submission()), protocol.ErrInvalid, "max-applications-per-user")
	r.must(r.Submit(bob, r.submission()))
	r.must(r.Kill(alice, first, ""))
	r.settle()
	r.submit()
	r.restart()
	r.wantRefusal(r.Submit(alice, r.submission()), protocol.ErrInvalid, "has 2 unfinished")
}

func TestLongACLsAndEndlessGroupsAreRefused(t *testing.T) {
	r := newRig(t)
	r.wantRefusal(r.Submit(alice, r.submission(func(s *protocol.Submission) { s.Master.ACLs.View = strings.Repeat("u,", maxACLBytes) })), protocol.ErrInvalid, "view ACL")
	r.wantRefusal(r.Submit(scheduler.User{Name: "u", Groups: make([]string, maxGroups+1)}, r.submission()), protocol.ErrInvalid, "groups")
	r.wantRefusal(r.Submit(scheduler.User{Name: "u", Groups: []string{strings.Repeat("g", 256)}}, r.submission()), protocol.ErrInvalid, "groups")
}
