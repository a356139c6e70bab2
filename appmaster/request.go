package appmaster

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/launch"
	"github.com/bobbin-cluster/bobbin/internal/master"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// Request asks for containers that are all alike.
type Request struct {
	Size     client.Resources
	Count    int
	Priority int    // among this application's requests; lower goes first
	Label    string // the partition of nodes; empty takes the application's
	// Hosts and Racks say where the containers would be best. After a short
	// wait the cluster tries the hosts' racks, and then anywhere.
	Hosts  []string
	Racks  []string // each starts with a slash
	Strict bool     // nowhere but on Hosts and Racks
	Gang   bool     // all at once or none
}

// RequestID names a request in the events that answer it.
type RequestID int64

// Ask adds a request to those that stand. Count [Granted] events follow as the
// cluster finds room, or else one [Rejected]. A container that later ends is
// not replaced unless the master asks again.
//
// The first request that names a host or a rack waits for the list of nodes.
func (m *Master) Ask(r Request) (request RequestID, err error) {
	if err := r.check(); err != nil {
		return 0, err
	}
	if len(r.Hosts)+len(r.Racks) > 0 {
		if err := m.survey(); err != nil {
			return 0, err
		}
	}
	m.tell(func() {
		var size resource.Vector
		if size, err = launch.Size(r.Size).Vector(m.codec.Types); err == nil {
			request = RequestID(m.core.Ask(master.Want{
				Size: size, Count: int32(r.Count), Priority: int32(r.Priority), Label: r.Label,
				Hosts: r.Hosts, Racks: r.Racks, Strict: r.Strict, Gang: r.Gang,
			}))
		}
	})
	return request, err
}

func (r Request) check() error {
	const maxCount = 1 << 24 // far below what could overflow the protocol's sums
	isRack := func(place string) bool { return strings.HasPrefix(place, "/") }
	switch {
	case r.Count < 1 || r.Count > maxCount:
		return fmt.Errorf("a request for %d containers: ask for 1 to %d", r.Count, maxCount)
	case r.Priority < 0 || r.Priority > math.MaxInt32:
		return fmt.Errorf("a request of priority %d: use 0 to %d", r.Priority, math.MaxInt32)
	case r.Strict && len(r.Hosts)+len(r.Racks) == 0:
		return errors.New("a strict request must name a host or a rack")
	case slices.ContainsFunc(r.Hosts, func(host string) bool { return host == "" || host == resource.Anywhere || isRack(host) }):
		return fmt.Errorf("%q are not all host names", r.Hosts)
	case slices.ContainsFunc(r.Racks, func(rack string) bool { return !isRack(rack) }):
		return fmt.Errorf("%q are not all racks: one looks like /rack1", r.Racks)
	}
	return nil
}

// survey learns the nodes' racks, once. The manager tells of later changes.
func (m *Master) survey() error {
	m.mu.Lock()
	surveyed := m.surveyed
	m.mu.Unlock()
	if surveyed {
		return nil
	}
	nodes, _, err := m.cluster.Nodes(m.ctx, protocol.NodeRunning, protocol.NodeUnhealthy)
	if err != nil {
		return fmt.Errorf("learning the nodes' racks: %w", err)
	}
	m.tell(func() {
		m.core.Survey(nodes)
		m.surveyed = true
	})
	return nil
}

// Cancel withdraws what is left of a request. Containers that were granted
// already may still come from [Master.Next].
func (m *Master) Cancel(request RequestID) {
	m.tell(func() { m.core.Cancel(master.WantID(request)) })
}

// Blacklist asks for no more containers on a host or rack.
func (m *Master) Blacklist(place string) { m.tell(func() { m.core.Blacklist(place, true) }) }

// Unblacklist undoes [Master.Blacklist].
func (m *Master) Unblacklist(place string) { m.tell(func() { m.core.Blacklist(place, false) }) }
