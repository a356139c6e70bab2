package scheduler

import (
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// Why returns what keeps an application's first request waiting, as of the last call of Schedule.
func (s *Scheduler) Why(now time.Time, appID id.App) Reason {
	b := s.firstBid(appID)
	if b == nil {
		return Reason{}
	}
	r := s.why(now, b)
	r.Place = s.placeInLine(b)
	return r
}

// WhyInShort is Why without the place in line, which takes a pass over the
// queue's applications. It suits a listing of them all.
func (s *Scheduler) WhyInShort(now time.Time, appID id.App) Reason {
	if b := s.firstBid(appID); b != nil {
		return s.why(now, b)
	}
	return Reason{}
}

func (s *Scheduler) firstBid(appID id.App) *bid {
	a := s.live(appID)
	if a == nil {
		return nil
	}
	if a.masterAsk != nil {
		return &a.masterAsk.bid
	}
	var first *ask
	for _, k := range a.asks { // ranks are unique, so the map's order does not matter
		if k.listed() && (first == nil || k.turn.before(&first.turn)) {
			first = k
		}
	}
	if first == nil {
		return nil
	}
	return &first.bid
}

func (s *Scheduler) why(now time.Time, b *bid) Reason {
	k, a := b.ask, b.ask.app
	r := Reason{
		Queue: a.queue.path, User: a.user.name, Label: b.partition().label, Master: k.master,
		Needed: k.size.Times(k.members()), Grows: k.grows != nil, types: s.cfg.Types, memoryOnly: s.memoryOnly,
	}
	if k.gang {
		r.Gang = int(k.count)
	}
	var scope *account // whose containers would have to end
	switch {
	case s.whyNever(b, &r):
	case !b.bidding:
		scope = s.whyNotAdmitted(b, &r)
	default:
		if scope = s.whyOverLimit(b, &r); r.Kind == NotWaiting {
			scope = s.whyNoNode(now, b, &r)
		}
	}
	if scope != nil {
		s.findDeadlock(now, scope, &r)
	} else if r.Kind == UserRunningLimit {
		r.examine(now, a.user.masters.all, a.user.running, b.partition().stuck())
	}
	return r
}

func (s *Scheduler) placeInLine(b *bid) int {
	a := b.ask.app
	if b.ask.master {
		i, _ := slices.BinarySearchFunc(a.queue.unstarted, a, compareTurns)
		return i + 1
	}
	place, own := 1, s.rankClaim(b.claim)
	for other := range a.queue.apps.all {
		if c := other.findClaim(b.partition()); c != nil && other.admitted && c.books[pending].count > 0 && new(s.rankClaim(c)).before(&own) {
			place++
		}
	}
	return place
}

// whyNever looks for what no container's end can cure.
func (s *Scheduler) whyNever(b *bid, r *Reason) bool {
	k, p := b.ask, b.partition()
	var (
		working bool
		room    int64
		largest resource.Vector
	)
	for _, n := range p.pool.nodes {
		if k.app.cannotUse(n) {
			r.NativeOnly = true
		} else if !n.Paused {
			working, largest = true, largest.Max(n.Capacity)
			if room += s.copies(&k.need, &n.Capacity); room >= k.members() {
				break
			}
		}
	}
	switch {
	case !working:
		r.Kind = NoNodes
	case room < k.members() && k.gang:
		r.Kind, r.Limit = TooLarge, k.size.Times(room)
	case room < k.members():
		r.Kind, r.Limit = TooLarge, largest
	default:
		for a := b.claim.leaf; a != nil && r.Kind == NotWaiting; a = a.parent {
			if !s.fits(new(k.total()), &a.ceiling) {
				s.blameMax(a, r)
				r.Kind = TooLarge
			}
		}
	}
	return r.Kind != NotWaiting
}

func (s *Scheduler) blameMax(a *account, r *Reason) {
	for a.parent != nil && a.parent.ceiling == a.ceiling {
		a = a.parent // it only inherits its maximum
	}
	r.Kind, r.Queue, r.Used, r.Limit = QueueLimit, a.queue.path, a.books[used].sum, a.max
	r.Key = keyMax.on(a.partition.label).key(s.cfg.Policy, r.Queue)
}

func (s *Scheduler) whyNotAdmitted(b *bid, r *Reason) *account {
	a, t := b.ask.app, b.claim.tenant
	leaf := t.account
	if !a.running {
		for q := a.queue; q != nil; q = q.parent {
			if q.full() {
				r.Kind, r.Queue, r.Count, r.MaxCount = QueueRunningLimit, q.path, q.running, q.limit
				if r.Key = keyRunning.key(s.cfg.Policy, q.path); q.MaxRunning == nil {
					r.Key = s.cfg.either(keyRunning.key(Capacity, ""), "queueMaxAppsDefault")
				}
				return q.accounts[leaf.partition.index]
			}
		}
		if u := a.user; u.full() {
			r.Kind, r.Key, r.Count, r.MaxCount = UserRunningLimit, s.cfg.userRunningKey(u.name), u.running, u.limit
		}
		return nil
	}
	r.Kind, r.Used, r.Limit = AMLimit, leaf.books[masters].sum, s.amLimit(leaf)
	if own := s.userAMLimit(t, leaf.contenders()); s.fits(&b.ask.need, new(r.Limit.Sub(r.Used))) && !s.fits(&b.ask.need, new(own.Sub(t.books[masters].sum))) {
		r.Kind, r.Used, r.Limit = UserAMLimit, t.books[masters].sum, own
	}
	r.Limit = r.Limit.Min(leaf.max)
	switch label := leaf.partition.label; {
	case a.queue.on(label).AMShare != nil:
		r.Key = keyAMShare.on(label).key(s.cfg.Policy, r.Queue)
	case a.queue.AMShare != nil:
		r.Key = keyAMShare.key(s.cfg.Policy, r.Queue)
	default:
		r.Key = s.cfg.either(keyAMShare.key(Capacity, ""), "queueMaxAMShareDefault")
	}
	return leaf
}

func (s *Scheduler) whyOverLimit(b *bid, r *Reason) *account {
	k, t := b.ask, b.claim.tenant
	if b.funded() {
		r.Kind = Preempting
		return nil
	}
	if a := s.overMax(t.account, new(k.total())); a != nil {
		s.blameMax(a, r)
		return a
	}
	for _, others := range [...]resource.Vector{nothing, k.size.Times(k.members() - 1)} {
		if s.overUserLimit(t, &others) {
			limit, key := s.userLimit(t, &others)
			r.Kind, r.Used, r.Limit, r.Key = UserLimit, t.books[used].sum, limit, key.key(Capacity, r.Queue)
			return t.account
		}
	}
	return nil
}

func (s *Scheduler) whyNoNode(now time.Time, b *bid, r *Reason) *account {
	k, p := b.ask, b.partition()
	room := s.roomNow(b, k.members())
	r.Used, r.Limit = p.root.books[used].sum, p.capacity
	switch {
	case b.kept() > 0:
		r.Kind = Gathering
	case room >= k.members() && b.parked && b.stalls == nil && !b.wakeAt.IsZero():
		r.Kind, r.Key, r.Wait = LocalityWait, keyNodeDelay.key(s.cfg.Policy, ""), max(b.wakeAt.Sub(now), 0)
	case room >= k.members():
		for a := b.claim.leaf; a != nil; a = a.parent {
			if a.blocked == anySize {
				r.Kind = RoomHeld
			}
		}
	case k.gang:
		r.Kind, r.Count, r.MaxCount = GangIncomplete, int(room), int(k.count)
		return p.root
	case s.keptFrom(b):
		r.Kind = RoomHeld
	case k.grows != nil:
		n := k.grows.node
		r.Kind, r.Used, r.Limit = NoRoom, n.Capacity.Sub(n.free), n.Capacity
	case p.pool.find(k, func(n *node) bool { return s.fits(&k.need, &n.open) && !k.app.cannotUse(n) }) != nil:
		r.Kind, r.NativeOnly = Unwelcome, false
	case p.pool.find(k, func(n *node) bool { return s.fits(&k.need, &n.open) }) != nil:
		r.Kind, r.NativeOnly = Unwelcome, true
	default:
		r.Kind = NoRoom
		return p.root
	}
	return nil
}

// keptFrom reports whether b would fit if no room were kept for others. It
// looks at the first few nodes that keep some, since either answer is a fair one.
func (s *Scheduler) keptFrom(b *bid) bool {
	left := 64
	for n := range b.partition().keepers.all {
		room := n.free
		for _, h := range n.holds {
			if h.ready {
				s.add(&room, &h.bid.ask.size, 1)
			}
		}
		if s.fits(&b.ask.need, &room) && b.welcomes(n) {
			return true
		}
		if left--; left == 0 {
			break
		}
	}
	return false
}
