package scheduler

import "time"

// placeAll grants all that can be granted, and reports whether there was anything to look at.
func (s *Scheduler) placeAll() bool {
	changed := s.dirty
	for s.dirty {
		s.dirty = false
		s.admit()
		for _, p := range s.partitions {
			if !p.spare() {
				for s.step(p) {
				}
			}
		}
		for s.step(s.partitions[spareIndex]) {
		}
	}
	return changed
}

// step serves the first bid in p that has room, and reports whether there was
// one. Each step grants a container, keeps room for one, or puts a bid out of sight.
func (s *Scheduler) step(p *partition) bool {
	room := p.pool.fits()
	if b := p.holders.first(room.or(noSize)); b != nil {
		s.serveHolder(b)
		return true
	}
	b := p.pick(room.minus(p.root.blocked))
	switch {
	case b == nil:
		return false
	case !s.withinLimits(b):
	case b.ask.gang:
		s.gather(b)
	default:
		if n := s.choose(b); n != nil && !s.holdInstead(b, n) {
			s.grant(b, n)
			s.granted(b.ask)
		}
	}
	return true
}

// grant gives b one container on n. The caller then calls granted.
func (s *Scheduler) grant(b *bid, n *node) {
	k, a := b.ask, b.ask.app
	s.witness(b, n)
	k.count--
	if k.grows != nil {
		s.setSize(k.grows, k.grows.Size.Add(k.size))
		s.decisions = append(s.decisions, Decision{Kind: Grow, Container: k.grows.Container})
		return
	}
	c := s.oldContainers.get()
	c.app, c.node, c.guest, c.origin = a, n, b.partition().spare(), k.originOn(n)
	c.ID, c.Node, c.Size, c.Granted = a.nextID, n.ID, k.size, s.now
	c.Priority, c.RequestID, c.Master, c.Locality = k.priority, k.id, k.master, s.consume(k, n)
	a.nextID.Seq++
	s.install(c)
	if k.master {
		a.master = c
	}
	if k.last = n; c.Locality == NodeLocal {
		k.missed = time.Time{}
	}
	s.decisions = append(s.decisions, Decision{Kind: Grant, Container: c.Container, Waited: s.now.Sub(s.origin) - k.asked})
}

func (s *Scheduler) granted(k *ask) {
	k.patience = patience{}
	if k.count == 0 {
		s.dropAsk(k)
	} else {
		s.update(k)
	}
}
