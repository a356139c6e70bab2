package scheduler

import (
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// fate is how far a container's preemption has gone.
type fate uint8

const (
	safe   fate = iota
	chosen      // and not yet told
	warned
	killed
)

func (s *Scheduler) setFate(c *container, f fate) {
	if (c.fate == safe) != (f == safe) {
		s.post(c.claim, doomed, &c.Size, int64(sign(f != safe)))
	}
	c.fate = f
}

// contest has n's victims looked at before Schedule returns.
func (s *Scheduler) contest(n *node) {
	if n.inFlight.in != nil && n.contested.in == nil {
		s.contested.push(&n.contested, n)
	}
}

// spareNeedless lets off the victims on n whose room is no longer needed.
func (s *Scheduler) spareNeedless(n *node) {
	var wanted resource.Vector
	for _, h := range n.holds {
		if h.forLimit {
			return
		}
		if h.funded && !h.ready {
			wanted = wanted.Add(h.keeps)
		}
	}
	room := n.roomToCome().Add(wanted)
	for _, c := range slices.Backward(s.byChoice(n.victims)) {
		if rest := room.Sub(c.Size); c.fate != killed && s.fits(&wanted, &rest) {
			if c.fate == warned {
				s.decisions = append(s.decisions, Decision{Kind: Spare, Container: c.Container})
			}
			s.setFate(c, safe)
			c.warning.leave()
			n.victims, room = without(n.victims, c), rest
		}
	}
}

// tellVictims issues the warnings, reprieves and kills that are due.
func (s *Scheduler) tellVictims() {
	for n := range s.contested.all {
		n.contested.leave()
		s.spareNeedless(n)
		for _, c := range n.victims {
			if c.fate == chosen {
				c.fate, c.killAt = warned, s.now.Add(s.cfg.Preemption.WaitBeforeKill)
				s.warned.push(&c.warning, c)
				s.decisions = append(s.decisions, Decision{Kind: Warn, Container: c.Container})
			}
		}
		if len(n.victims) == 0 {
			n.inFlight.leave()
		}
	}
	for s.due(s.nextKill()) {
		c := s.warned.head.owner
		c.warning.leave()
		c.fate = killed
		s.decisions = append(s.decisions, Decision{Kind: Preempt, Container: c.Container})
	}
}

func (s *Scheduler) nextKill() time.Time {
	if s.warned.head == nil {
		return time.Time{}
	}
	return s.warned.head.owner.killAt
}
