package scheduler

import (
	"math"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// origin is what a container must remember to be asked for again, since its
// ask is dropped with the last grant. Most need none.
type origin struct {
	label        string
	gang, strict bool
	// For a strict ask: the places whose rows the grant lowered, and some of
	// the rest, in case the node is gone.
	matched, others []string
}

const maxOtherPlaces = 16 // of hosts, and again of racks

// originOn returns the origin of a container that k is about to be granted on n, or nil.
func (k *ask) originOn(n *node) *origin {
	if k.label == "" && !k.gang && !k.strict {
		return nil
	}
	o := &origin{label: k.label, gang: k.gang, strict: k.strict}
	note := func(rs *rows, matched int) {
		if matched >= 0 {
			o.matched = append(o.matched, rs.all[matched].place.name)
		}
		for i, r := range rs.all[:min(len(rs.all), maxOtherPlaces)] {
			if i != matched {
				o.others = append(o.others, r.place.name)
			}
		}
	}
	if k.strict {
		note(&k.hosts, k.hostRow(n))
		note(&k.racks, k.racks.find(n.rack))
	}
	return o
}

// Revoke takes back a grant that its master never heard of. It is a Release
// after which the application wants one such container more, on the same terms.
func (s *Scheduler) Revoke(now time.Time, containerID id.Container) {
	c := s.containers.find(containerID)
	if c == nil {
		return
	}
	s.tick(now)
	if a := c.app; !a.ended && a.begun && !c.Master && c.ID.Attempt == a.nextID.Attempt {
		s.setRows(a, s.rowsToReplace(c))
	}
	s.release(c)
}

// rowsToReplace returns the rows of c's ask as they would be had c not been granted.
func (s *Scheduler) rowsToReplace(c *container) []resource.Request {
	k, o := c.app.asks[askKey{c.Priority, c.RequestID, c.Size, nil}], valueOr(c.origin, origin{})
	raised := func(place string) resource.Request {
		count := min(s.rowCount(k, place), math.MaxInt32-1) + 1
		return resource.Request{Priority: c.Priority, ID: c.RequestID, Size: c.Size, Place: place, Count: count}
	}
	anywhere := raised(resource.Anywhere)
	anywhere.Label, anywhere.Gang, anywhere.Strict = o.label, o.gang, o.strict
	if k != nil && k.listed() { // what the master has said since holds
		anywhere.Label, anywhere.Gang, anywhere.Strict, o.others = k.label, k.gang, k.strict, nil
	}
	rows := []resource.Request{anywhere}
	for _, places := range [...][]string{o.matched, o.others} {
		for _, place := range places {
			rows = append(rows, raised(place))
		}
	}
	return rows
}

// rowCount returns how many containers k, which may be nil, wants at a place.
func (s *Scheduler) rowCount(k *ask, place string) int32 {
	if k == nil {
		return 0
	}
	if place == resource.Anywhere {
		return int32(k.count)
	}
	rs := k.rowsFor(place)
	if i := rs.find(s.places[place]); i >= 0 {
		return rs.all[i].count
	}
	return 0
}
