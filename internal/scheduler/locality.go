package scheduler

import (
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// welcomes reports whether b would take a container on n, if n had room.
func (b *bid) welcomes(n *node) bool {
	k := b.ask
	if !n.in(b.partition()) || k.app.shuns(n) && k.grows == nil {
		return false
	}
	return !k.strict || k.names(n)
}

func (a *app) shuns(n *node) bool {
	return a.cannotUse(n) || len(a.blacklist) > 0 && (a.blacklist[n.host.name] || a.blacklist[n.self.name] || a.blacklist[n.rack.name])
}

func (a *app) cannotUse(n *node) bool { return a.nativeOnly && n.Foreign }

// usable reports whether b could be placed on n now.
func (s *Scheduler) usable(b *bid, n *node) bool {
	return s.fits(&b.ask.need, &n.open) && !n.Paused && b.welcomes(n)
}

// nearestNode returns the node with room that is nearest to b's data, or nil.
func (s *Scheduler) nearestNode(b *bid) *node {
	if n := s.onHost(b); n != nil {
		return n
	}
	if n := s.onRack(b); n != nil {
		return n
	}
	return s.anywhere(b)
}

// choose is nearestNode for a bid that would rather wait a little than go
// further. When it returns nil, it has parked b.
func (s *Scheduler) choose(b *bid) *node {
	k, p := b.ask, b.partition()
	if n := s.onHost(b); n != nil {
		return n
	}
	if k.local() && !p.spare() {
		rackAt, anywhereAt := s.relaxTimes(k, p)
		if rackAt.After(s.now) {
			s.watch(k, &k.hosts)
			b.wakeAt = rackAt
			s.park(b, nil)
			return nil
		}
		if n := s.onRack(b); n != nil {
			return n
		}
		if k.strict || anywhereAt.After(s.now) {
			if !k.strict {
				b.wakeAt = anywhereAt
			}
			s.parkAtPlaces(b)
			return nil
		}
	}
	n := s.anywhere(b)
	if n == nil {
		s.park(b, &p.parked)
	}
	return n
}

// parkAtPlaces parks b until one of its hosts or racks has room.
func (s *Scheduler) parkAtPlaces(b *bid) {
	s.watch(b.ask, &b.ask.hosts)
	s.watch(b.ask, &b.ask.racks)
	s.park(b, nil)
}

// relaxTimes returns when k will settle for its racks, and when for any node.
// Nobody waits for a place that has no nodes, and a master does not wait at all.
func (s *Scheduler) relaxTimes(k *ask, p *partition) (rack, anywhere time.Time) {
	if k.missed.IsZero() {
		k.missed = s.now
	}
	forHost, forRack := s.localityWaits(k, float64(max(len(p.pool.nodes), 1)))
	if k.master || forHost+forRack == 0 {
		return time.Time{}, time.Time{}
	}
	if !slices.ContainsFunc(k.hosts.all, func(r row) bool { return len(r.place.nodes) > 0 }) {
		forHost = 0
		if !slices.ContainsFunc(k.racks.all, func(r row) bool { return r.place.pool(p) != nil && len(r.place.pool(p).nodes) > 0 }) {
			forRack = 0
		}
	}
	return k.missed.Add(forHost), k.missed.Add(forHost + forRack)
}

// localityWaits turns Hadoop's counts of missed heartbeats into time.
func (s *Scheduler) localityWaits(k *ask, nodes float64) (forHost, forRack time.Duration) {
	cfg := &s.cfg.Locality
	var host, both float64 // in rounds of heartbeats from every node
	switch {
	case s.cfg.Policy == Fair:
		host = min(max(cfg.NodeThreshold, 0), 1)
		both = host + min(max(cfg.RackThreshold, 0), 1)
	case s.cfg.Policy == Capacity && cfg.NodeDelay > 0:
		host = min(float64(cfg.NodeDelay)/nodes, 1)
		misses := float64(cfg.NodeDelay + cfg.RackDelay)
		if cfg.RackDelay < 0 {
			misses = float64(k.count) * min(float64(len(k.hosts.all)+len(k.racks.all))/nodes, 1)
		}
		both = max(host, min(misses/nodes, 1))
	}
	forHost, forRack = time.Duration(host*float64(cfg.Heartbeat)), time.Duration((both-host)*float64(cfg.Heartbeat))
	if cfg.NodeWait > 0 {
		forHost = cfg.NodeWait
	}
	if cfg.RackWait > 0 {
		forRack = cfg.RackWait
	}
	return forHost, forRack
}

// onHost returns a node with room on one of b's hosts, or nil. It goes through
// the hosts or through the nodes with room, whichever are fewer.
func (s *Scheduler) onHost(b *bid) *node {
	k := b.ask
	if len(k.hosts.all) == 0 {
		return nil
	}
	if pool := &b.partition().pool; pool.open*maxUnindexedRows < len(k.hosts.all) && k.bit != oddSize {
		return pool.find(k, func(n *node) bool { return k.hostRow(n) >= 0 && s.usable(b, n) })
	}
	return k.hosts.search(func(pl *place) *node {
		var emptiest *node
		for _, n := range pl.nodes {
			if s.usable(b, n) && (emptiest == nil || n.open[resource.Memory] > emptiest.open[resource.Memory]) {
				emptiest = n
			}
		}
		return emptiest
	})
}

func (s *Scheduler) onRack(b *bid) *node {
	return b.ask.racks.search(func(pl *place) *node {
		if pool := pl.pool(b.partition()); pool != nil {
			return s.inPool(b, pool)
		}
		return nil
	})
}

func (s *Scheduler) anywhere(b *bid) *node {
	if b.ask.strict {
		return nil
	}
	return s.inPool(b, &b.partition().pool)
}

// inPool prefers a node other than the one that b was last given.
func (s *Scheduler) inPool(b *bid, p *pool) *node {
	var again *node
	n := p.find(b.ask, func(n *node) bool {
		if !s.usable(b, n) {
			return false
		}
		if n == b.ask.last {
			again = n
		}
		return n != again
	})
	if n == nil {
		return again
	}
	return n
}

// search tries the places in turn, going on from where it last stopped.
func (rs *rows) search(try func(*place) *node) *node {
	for range rs.all {
		if rs.cursor >= len(rs.all) {
			rs.cursor = 0
		}
		rs.cursor++
		if n := try(rs.all[rs.cursor-1].place); n != nil {
			return n
		}
	}
	return nil
}
