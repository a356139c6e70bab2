// Package localize fetches and unpacks the files that containers start with, and
// keeps them for those that come later.
//
// Each fetched file is an entry: a folder of the daemon's, with a record beside it
// that is written last and removed first. Entries lie where no user can write, so
// whatever the cache finds there after a restart is its own work.
package localize

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/account"
	"github.com/bobbin-cluster/bobbin/internal/node/disk"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// Config describes a cache.
type Config struct {
	Source      Source
	Layout      disk.Layout
	HoldsDir    string // takes a note of the shared entries that each container uses
	Boot        string // differs each time that the machine starts
	BudgetBytes int64  // for PUBLIC and PRIVATE entries
	Fetches     int    // at once, for each application
	Log         *slog.Logger
}

// Cache holds the files of a node's containers. It is safe for concurrent use.
type Cache struct {
	config    Config
	downloads sync.WaitGroup

	mu          sync.Mutex
	entries     map[key]*entry
	apps        map[id.App]*app
	holds       map[id.Container][]*entry
	sharedBytes int64
	turn        int      // of the local folders
	doomed      []*entry // to be removed once mu is released
}

// app is what an application's containers have in common.
type app struct {
	slots chan struct{}
	keys  map[key]key // what each request came to, so that all its containers get the same
	own   []*entry
}

// entry is a file that is here or on its way.
type entry struct {
	record
	home    string // its folder
	users   int    // containers that hold it or wait for it
	used    time.Time
	retired bool // it has left the index, and goes with its last user

	cancel context.CancelFunc
	done   chan struct{}
	ready  bool
	err    error // set before done
}

func (e *entry) path() string { return filepath.Join(e.home, e.Name) }

// Claimant is a container that needs files.
type Claimant struct {
	ID      id.Container
	User    string
	Account *account.Account
}

// update changes the books, and then removes the entries that have lost their place in them.
func (c *Cache) update(change func()) (freedBytes int64) {
	c.mu.Lock()
	change()
	doomed := c.doomed
	c.doomed = nil
	c.mu.Unlock()
	for _, e := range doomed {
		c.remove(e.home)
		freedBytes += e.SizeBytes
	}
	return freedBytes
}

// Fetch returns where each file lies, in order. They stay there until [Cache.Release].
func (c *Cache) Fetch(ctx context.Context, who Claimant, files []protocol.File) ([]string, error) {
	if len(files) == 0 {
		return nil, nil
	}
	c.mu.Lock()
	a := c.app(who.ID.App())
	c.mu.Unlock()
	entries, paths := make([]*entry, len(files)), make([]string, len(files))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(c.config.Fetches)
	for i, file := range files {
		group.Go(func() (err error) {
			if entries[i], err = c.obtain(ctx, who, a, file); err != nil {
				return fmt.Errorf("could not fetch %q from %s: %w", file.Name, file.Source.Redacted(), err)
			}
			paths[i] = entries[i].path()
			return nil
		})
	}
	err := group.Wait()
	if err == nil {
		err = c.saveHolds(who.ID, entries)
	}
	if err != nil {
		c.Release(who.ID)
		return nil, err
	}
	return paths, nil
}

func (c *Cache) app(which id.App) *app {
	if c.apps[which] == nil {
		c.apps[which] = &app{slots: make(chan struct{}, c.config.Fetches), keys: map[key]key{}}
	}
	return c.apps[which]
}

// obtain keeps a file for its user alone if it was called PUBLIC but not everybody may read it.
func (c *Cache) obtain(ctx context.Context, who Claimant, a *app, file protocol.File) (*entry, error) {
	order := Order{File: file, App: who.ID.App(), User: who.User, Account: who.Account}
	k, err := c.resolve(ctx, a, order)
	if err != nil {
		return nil, err
	}
	order.Version = k.Version
	if k.Scope != protocol.Public {
		return c.await(ctx, who.ID, a, k, order)
	}
	e, err := c.await(ctx, who.ID, a, k, order.forAnybody())
	if !errors.Is(err, fs.ErrPermission) {
		return e, err
	}
	k = keyOf(order, protocol.Private)
	c.remember(a, order, k)
	return c.await(ctx, who.ID, a, k, order)
}

// await makes a container a user of the entry for k, and waits until that is ready.
func (c *Cache) await(ctx context.Context, container id.Container, a *app, k key, order Order) (*entry, error) {
	for ctx.Err() == nil {
		c.mu.Lock()
		e := c.entries[k]
		if e == nil {
			e = c.begin(a, k, order)
		}
		found := e.ready
		e.users++
		c.holds[container] = append(c.holds[container], e)
		c.mu.Unlock()

		if found && !c.intact(e) {
			c.update(func() { c.retire(e) })
			continue
		}
		select {
		case <-e.done:
			if e.err == nil {
				c.noteUse(e, order.App)
			}
			return e, e.err
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

// intact reports whether an entry is on a usable disk, and nobody has cleared that.
func (c *Cache) intact(e *entry) bool {
	usable, _ := c.config.Layout.Usable()
	if !withinAny(usable.Local, e.home) {
		return false
	}
	_, err := os.Lstat(e.path())
	return err == nil
}

// Release says that a container needs its files no more. A download that nobody else awaits is cancelled.
func (c *Cache) Release(container id.Container) {
	var shared []*entry
	now := time.Now()
	c.update(func() {
		for _, e := range c.holds[container] {
			if e.ready && e.Key.shared() {
				shared = append(shared, e)
			}
			if e.users, e.used = e.users-1, now; e.users == 0 && (e.retired || !e.ready) {
				c.retire(e)
			}
		}
		delete(c.holds, container)
		c.trim(c.config.BudgetBytes)
	})
	if len(shared) > 0 {
		c.forgetHolds(container, shared, now)
	}
}

// Drop removes the files that are an application's alone.
func (c *Cache) Drop(which id.App) {
	c.update(func() {
		if a := c.apps[which]; a != nil {
			for _, e := range a.own {
				c.retire(e)
			}
			delete(c.apps, which)
		}
	})
}

// Close waits for the downloads that were cancelled. No Fetch may be under way.
func (c *Cache) Close() { c.downloads.Wait() }
