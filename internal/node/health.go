package node

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/bobbin-cluster/bobbin/internal/node/disk"
	"github.com/bobbin-cluster/bobbin/internal/node/health"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/text"
)

// checkup is the node's side of the checks.
type checkup struct {
	stop func()
	told health.Status
}

// openHealth runs before the node first registers.
func (n *Node) openHealth() {
	n.health.stop = health.Start(health.Config{
		Settings: n.settings.Health, Local: n.layout.Local, Logs: n.layout.Logs,
		Changed: n.checked, Relieve: n.relieve, Blame: n.blame, Log: n.log,
	})
}

// watchHealth ends the checks when the node closes.
func (n *Node) watchHealth() {
	<-n.ctx.Done()
	n.health.stop()
}

// checked may come before the node has begun, so it starts none of the core's effects.
func (n *Node) checked(s health.Status) {
	n.layout.SetUsable(s.Local, s.Logs)
	n.layout.SetHung(s.Hung)
	n.logs.Use(n.layout.Answering().Logs)
	n.mu.Lock()
	before := n.health.told
	n.health.told = s
	n.core.Checked(protocol.Health{Sick: s.Sick, Report: s.Report})
	n.mu.Unlock()
	n.poked.raise()
	switch same := s.Sick == before.Sick && slices.Equal(s.Local, before.Local) && slices.Equal(s.Logs, before.Logs); {
	case s.Report == "" && before.Report != "":
		n.log.Info("the node is healthy again")
	case s.Report != "" && !same: // the figures in a report change all the time
		n.log.Warn("a health check has failed", "unhealthy", s.Sick, "report", s.Report)
	}
}

// beside returns those of the node's folders that are on the same disk as one.
func (n *Node) beside(dir string) disk.Layout {
	elsewhere := func(other string) bool { return !health.SameDisk(dir, other) }
	all := n.layout.Answering()
	return disk.Layout{Local: slices.DeleteFunc(all.Local, elsewhere), Logs: slices.DeleteFunc(all.Logs, elsewhere)}
}

// relieve gives up what can be fetched again before what cannot.
func (n *Node) relieve(dir string, enough func() bool) {
	there := n.beside(dir)
	if len(there.Local) > 0 {
		n.evictFiles()
	}
	n.logs.Relieve(there.Logs, health.Shortfall(dir, n.settings.Health.Recovered), enough)
}

// blame names the running application that takes the most of a folder's disk.
func (n *Node) blame(dir string) string {
	there := n.beside(dir)
	var worst health.Usage
	var name string
	for app, user := range maps.Collect(n.layout.Answering().Apps()) {
		var usage health.Usage
		for _, home := range n.files.Own(app, there.Local) {
			usage.Measure(home)
		}
		for _, path := range there.AppDirs(user, app) {
			usage.Measure(path)
		}
		for _, logs := range there.Logs {
			usage.Measure(filepath.Join(logs, app.String()))
		}
		if usage.Weight() > worst.Weight() {
			worst, name = usage, fmt.Sprintf("%v of user %s", app, user)
		}
	}
	if name == "" {
		return ""
	}
	return fmt.Sprintf("of the running applications, %s takes the most: %s in %d files", name, text.Bytes(worst.Bytes), worst.Files)
}
