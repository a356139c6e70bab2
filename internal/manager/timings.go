package manager

import (
	"github.com/bobbin-cluster/bobbin/internal/latency"
	"github.com/bobbin-cluster/bobbin/internal/manager/store"
)

// Timings are how long things have taken in this reign.
type Timings struct {
	Step         latency.Histogram // under the lock, for one step in stepsPerSample
	MasterWait   latency.Histogram // from a submission to the grant of its first master
	MasterLaunch latency.Histogram // from a master's grant until its node has accepted it
}

// stepsPerSample spares most heartbeats a second look at the clock.
const stepsPerSample = 16

// Timings returns the manager's own, which go on changing.
func (m *Manager) Timings() *Timings { return &m.timings }

// StoreStatus describes the daemon's member of the store.
func (d *Daemon) StoreStatus() store.Status { return d.store.Status() }

// Members lists the managers that replicate the store.
func (m *Manager) Members() []store.Member { return m.term.Members() }
