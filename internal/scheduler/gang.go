package scheduler

// gather grants a gang all its containers, or keeps what room there is for it, or parks it.
//
// A gang keeps room only as its partition's gatherer, and there is one at a
// time, so no two gangs ever hold parts of what each other needs.
func (s *Scheduler) gather(b *bid) {
	k := b.ask
	missing := k.count - int64(len(b.ready))
	if s.roomNow(b, missing) < missing && !s.mayGather(b) {
		s.park(b, &b.partition().parked)
		return
	}
	for int64(len(b.ready)) < k.count {
		n := s.nearestNode(b)
		if n == nil {
			if b.partition().pool.fits().meets(k.bit) { // on nodes that it has ruled out
				s.park(b, &b.partition().parked)
			}
			return
		}
		k.last = n
		s.addHold(&hold{bid: b, node: n})
		if b.kept() > k.count {
			s.dropOneHold(b)
		}
	}
	for len(b.ready) > 0 {
		s.redeem(b.ready[0])
	}
	s.granted(k)
}

// roomNow returns for how many of b's containers there is room, counting no further than enough.
func (s *Scheduler) roomNow(b *bid, enough int64) int64 {
	var room int64
	b.partition().pool.find(b.ask, func(n *node) bool {
		if s.usable(b, n) {
			room += s.copies(&b.ask.need, &n.open)
		}
		return room >= enough
	})
	return room
}

// mayGather reports whether b may keep room until it has enough.
func (s *Scheduler) mayGather(b *bid) bool {
	k, p := b.ask, b.partition()
	if p.gatherer != nil {
		return p.gatherer == b
	}
	if !s.overtaken(k) || s.now.Before(k.hopelessUntil) {
		return false
	}
	var room int64
	for _, n := range p.pool.nodes {
		if !n.Paused && b.welcomes(n) {
			if room += s.copies(&k.need, new(s.reachable(k, n))); room >= k.count {
				return true
			}
		}
	}
	k.hopelessUntil = s.now.Add(recheckDelay)
	return false
}
