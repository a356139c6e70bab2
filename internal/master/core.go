// Package master is an ApplicationMaster's side of its protocol with the
// manager, as a step function with no I/O, goroutines or clock.
//
// A driver states wishes ([Core.Ask], [Core.Release] and so on), takes a call
// from [Core.Call] when [Core.Due] says so or the manager may have news, repeats
// it until it is answered, and hands the answer back. Answers yield events.
package master

import (
	"errors"
	"maps"
	"slices"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// Call is a message for the manager. Exactly one of its pointers is set.
type Call struct {
	// Seq goes back to the core with the answer, which is how it knows a late
	// or repeated one.
	Seq      uint64
	Register *protocol.Endpoint
	Allocate *protocol.Allocate
	Finish   *protocol.Farewell
}

// Core is the state of one attempt's master.
type Core struct {
	attempt    id.Attempt
	endpoint   protocol.Endpoint
	enrolment  *protocol.Enrolment // the latest; nil before the first
	registered bool                // with the manager that is running now, as far as we know
	responseID int32
	seq        uint64
	pending    *Call // made but not answered
	farewell   *protocol.Farewell
	done       bool
	err        error

	progress float32
	demand   demand
	held     map[id.Container]*container
	// dying holds started containers that were released but not yet reported
	// ended. A restarted manager finds them running, and must be told again.
	dying   map[id.Container]id.Node
	warned  map[id.Container]bool // those that the last answer named for preemption
	avoided map[string]bool
	earlier map[id.Container]bool // those of earlier attempts that an event has named

	// What the manager has yet to be told, beside the demand's changed rows.
	releases []id.Container
	resizes  map[id.Container]protocol.Resize
	avoids   map[string]bool // true to add, false to remove
	// wary is set while we look for the ask that made the manager refuse a
	// call, by sending one group's rows at a time.
	wary bool
	// hushed is set from a restart of the manager until it has answered an allocate.
	// Ids begin again, so a late copy of an old call may pass for the first new one,
	// which is then taken for a repeat. That one must therefore carry nothing.
	hushed bool
}

// New returns a master that has yet to register.
func New(attempt id.Attempt, endpoint protocol.Endpoint) *Core {
	return &Core{
		attempt:  attempt,
		endpoint: endpoint,
		demand:   newDemand(),
		held:     map[id.Container]*container{},
		dying:    map[id.Container]id.Node{},
		avoided:  map[string]bool{},
		earlier:  map[id.Container]bool{},
		resizes:  map[id.Container]protocol.Resize{},
		avoids:   map[string]bool{},
	}
}

// Enrolment returns what the manager said when the master last registered.
func (c *Core) Enrolment() (protocol.Enrolment, bool) {
	if c.enrolment == nil {
		return protocol.Enrolment{}, false
	}
	return *c.enrolment, true
}

// Done reports whether the exchange is over, and if so why: nil after an
// acknowledged [Core.Finish], or else the refusal that ended it.
func (c *Core) Done() (bool, error) { return c.done, c.err }

// SetProgress sets the fraction that the next heartbeat reports.
func (c *Core) SetProgress(fraction float32) { c.progress = fraction }

// Blacklist asks for no more containers on a host or rack, or takes that back.
func (c *Core) Blacklist(place string, avoid bool) {
	if c.avoided[place] == avoid {
		return
	}
	c.avoids[place] = avoid
	if avoid {
		c.avoided[place] = true
	} else {
		delete(c.avoided, place)
	}
}

// Finish makes the farewell the next call. Only the first one counts.
func (c *Core) Finish(farewell protocol.Farewell) {
	if c.farewell == nil {
		c.farewell = &farewell
	}
}

// Due reports whether there is something to say, so that the next call should
// not wait for news or for the heartbeat's interval.
func (c *Core) Due() bool {
	return !c.done && (c.pending != nil || !c.registered || c.farewell != nil ||
		len(c.demand.changed)+len(c.releases)+len(c.resizes)+len(c.avoids) > 0)
}

// Call returns the call to make, which stays the same until it is answered. It
// returns false once the exchange is over.
func (c *Core) Call() (Call, bool) {
	if c.done {
		return Call{}, false
	}
	if c.pending == nil {
		c.seq++
		c.pending = &Call{Seq: c.seq}
		switch {
		case !c.registered:
			c.pending.Register = &c.endpoint
		case c.farewell != nil:
			c.pending.Finish = c.farewell
		default:
			c.pending.Allocate = c.heartbeat()
		}
	}
	return *c.pending, true
}

// heartbeat moves what the manager has yet to be told into a call.
func (c *Core) heartbeat() *protocol.Allocate {
	a := &protocol.Allocate{ResponseID: c.responseID, Progress: c.progress}
	if c.hushed {
		return a
	}
	a.Asks, a.Release = c.demand.flush(c.wary), c.releases
	for _, container := range slices.SortedFunc(maps.Keys(c.resizes), id.Container.Compare) {
		a.Resize = append(a.Resize, c.resizes[container])
	}
	for _, place := range slices.Sorted(maps.Keys(c.avoids)) {
		if c.avoids[place] {
			a.Blacklist = append(a.Blacklist, place)
		} else {
			a.Unblacklist = append(a.Unblacklist, place)
		}
	}
	c.wary = c.wary && len(c.demand.changed) > 0
	c.releases = nil
	clear(c.resizes)
	clear(c.avoids)
	return a
}

// answered returns the pending call and clears it, if seq is its number.
func (c *Core) answered(seq uint64) *Call {
	call := c.pending
	if call == nil || call.Seq != seq {
		return nil
	}
	c.pending = nil
	return call
}

// Registered takes the answer to a Register call.
func (c *Core) Registered(seq uint64, enrolment protocol.Enrolment) []Event {
	if c.answered(seq) == nil {
		return nil
	}
	c.enrolment, c.registered, c.responseID = &enrolment, true, 0
	return c.inherit(enrolment.Inherited)
}

// Allocated takes the answer to an Allocate call.
func (c *Core) Allocated(seq uint64, a protocol.Allocation) []Event {
	if c.answered(seq) == nil {
		return nil
	}
	c.responseID, c.hushed = a.ResponseID, false
	c.Survey(a.ChangedNodes)
	// A container can be granted and end within one answer, so grants go first.
	return slices.Concat(
		c.inherit(a.Inherited),
		c.accept(a.Granted),
		c.resized(a.Resized, a.Refused),
		c.ended(a.Ended),
		c.lost(a.ChangedNodes),
		c.warn(a.Doomed),
	)
}

// Finished takes the manager's word that a Finish call has taken effect.
func (c *Core) Finished(seq uint64) {
	if c.answered(seq) != nil {
		c.done = true
	}
}

// Refused takes an answer of "no" to any call. A broken connection is no
// answer: the driver just makes the call again.
func (c *Core) Refused(seq uint64, refusal error) []Event {
	call := c.answered(seq)
	switch {
	case call == nil:
	case errors.Is(refusal, protocol.ErrNotRegistered) && call.Register == nil:
		c.startOver(call.Allocate)
		return c.doubt()
	case errors.Is(refusal, protocol.ErrOutOfStep) && call.Register != nil && c.enrolment != nil:
		// Hadoop says this to a repeat of a registration whose answer was lost.
		c.registered, c.responseID = true, 0
	case errors.Is(refusal, protocol.ErrUnknownAttempt) && c.farewell != nil:
		c.done = true // the farewell arrived, but its answer did not
	case call.Allocate != nil && len(call.Allocate.Asks) > 0 && blamesAsks(refusal):
		return c.sift(call.Allocate, refusal)
	default:
		c.done, c.err = true, refusal
	}
	return nil
}

func blamesAsks(refusal error) bool {
	return errors.Is(refusal, protocol.ErrBadRequest) || errors.Is(refusal, protocol.ErrInvalid) || errors.Is(refusal, protocol.ErrDenied)
}

// startOver prepares to tell everything to a manager that has restarted.
func (c *Core) startOver(unheard *protocol.Allocate) {
	if unheard != nil {
		c.takeBack(unheard)
	}
	c.registered, c.hushed = false, true
	c.demand.repeat()
	c.releases = slices.AppendSeq(c.releases, maps.Keys(c.dying))
	slices.SortFunc(c.releases, id.Container.Compare)
	c.releases = slices.Compact(c.releases)
	c.avoids = maps.Clone(c.avoided)
	for _, held := range c.held {
		if held.resize != nil {
			c.resizes[held.ID] = *held.resize
		}
	}
}

// sift deals with a call that was refused for one of its asks. The manager does
// not say which, so only a call with a single group's rows convicts that group.
func (c *Core) sift(refused *protocol.Allocate, refusal error) []Event {
	c.takeBack(refused)
	group := refused.Asks[0].ID
	if refused.Asks[len(refused.Asks)-1].ID != group {
		c.wary = true
		return nil
	}
	var events []Event
	for _, want := range c.demand.drop(group) {
		events = append(events, Event{Kind: Rejected, Want: want, Reason: refusal.Error()})
	}
	return events
}

// takeBack returns the content of a call that changed nothing to what the
// manager has yet to be told. Wishes made since then win.
func (c *Core) takeBack(a *protocol.Allocate) {
	c.demand.unflush(a.Asks)
	c.releases = append(c.releases, a.Release...)
	for _, resize := range a.Resize {
		if held := c.held[resize.ID]; held != nil && held.resize != nil {
			c.resizes[resize.ID] = *held.resize
		}
	}
	for _, place := range slices.Concat(a.Blacklist, a.Unblacklist) {
		c.avoids[place] = c.avoided[place]
	}
}
