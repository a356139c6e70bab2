package scheduler

import "slices"

// choice ranks containers in the order in which they are taken: guests, then
// the rest, then masters, and within each the youngest first.
func (s *Scheduler) choice(c *container) rank {
	r := rank{load: -float64(c.Granted.Sub(s.origin)), tie: -float64(c.app.seq), seq: -c.ID.Seq}
	if c.Master {
		r.class = 1
	} else if c.guest {
		r.class = -1
	}
	return r
}

func (s *Scheduler) byChoice(containers []*container) []*container {
	ranked := make([]entry[container], len(containers)) // so that each is ranked only once
	for i, c := range containers {
		ranked[i] = entry[container]{rank: s.choice(c), owner: c}
	}
	slices.SortFunc(ranked, func(a, b entry[container]) int { return a.rank.compare(b.rank) })
	sorted := make([]*container, len(ranked))
	for i := range ranked {
		sorted[i] = ranked[i].owner
	}
	return sorted
}

// lineup is the containers that might be taken, the first choice first. Most
// searches end early, so it merges the applications' lists only as far as it is read.
type lineup struct {
	round *round
	drawn []*container
	next  order[container] // each claim's youngest that is not drawn, and the masters
}

// suspectsWithin returns the containers of one leaf or, given nil, the guests
// and those of leaves above their due.
func (r *round) suspectsWithin(within *account) *lineup {
	l := r.suspects[within]
	if l != nil {
		return l
	}
	l = &lineup{round: r}
	r.suspects[within] = l
	if within != nil {
		l.addLeaf(within)
		return l
	}
	for _, leaf := range r.leaves {
		if r.keeps(&leaf.books, nothing) > r.floor(leaf) {
			l.addLeaf(leaf)
		}
		if guests := leaf.queue.accounts[spareIndex]; r.p.shared && guests.books[used].count > 0 {
			l.addLeaf(guests)
		}
	}
	return l
}

func (l *lineup) addLeaf(leaf *account) {
	for a := range leaf.queue.apps.all {
		cl := a.findClaim(leaf.partition)
		if cl == nil || cl.books[used].count == 0 {
			continue
		}
		l.addYoungest(cl, a.containers.tail)
		if m := a.master; m != nil && m.claim == cl && m.node.partition == l.round.p {
			l.add(m)
		}
	}
}

// addYoungest adds the first of a claim's workers, going back from a link.
func (l *lineup) addYoungest(cl *claim, from *link[container]) {
	for ; from != nil; from = from.prev {
		if c := from.owner; c.claim == cl && !c.Master && c.fate == safe && c.node.partition == l.round.p {
			l.add(c)
			return
		}
	}
}

func (l *lineup) add(c *container) {
	l.next.set(&entry[container]{owner: c}, l.round.choice(c), anySize)
}

// at returns the suspect at a position, or nil if there are no more.
func (l *lineup) at(i int) *container {
	for len(l.drawn) <= i {
		first := l.next.seek(nil, anySize)
		if first == nil {
			return nil
		}
		c := first.owner
		l.next.remove(&entry[container]{first.rank, anySize, c})
		if l.drawn = append(l.drawn, c); !c.Master {
			l.addYoungest(c.claim, c.inApp.prev)
		}
	}
	return l.drawn[i]
}
