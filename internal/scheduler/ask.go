package scheduler

import (
	"cmp"
	"math"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// askKey tells an application's asks apart.
type askKey struct {
	priority int32
	id       int64
	size     resource.Vector
	grows    *container // if set, size is what that container is to gain
}

// ask is a number of like containers that an application wants.
type ask struct {
	bid   bid  // in its own partition
	guest *bid // in the spare one, if it may borrow

	app    *app
	count  int64
	posted int64         // how much of count the books show
	asked  time.Duration // when, on average, the containers of count were asked for, from the scheduler's origin
	bit    sizeSet
	slot   int             // in the size table
	need   resource.Vector // what placement counts of the size
	turn   rank
	last   *node // where its last container went

	master, gang, strict bool
	touched              bool // by the rows that Ask is going through
	label                string
	hosts, racks         rows

	missed time.Time // since when it has let room pass for the sake of locality
	patience

	askKey
}

// bid is an ask's place in one partition.
type bid struct {
	entry   entry[bid] // among its claim's bids
	ask     *ask
	claim   *claim // nil while the ask is not on the books
	bidding bool   // its tenant counts it

	parked bool
	lot    link[bid]
	stalls *account // the queue that is draining for it
	wakeAt time.Time

	holds, ready []*hold
	lapseAt      time.Time
	holder       entry[bid] // among the partition's holders
	alarm        entry[bid]
}

func (s *Scheduler) newAsk(a *app, key askKey) *ask {
	k := s.oldAsks.get()
	k.app, k.askKey, k.turn = a, key, rank{class: int64(key.priority), seq: s.nextSeq()}
	if key.grows != nil {
		k.turn.class = math.MinInt64
	}
	k.bid.init(k)
	a.rows++
	return k
}

func (b *bid) init(k *ask) { b.ask, b.entry.owner, b.holder.owner, b.alarm.owner = k, b, b, b }

func (b *bid) partition() *partition { return b.claim.leaf.partition }

// kept returns for how many containers room is kept.
func (b *bid) kept() int64 { return int64(len(b.holds) + len(b.ready)) }

func (k *ask) listed() bool { return k.bid.claim != nil }

// members returns how many containers one decision grants.
func (k *ask) members() int64 {
	if k.gang {
		return k.count
	}
	return 1
}

// total returns what one decision needs.
func (k *ask) total() resource.Vector {
	if k.gang {
		return k.need.Times(k.count)
	}
	return k.need
}

// list puts k on the books, if it wants anything.
func (s *Scheduler) list(k *ask) {
	if k.count == 0 {
		return
	}
	a := k.app
	k.need = s.need(k.size)
	k.bit, k.slot = s.takeSize(k.need)
	if k.grows != nil {
		k.bid.claim = k.grows.claim
	} else {
		label := cmp.Or(k.label, a.label, a.queue.DefaultLabel)
		k.bid.claim = a.claim(s.partition(label))
		if label == "" && !k.master && !k.gang && !k.strict && s.sharing() {
			k.guest = &bid{claim: a.claim(s.partitions[spareIndex])}
			k.guest.init(k)
		}
	}
	if k.master {
		s.lineUp(a)
	}
	s.update(k)
}

// unlist undoes list.
func (s *Scheduler) unlist(k *ask) {
	if !k.listed() {
		return
	}
	if k.master {
		s.leaveLine(k.app)
	}
	count := k.count
	k.count = 0
	s.update(k)
	s.dropSize(k.slot)
	k.count, k.bid.claim, k.guest = count, nil, nil
}

func (s *Scheduler) dropAsk(k *ask) {
	s.unlist(k)
	s.clearRows(k)
	a := k.app
	a.rows--
	s.oldAsks.put(k)
	if k.master {
		a.masterAsk = nil
		return
	}
	delete(a.asks, k.askKey)
	if k.grows != nil {
		k.grows.growth = nil
	}
}

// update brings the books and the orders into line with a change in k, and has it tried again.
func (s *Scheduler) update(k *ask) {
	if !k.listed() {
		return
	}
	if added := k.count - k.posted; added > 0 {
		now := s.now.Sub(s.origin)
		k.asked = now - (now-k.asked)/time.Duration(k.count)*time.Duration(k.posted)
	}
	b := &k.bid
	s.post(b.claim, pending, &k.size, k.count-k.posted)
	k.posted = k.count
	if b.kept() > 0 {
		s.trimHolds(b)
	}
	s.unpark(b)
	s.sync(b)
	if k.guest != nil {
		s.unpark(k.guest)
		s.sync(k.guest)
	}
	if leaf := b.claim.leaf; leaf.parked.len > 0 {
		s.unblock(leaf) // the user limit moves with every change in a leaf
	}
}

// sync puts b in the orders that it belongs in, and out of the others.
func (s *Scheduler) sync(b *bid) {
	k := b.ask
	bidding := k.count > 0 && (!k.master || k.app.admitted)
	if bidding != b.bidding {
		b.bidding = bidding
		s.countBid(b.claim.tenant, sign(bidding))
	}
	var inLine, asHolder sizeSet
	if bidding && !b.parked {
		if b.kept() < k.count {
			inLine = k.bit
		}
		if int64(len(b.ready)) >= k.members() {
			asHolder = noSize
		} else if b.kept() > 0 {
			asHolder = k.bit
		}
	}
	if inLine != b.entry.wants {
		b.claim.bids.set(&b.entry, k.turn, inLine)
	}
	if asHolder != b.holder.wants {
		b.partition().holders.set(&b.holder, rank{seq: k.turn.seq}, asHolder)
	}
	if at := b.alarmAt(); at.IsZero() {
		s.alarms.remove(&b.alarm)
	} else {
		s.alarms.set(&b.alarm, rank{class: int64(at.Sub(s.origin)), seq: k.turn.seq}, anySize)
	}
	s.refresh(b.claim)
}

// park puts b out of sight until it is woken: by the owner of lot, if there is
// one, by a place that it watches, or at its wakeAt.
func (s *Scheduler) park(b *bid, lot *list[bid]) {
	b.parked = true
	if lot != nil {
		lot.push(&b.lot, b)
	}
	s.sync(b)
}

func (s *Scheduler) wake(b *bid) {
	if b.parked {
		s.unpark(b)
		s.sync(b)
	}
}

func (s *Scheduler) unpark(b *bid) {
	if !b.parked {
		return
	}
	b.parked, b.wakeAt = false, time.Time{}
	b.lot.leave()
	if b.stalls != nil {
		b.stalls.blocked, b.stalls = sizeSet{}, nil
	}
}

func (b *bid) alarmAt() time.Time { return earliest(b.wakeAt, b.lapseAt) }

// ring handles b's alarm.
func (s *Scheduler) ring(b *bid) {
	if s.due(b.lapseAt) {
		s.lapse(b)
	}
	s.wake(b)
}
