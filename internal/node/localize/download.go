package localize

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/bobbin-cluster/bobbin/internal/node/disk"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// The folders that hold entries, beneath a local folder. Hadoop keeps an
// application's inside its own folder, but there its containers could replace them.
const (
	entriesDir    = "filecache"
	appEntriesDir = "appcache/" + entriesDir
)

var entriesDirs = []string{entriesDir, "usercache/*/" + entriesDir, "usercache/*/" + appEntriesDir}

func within(dir, path string) bool { return strings.HasPrefix(path, dir+"/") }

func withinAny(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return within(dir, path) })
}

// begin starts a download that belongs to no one container. The caller holds c.mu.
func (c *Cache) begin(a *app, k key, order Order) *entry {
	ctx, cancel := context.WithCancel(context.Background())
	e := &entry{record: record{Key: k}, cancel: cancel, done: make(chan struct{})}
	c.entries[k] = e
	c.turn++
	turn := c.turn
	c.downloads.Go(func() {
		defer cancel()
		r := record{Format: format, Boot: c.config.Boot, Key: k, Name: order.name(), OnlyApp: order.App.String()}
		home, err := c.download(ctx, a.slots, turn, order, &r)
		c.update(func() {
			defer close(e.done)
			if e.err = err; err != nil {
				c.retire(e) // so that the next container tries afresh
				return
			}
			e.record, e.home = r, home
			c.admit(e, a)
			if e.retired {
				c.retire(e)
			}
			c.trim(c.config.BudgetBytes)
		})
	})
	return e
}

// download makes an entry, or leaves nothing.
func (c *Cache) download(ctx context.Context, slots chan struct{}, turn int, order Order, r *record) (home string, err error) {
	select {
	case slots <- struct{}{}:
		defer func() { <-slots }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if home, err = c.makeHome(r.Key, turn); err != nil {
		return "", err
	}
	if r.SizeBytes, err = c.config.Source.Download(ctx, order, home); err == nil {
		err = c.unlock(home, r.Key)
	}
	if err == nil {
		err = r.write(home)
	}
	if err != nil {
		c.remove(home)
	}
	return home, err
}

func (c *Cache) makeHome(k key, turn int) (string, error) {
	usable, err := c.config.Layout.Usable()
	if err != nil {
		return "", err
	}
	i := turn % len(usable.Local)
	local, dir := usable.Local[i], entriesDir
	if k.Scope == protocol.Application {
		dir = appEntriesDir
	}
	if k.Scope != protocol.Public {
		if dir, err = filepath.Rel(local, filepath.Join(usable.UserDirs(k.User)[i], dir)); err != nil {
			return "", err
		}
	}
	if err := disk.MakePassable(local, dir); err != nil {
		return "", err
	}
	home := filepath.Join(local, dir, rand.Text())
	return home, os.Mkdir(home, 0o700)
}

// unlock lets in those whom a finished entry is for. It stays the daemon's, so they can only read.
func (c *Cache) unlock(home string, k key) error {
	switch {
	case k.UID == 0:
		return nil
	case k.Scope == protocol.Public:
		return os.Chmod(home, dirMode)
	}
	err := unix.Setxattr(home, "system.posix_acl_access", readableBy(k.UID), 0)
	if errors.Is(err, errors.ErrUnsupported) {
		// The files are still private and read-only, but their user could put others in their place.
		return errors.Join(os.Chmod(home, 0o500), os.Chown(home, int(k.UID), -1))
	}
	return err
}

// readableBy returns the access list u::rwx,u:UID:r-x,g::---,m::r-x,o::---, as Linux stores it.
func readableBy(uid uint32) []byte {
	const version, unnamed = 2, ^uint32(0)
	const owner, user, group, mask, others = 0x01, 0x02, 0x04, 0x10, 0x20
	type rule struct {
		tag, rights uint16
		id          uint32
	}
	list, _ := binary.Append(binary.LittleEndian.AppendUint32(nil, version), binary.LittleEndian, []rule{
		{owner, 7, unnamed}, {user, 5, uid}, {group, 0, unnamed}, {mask, 5, unnamed}, {others, 0, unnamed},
	})
	return list
}
