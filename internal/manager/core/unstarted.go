package core

import (
	"fmt"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/exit"
)

// unstarted lists the containers whose tokens are out, and that no node has told
// of. All get the same time, so the oldest is due first and one timer serves them.
type unstarted struct {
	oldest, newest *container
	timer          timer // never later than the oldest's deadline
}

// wait is a container's place in that list. The zero value is none.
type wait struct {
	until        time.Time
	older, newer *container
}

func (u *unstarted) add(k *container, until time.Time) {
	if k.wait = (wait{until: until, older: u.newest}); u.newest == nil {
		u.oldest = k
	} else {
		u.newest.wait.newer = k
	}
	u.newest = k
}

func (u *unstarted) remove(k *container) {
	w := k.wait
	if w.until.IsZero() {
		return
	}
	if k.wait = (wait{}); w.older == nil {
		u.oldest = w.newer
	} else {
		w.older.wait.newer = w.newer
	}
	if w.newer == nil {
		u.newest = w.older
	} else {
		w.newer.wait.older = w.older
	}
}

func (k *container) awaitStart(containerEnd) {
	c := k.app.core
	k.expires = c.now.Add(c.config.GrantExpiry)
	if c.unstarted.add(k, k.expires); !c.unstarted.timer.armed() {
		c.timers.arm(&c.unstarted.timer, k.expires, c.expireGrants)
	}
}

func (k *container) started(containerEnd) {
	k.app.core.unstarted.remove(k)
	if r := k.early; r != nil {
		k.early = nil
		k.app.resize(*r)
		k.app.wakeMaster()
	}
}

func (c *Core) expireGrants() {
	for k := c.unstarted.oldest; k != nil; k = c.unstarted.oldest {
		if k.wait.until.After(c.now) {
			c.timers.arm(&c.unstarted.timer, k.wait.until, c.expireGrants)
			return
		}
		c.unstarted.remove(k)
		k.fire(containerStop, containerEnd{exit.Aborted, fmt.Sprintf(
			"It was not started within %v of its grant (yarn.resourcemanager.rm.container-allocation.expiry-interval-ms).", c.config.GrantExpiry)})
	}
}
