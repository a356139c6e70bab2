package core

import (
	"cmp"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

const (
	// An account lists every container up to maxListed. Past that it keeps the
	// masters, the first to fail, the largest and the latest.
	maxListed                 = 256
	listedFailures            = 32
	listedLargest             = 32
	listedLatest              = 64
	maxListedDiagnosticsBytes = 1 << 10

	// checkpointInterval bounds how much of an account a crash can lose.
	checkpointInterval = time.Minute
)

// enter puts an ended container in its application's account.
func (a *app) enter(r protocol.ContainerReport) {
	account := &a.Account
	r.User, r.Finished = a.User.Name, a.core.now
	if r.Master {
		account.Masters.Add(r)
	} else {
		account.Tasks.Add(r)
	}
	if r.Failed() && account.Masters.Failed+account.Tasks.Failed <= listedFailures {
		r.Diagnostics = protocol.Clip(r.Diagnostics, maxListedDiagnosticsBytes)
	} else {
		r.Diagnostics = ""
	}
	if account.Listed = append(account.Listed, r); len(account.Listed) > maxListed {
		account.Listed = notable(account.Listed)
	}
	if !a.checkpoint.armed() {
		a.core.after(&a.checkpoint, checkpointInterval, a.save)
	}
}

// notable returns, in a new slice, the containers that are most worth remembering.
func notable(listed []protocol.ContainerReport) []protocol.ContainerReport {
	keep, bySize := make([]bool, len(listed)), make([]int, len(listed))
	masters := 0
	for i := len(listed) - 1; i >= 0; i-- {
		keep[i], bySize[i] = i >= len(listed)-listedLatest, i
		if listed[i].Master && masters < keptAttempts {
			keep[i], masters = true, masters+1
		}
	}
	slices.SortStableFunc(bySize, func(i, j int) int {
		return cmp.Compare(listed[j].Used.PeakMemoryBytes, listed[i].Used.PeakMemoryBytes)
	})
	for _, i := range bySize[:listedLargest] {
		keep[i] = true
	}
	kept, failures := make([]protocol.ContainerReport, 0, maxListed+1), 0
	for i, r := range listed {
		if r.Failed() && failures < listedFailures {
			keep[i], failures = true, failures+1
		}
		if keep[i] {
			kept = append(kept, r)
		}
	}
	return kept
}

// enter accounts for the container, unless it was taken back before it ever ran.
func (k *container) enter(status protocol.ContainerStatus) {
	if k.reported || status.Exit != exit.Aborted || status.Used != (protocol.Consumption{}) {
		r := k.report()
		r.ContainerStatus = status
		k.app.enter(r)
	}
}

// enterUnknown accounts for a container that an earlier manager granted, and that
// ended before this one heard of it. That manager may have stored it already.
func (a *app) enterUnknown(held protocol.HeldContainer, n *node) {
	if !slices.ContainsFunc(a.Account.Listed, func(r protocol.ContainerReport) bool { return r.ID == held.ID }) {
		a.enter(protocol.ContainerReport{
			ContainerStatus: held.ContainerStatus, Node: n.id, HTTPPort: n.httpPort, Priority: held.Priority, Created: held.Created, Master: a.hadMaster(held.ID),
		})
	}
}

// Account returns what the containers of an application that has not been retired have used.
func (c *Core) Account(appID id.App) (protocol.Account, bool) {
	a := c.apps[appID]
	if a == nil {
		return protocol.Account{}, false
	}
	account := a.Account
	account.Listed = slices.Clip(account.Listed)
	for _, k := range inOrder(a.containers) {
		if k.reported && len(account.Running) < maxListed {
			account.Running = append(account.Running, k.report())
		}
	}
	return account, true
}
