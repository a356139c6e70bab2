package core

import (
	"slices"
	"time"
)

// save has the application stored at the end of this step, however often it
// changes before then.
func (a *app) save() {
	a.needed = a.revision + 1
	a.saveUnlessDurable()
}

// saveUnlessDurable gives a repeated call a save of its own to wait for.
func (a *app) saveUnlessDurable() {
	if a.durable < a.needed && !a.dirty {
		a.dirty = true
		a.core.unsaved = append(a.core.unsaved, a)
	}
}

func (a *app) emitSave() {
	a.dirty = false
	a.core.timers.disarm(&a.checkpoint)
	if a.state == appRetired {
		return
	}
	a.revision++
	a.core.emit(SaveApp{Record: a.snapshot(), Revision: a.revision, Retire: a.state == appRetiring})
}

// snapshot returns a record that later steps leave alone.
func (a *app) snapshot() Record {
	r := a.Record
	r.Attempts, r.Failures, r.Nodes = slices.Clone(r.Attempts), slices.Clone(r.Failures), slices.Clone(r.Nodes)
	r.Account.Listed = slices.Clip(r.Account.Listed) // entries are only ever added
	r.Usage.Millis, r.Usage.Counted = a.usedMillis(), a.core.now
	return r
}

// Saved reports that a save is durable.
func (c *Core) Saved(save Save) {
	if s, ok := save.(SaveApp); ok && c.apps[s.Record.Submission.ID] != nil {
		c.apps[s.Record.Submission.ID].saved(s.Revision)
	}
}

func (a *app) saved(revision int64) {
	a.durable = revision
	// Any revision holds the submission. Every other state waits for the change that led to it.
	if a.state == appSubmitting {
		a.fire(appSaved, Verdict{})
	}
	if revision >= a.needed {
		a.attempt.fire(attemptSaved, attemptEnd{})
		a.fire(appSaved, Verdict{})
	}
}

// SaveFailed reports that a save was not stored. A new submission is dropped,
// since its caller hears the error; anything else is saved again after a while,
// as it then stands.
func (c *Core) SaveFailed(save Save) {
	switch s := save.(type) {
	case SaveApp:
		if a := c.apps[s.Record.Submission.ID]; a != nil && s.Revision == a.revision && !a.fire(appSaveFailed, Verdict{}) {
			c.after(&a.saveAgain, saveRetry, a.saveUnlessDurable)
		}
	case SaveNode:
		if n := c.nodes[s.Record.ID]; n != nil {
			c.after(&n.saveAgain, saveRetry, n.save)
		}
	case SaveLabels:
		c.after(&c.saveLabelsAgain, saveRetry, c.saveLabels)
	case SaveRoster:
		c.after(&c.saveRosterAgain, saveRetry, c.saveRoster)
	}
}

// expireHistory has old applications dropped, now and at intervals that are
// short beside their age.
func (c *Core) expireHistory() {
	c.emit(ExpireHistory{Before: c.now.Add(-c.config.HistoryAge)})
	c.after(&c.expiry, c.expiryInterval(), c.expireHistory)
}

func (c *Core) expiryInterval() time.Duration {
	return min(max(c.config.HistoryAge/100, time.Second), time.Minute)
}
