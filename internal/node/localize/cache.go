// Package localize fetches and unpacks the files that containers start with.
package localize

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// Cache holds each application's files on one node, fetching each once however
// many containers want it. Every visibility is treated as APPLICATION.
type Cache struct {
	download Download
	slots    chan struct{}

	mu   sync.Mutex
	apps map[id.App]*scope
}

// scope is the files that some containers share.
type scope struct {
	entries map[key]*entry
	fetches sync.WaitGroup
}

type key struct {
	source         string
	modifiedMillis int64
	kind           protocol.FileKind
	pattern        string
}

// entry is a file that is here or on its way. One that failed or was abandoned
// leaves its scope, so that the next container tries afresh.
type entry struct {
	waiters int
	cancel  context.CancelFunc
	done    chan struct{}
	path    string // set before done
	err     error
}

// NewCache returns a cache that runs at most so many fetches at once.
func NewCache(download Download, concurrency int) *Cache {
	return &Cache{download: download, slots: make(chan struct{}, concurrency), apps: map[id.App]*scope{}}
}

// Fetch returns where each file lies, in order. Those that are not here yet are
// read as the user, and go beneath dir.
func (c *Cache) Fetch(ctx context.Context, app id.App, user, dir string, files []protocol.File) ([]string, error) {
	paths := make([]string, len(files))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(cap(c.slots))
	for i, file := range files {
		group.Go(func() (err error) {
			if paths[i], err = c.await(ctx, app, user, dir, file); err != nil {
				return fmt.Errorf("could not fetch %q from %s: %w", file.Name, file.Source.Redacted(), err)
			}
			return nil
		})
	}
	return paths, group.Wait()
}

// Drop forgets the files of an application for which no Fetch is under way. It
// returns once nothing writes among them, so that the caller can remove them.
func (c *Cache) Drop(app id.App) {
	c.mu.Lock()
	s := c.apps[app]
	delete(c.apps, app)
	c.mu.Unlock()
	if s != nil {
		s.fetches.Wait()
	}
}

// Close drops every application.
func (c *Cache) Close() {
	c.mu.Lock()
	apps := slices.Collect(maps.Keys(c.apps))
	c.mu.Unlock()
	for _, app := range apps {
		c.Drop(app)
	}
}

func (c *Cache) await(ctx context.Context, app id.App, user, dir string, file protocol.File) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	k := key{source: file.Source.String(), modifiedMillis: file.Modified.UnixMilli(), kind: file.Kind, pattern: file.Pattern}
	c.mu.Lock()
	s := c.apps[app]
	if s == nil {
		s = &scope{entries: map[key]*entry{}}
		c.apps[app] = s
	}
	e := s.entries[k]
	if e == nil {
		e = c.begin(s, k, user, dir, file)
	}
	e.waiters++
	c.mu.Unlock()

	select {
	case <-e.done:
		return e.path, e.err
	case <-ctx.Done():
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if e.waiters--; e.waiters == 0 && e.path == "" {
		e.cancel()
		s.evict(k, e)
	}
	return "", ctx.Err()
}

// begin starts a fetch that belongs to no one container.
func (c *Cache) begin(s *scope, k key, user, dir string, file protocol.File) *entry {
	ctx, cancel := context.WithCancel(context.Background())
	e := &entry{cancel: cancel, done: make(chan struct{})}
	s.entries[k] = e
	s.fetches.Go(func() {
		defer cancel()
		path, err := c.fetch(ctx, user, dir, file)
		c.mu.Lock()
		defer c.mu.Unlock()
		if e.path, e.err = path, err; err != nil {
			s.evict(k, e)
		}
		close(e.done)
	})
	return e
}

func (s *scope) evict(k key, e *entry) {
	if s.entries[k] == e {
		delete(s.entries, k)
	}
}

func (c *Cache) fetch(ctx context.Context, user, dir string, file protocol.File) (string, error) {
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	home, err := os.MkdirTemp(dir, "")
	if err != nil {
		return "", err
	}
	name, err := c.download(ctx, user, file, home)
	if err != nil {
		os.RemoveAll(home)
		return "", err
	}
	return filepath.Join(home, name), nil
}
