package scheduler

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// freeOn is what a node has left by the world's own record.
func (w *world) freeOn(n id.Node) resource.Vector {
	free := w.specs[n].Capacity
	for _, c := range w.running {
		if c.Node == n {
			free = free.Sub(c.Size)
		}
	}
	return free
}

func (w *world) judge() {
	before := slices.Clone(w.running)
	decisions := w.schedule()
	w.log = append(w.log, decisions...)
	for _, d := range decisions {
		c := d.Container
		switch d.Kind {
		case Grant, Grow:
			gain := c.Size
			if i := slices.IndexFunc(before, func(old Container) bool { return old.ID == c.ID }); i >= 0 {
				gain = gain.Sub(before[i].Size)
			}
			for i, amount := range w.need(gain) {
				if amount > 0 && w.freeOn(c.Node)[i] < 0 || w.specs[c.Node].Paused {
					w.t.Fatalf("%v over-commits its node", d)
				}
			}
		case Warn, Spare, Preempt:
			if was := w.doom[c.ID]; (was == Warn) == (d.Kind == Warn) || was == Preempt || w.index(c.ID) < 0 {
				w.t.Fatalf("%v follows a decision of kind %d", d, was)
			}
			w.doom[c.ID] = d.Kind
		}
	}
	if again := w.Schedule(w.clock); len(again) > 0 {
		w.t.Fatalf("Schedule left %v undecided", again)
	}
	var total resource.Vector
	for _, c := range w.running {
		total = total.Add(c.Size)
	}
	if got := w.Totals(); got.Used != total || got.Containers != len(w.running) {
		w.t.Fatalf("Totals = %+v, but [%v] is in use", got, total)
	}
	for _, p := range w.partitions {
		for _, size := range w.sizes.sizes[max(len(w.sizes.sizes)-3, 0):] {
			if sizes := size.bit.minus(p.root.blocked); p.pick(sizes) != w.slowPick(p.root, sizes) {
				w.t.Fatalf("pick does not give the first bid for [%v]", size.need)
			}
		}
	}
	for _, app := range w.live {
		for _, k := range w.apps[app].sortedAsks() {
			if k.listed() {
				w.judgeWait(k)
			}
		}
		w.Headroom(app)
	}
}

// slowPick is pick with no index: it ranks everything afresh, and looks at every ask.
func (w *world) slowPick(a *account, sizes sizeSet) *bid {
	var (
		best     *bid
		bestRank rank
	)
	offer := func(b *bid, r rank) {
		if b != nil && (best == nil || r.before(&bestRank)) {
			best, bestRank = b, r
		}
	}
	sizes = sizes.minus(a.blocked)
	for _, q := range a.queue.children {
		child := q.accounts[a.partition.index]
		offer(w.slowPick(child, sizes), w.rankAccount(child))
	}
	for app := range a.queue.apps.all {
		for _, k := range app.sortedAsks() {
			for _, b := range []*bid{&k.bid, k.guest} {
				if b != nil && b.bidding && b.claim.leaf == a && k.bit.meets(sizes) && !b.parked && b.kept() < k.count && b.claim.tenant.capped.in == nil {
					offer(b, w.rankClaim(b.claim))
				}
			}
		}
	}
	return best
}

// settle has every preempted container asked for again, and requires that the kills come to an end.
func (w *world) settle() {
	stopVictims := func() {
		w.judge()
		for _, c := range slices.Clone(w.running) {
			if w.doom[c.ID] == Preempt {
				w.finish(c.ID)
				again := resource.Request{ID: int64(len(w.log)), Size: c.Size, Place: resource.Anywhere, Count: 1}
				_ = w.Ask(w.clock, c.ID.App(), []resource.Request{again})
				w.judge()
			}
		}
	}
	stopVictims()
	w.pass(30*time.Minute, stopVictims)
	quiet := len(w.log)
	w.pass(time.Hour, stopVictims)
	if late := w.log[quiet:]; slices.ContainsFunc(late, func(d Decision) bool { return d.Kind == Warn }) {
		w.t.Fatalf("preemption goes on for ever: %v", late[:min(len(late), 6)])
	}
}

// judgeWait checks that an ask has a reason to wait, and that the reason is true.
func (w *world) judgeWait(k *ask) {
	r := w.why(w.clock, &k.bid)
	var room int64
	for n, spec := range w.specs {
		named := k.names(w.nodes[n])
		if !spec.Paused && (k.grows != nil || spec.Label == r.Label && !k.app.blacklist[n.Host]) && (named || !k.strict) {
			room += w.copies(&k.need, new(w.freeOn(n)))
		}
	}
	kind := r.Kind
	if kind == Deadlock {
		kind = r.Cause
	}
	exceeds := !w.fits(new(k.total()), new(r.Limit.Sub(r.Used)))
	var sound bool
	switch kind {
	case NotWaiting:
	case NoNodes, NoRoom, Unwelcome, GangIncomplete:
		sound = room < k.members() || w.Totals().ReservedContainers > 0 && kind != NoNodes
	case TooLarge:
		sound = room < k.members() || r.Key != ""
	case QueueRunningLimit, UserRunningLimit:
		sound = r.Count >= r.MaxCount
	case AMLimit, UserAMLimit:
		sound = k.bid.claim.leaf.books[masters].count > 0 && (exceeds || !w.reviewAt.IsZero())
	case QueueLimit:
		sound = exceeds
	case UserLimit:
		sound = k.bid.partition().less(&r.Limit, new(r.Used.Add(k.size.Times(k.members()-1))))
	default:
		sound = !w.NextWake().IsZero() // these waits all have an end
	}
	if !sound || strings.Contains(r.Short(), "application_") {
		w.t.Fatalf("%d x [%v] of %s has room for %d, and waits with %v: %s", k.count, k.size, k.app.id, room, r.Kind, r.Explain())
	}
}

// drain ends everything, after which nothing may be left.
func (w *world) drain() {
	w.judge()
	if _, ok := w.Queue("root"); !ok {
		w.t.Fatalf("there is no root queue")
	}
	for _, app := range slices.SortedFunc(maps.Keys(w.apps), id.App.Compare) {
		w.End(app)
	}
	w.live = nil
	w.finishAll(func(Container) bool { return true })
	w.pass(time.Hour, w.judge)
	w.judge()
	w.pass(time.Hour, w.judge)
	if got := w.Totals(); got != (Totals{Capacity: got.Capacity}) || len(w.apps)+len(w.users) > 0 || !w.NextWake().IsZero() {
		w.t.Fatalf("left behind: %+v, %d applications, a wake at %v", got, len(w.apps), w.NextWake())
	}
}
