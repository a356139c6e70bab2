package cluster

import (
	"time"
)

// network loses, delays and repeats messages during the storm.
type network struct {
	*world
	loss, repetition, lateness float64
}

func newNetwork(w *world) network {
	return network{world: w, loss: 0.15 * w.random.Float64(), repetition: 0.15 * w.random.Float64(), lateness: 0.05 * w.random.Float64()}
}

// host is a machine's place on the network.
type host struct{ cutOffUntil time.Time }

// process is one run of a program. A message is for the process that was there
// when it was sent, as over TCP: one that restarts gets none meant for the last.
type process struct {
	host *host
	dead bool
}

// send has deliver run at the receiver: usually once and soon.
func (n network) send(from, to *process, deliver func()) {
	if from.dead || n.cutOff(from, to) {
		return
	}
	copies := 1
	switch {
	case !n.stormy():
	case n.chance(n.loss):
		copies = 0
		n.tally.Lost++
	case n.chance(n.repetition):
		copies = 2
		n.tally.Repeated++
	}
	for range copies {
		delay := n.upTo(5 * time.Millisecond)
		if n.stormy() && n.chance(n.lateness) {
			delay = n.upTo(5 * time.Second)
		}
		n.After(delay, func() {
			if !to.dead && !n.cutOff(from, to) {
				deliver()
			}
		})
	}
}

func (n network) cutOff(a, b *process) bool {
	return a.host != b.host && (n.Now().Before(a.host.cutOffUntil) || n.Now().Before(b.host.cutOffUntil))
}

// call sends a request, and has answered run at the caller for each copy of an
// answer that comes back. The server may answer later, or never.
func call[T any](n network, from, to *process, serve func(answer func(T, error)), answered func(T, error)) {
	n.send(from, to, func() {
		serve(func(value T, err error) {
			n.send(to, from, func() { answered(value, err) })
		})
	})
}

// retryInterval is how long callers wait for an answer before they call again.
const retryInterval = 500 * time.Millisecond

// persist runs try now and at every retryInterval, for as long as the process
// lives and wanted holds.
func (w *world) persist(p *process, wanted func() bool, try func()) {
	if !p.dead && wanted() {
		try()
		w.After(retryInterval, func() { w.persist(p, wanted, try) })
	}
}

// later runs do after a while, unless the process has died by then.
func (w *world) later(p *process, within time.Duration, do func()) {
	w.After(w.upTo(within), func() {
		if !p.dead {
			do()
		}
	})
}
