package localize

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/account"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// homeName keeps the sweep to what a cache has made.
var homeName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Z2-7]{26,}$`) })

// Open takes over the entries of an earlier daemon, for the containers that it
// left, and sweeps away those that are half done or that nothing can use again.
func Open(config Config, adopted []id.Container) (*Cache, error) {
	if err := os.MkdirAll(config.HoldsDir, 0o700); err != nil {
		return nil, err
	}
	c := &Cache{config: config, entries: map[key]*entry{}, apps: map[id.App]*app{}, holds: map[id.Container][]*entry{}}
	// Only these applications will ever be dropped.
	apps := map[string]id.App{}
	for app := range config.Layout.Apps() {
		apps[app.String()] = app
	}
	for _, container := range adopted {
		apps[container.App().String()] = container.App()
	}
	found := map[string]*entry{}
	for _, home := range c.homes() {
		if e := c.adopt(home, apps); e != nil {
			found[home] = e
		}
	}
	if err := c.adoptHolds(adopted, found); err != nil {
		return nil, err
	}
	c.update(func() {
		for _, e := range found {
			if c.entries[e.Key] != e { // it was on its way out
				c.retire(e)
			}
		}
		c.trim(config.BudgetBytes)
	})
	return c, nil
}

// homes returns the folder of every entry of which there is any trace. It passes
// over a disk that cannot be read, and over folders that a user could have written.
func (c *Cache) homes() []string {
	homes := map[string]bool{}
	for _, local := range c.config.Layout.Local {
		for _, pattern := range entriesDirs {
			dirs, _ := fs.Glob(os.DirFS(local), pattern)
			for _, dir := range dirs {
				dir = filepath.Join(local, dir)
				if info, err := os.Lstat(dir); err != nil || !info.IsDir() || account.OwnerOf(info) != nil {
					continue
				}
				files, _ := os.ReadDir(dir)
				for _, file := range files {
					if name, _, _ := strings.Cut(file.Name(), "."); homeName().MatchString(name) {
						homes[filepath.Join(dir, name)] = true
					}
				}
			}
		}
	}
	return slices.Sorted(maps.Keys(homes))
}

func (c *Cache) adopt(home string, apps map[string]id.App) *entry {
	_ = os.Remove(home + recordSuffix + draftSuffix)
	r, err := readJSON[record](home + recordSuffix)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		c.config.Log.Warn("a cached file is neither used nor removed: remove it and its record once no container needs it", "folder", home, "error", err)
		return nil
	}
	owner, live := apps[r.Key.App]
	if err != nil || r.Boot != c.config.Boot || r.Key.Scope == protocol.Application && !live {
		c.remove(home)
		return nil
	}
	e := &entry{record: r, home: home, cancel: func() {}, done: make(chan struct{})}
	close(e.done)
	if info, err := os.Stat(home + recordSuffix); err == nil {
		e.used = info.ModTime()
	}
	var a *app
	if live {
		a = c.app(owner)
	}
	c.admit(e, a)
	c.entries[r.Key] = e
	return e
}

func (c *Cache) adoptHolds(adopted []id.Container, found map[string]*entry) error {
	live := map[string]bool{}
	for _, container := range adopted {
		h, err := readJSON[holds](c.holdsFile(container))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			c.config.Log.Warn("no cached file is evicted until a container ends, since it may use any", "container", container.String(), "error", err)
			h.Homes = slices.Collect(maps.Keys(found))
		}
		if a := c.apps[container.App()]; a != nil {
			for _, e := range a.own {
				h.Homes = append(h.Homes, e.home)
			}
		}
		for _, home := range h.Homes {
			if e := found[home]; e != nil {
				e.users++
				c.holds[container] = append(c.holds[container], e)
				live[container.String()] = live[container.String()] || e.Key.shared()
			}
		}
	}
	files, err := os.ReadDir(c.config.HoldsDir)
	for _, file := range files {
		if !live[file.Name()] {
			err = errors.Join(err, os.Remove(filepath.Join(c.config.HoldsDir, file.Name())))
		}
	}
	return err
}
