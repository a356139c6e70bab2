package localize

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/disk"
)

const (
	// provenLead is how much more recent an entry counts as once a second
	// application has used it. A day's worth of files that are each used once
	// then cannot push it out, and still none stays for ever.
	provenLead = 24 * time.Hour
	// minChargeBytes lets the budget bound the number of entries too.
	minChargeBytes = 256 << 10
)

func (e *entry) chargeBytes() int64 {
	if !e.Key.shared() {
		return 0
	}
	return max(e.SizeBytes, minChargeBytes)
}

func (e *entry) rank() time.Time {
	if e.OnlyApp == "" {
		return e.used.Add(provenLead)
	}
	return e.used
}

// admit enters what is now on the disk in the books.
func (c *Cache) admit(e *entry, a *app) {
	e.ready = true
	c.sharedBytes += e.chargeBytes()
	if !e.Key.shared() {
		a.own = append(a.own, e)
	}
}

// retire keeps an entry from new users, and ends it if it has none left.
func (c *Cache) retire(e *entry) {
	if e.retired = true; c.entries[e.Key] == e {
		delete(c.entries, e.Key)
	}
	switch {
	case e.users > 0:
	case e.ready:
		e.ready = false
		c.sharedBytes -= e.chargeBytes()
		c.doomed = append(c.doomed, e)
	default:
		e.cancel()
	}
}

// trim retires unused entries, the least recently used first, until the rest fit.
func (c *Cache) trim(budgetBytes int64) {
	if c.sharedBytes <= budgetBytes {
		return
	}
	var idle []*entry
	for _, e := range c.entries {
		if e.ready && e.users == 0 && e.Key.shared() {
			idle = append(idle, e)
		}
	}
	slices.SortFunc(idle, func(a, b *entry) int { return a.rank().Compare(b.rank()) })
	for _, e := range idle {
		if c.sharedBytes > budgetBytes {
			c.retire(e)
		}
	}
}

// Evict removes every PUBLIC and PRIVATE file that no container uses, and returns the room that they took.
func (c *Cache) Evict() (freedBytes int64) { return c.update(func() { c.trim(0) }) }

// Own returns the folders of the files that are an application's alone, within some of the local folders.
func (c *Cache) Own(which id.App, locals []string) (homes []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if a := c.apps[which]; a != nil {
		for _, e := range a.own {
			if e.ready && withinAny(locals, e.home) {
				homes = append(homes, e.home)
			}
		}
	}
	return homes
}

// noteUse promotes an entry when a second application uses it. The caller is one of its users.
func (c *Cache) noteUse(e *entry, app id.App) {
	c.mu.Lock()
	second := e.OnlyApp != "" && e.OnlyApp != app.String()
	if second {
		e.OnlyApp = ""
	}
	r := e.record
	c.mu.Unlock()
	if second {
		_ = r.write(e.home) // or else it has to prove itself again after a restart
	}
}

// remove takes the record first, so that a crash leaves only what the next start sweeps.
// An entry on a disk that hangs is left for that start too, since the caller may be a container that is elsewhere.
func (c *Cache) remove(home string) {
	if !withinAny(c.config.Layout.Answering().Local, home) {
		return
	}
	err := os.Remove(home + recordSuffix)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		err = disk.RemoveIn(filepath.Dir(home), filepath.Base(home))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		c.config.Log.Warn("a cached file could not be removed; the next start tries again", "error", err)
	}
}
