package logs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// Bounds on one walk of a container's folder.
const (
	maxEntries = 20_000
	maxDepth   = 16
)

// blockBytes is the usual unit in which a disk is given out and taken back.
const blockBytes = 4 << 10

// folder is one container's open log folder. The container controls what is in
// it, so a log is only a plain file of the folder's owner that no link leads to.
type folder struct {
	*os.Root
	container id.Container
	owner     uint32
}

// open returns nil if the container has no logs here.
func (s *Store) open(container id.Container) *folder {
	for _, dir := range s.folders() {
		path := filepath.Join(dir, container.App().String(), container.String())
		info, err := os.Lstat(path)
		if err != nil || !info.IsDir() {
			continue
		}
		if rights := withheld(info); rights != 0 {
			_ = os.Chmod(path, info.Mode()|rights) // or else it cannot be opened
		}
		// With the dot it fails at once if a FIFO has taken the folder's place.
		if root, err := os.OpenRoot(path + "/."); err == nil {
			return &folder{Root: root, container: container, owner: stat(info).Uid}
		}
	}
	return nil
}

func stat(info fs.FileInfo) *syscall.Stat_t { return info.Sys().(*syscall.Stat_t) }

var isRoot = os.Geteuid() == 0

// withheld returns the rights that a container of the daemon's own user has taken from it.
func withheld(info fs.FileInfo) fs.FileMode {
	switch {
	case isRoot:
		return 0
	case info.IsDir():
		return 0o700 &^ info.Mode()
	}
	return 0o600 &^ info.Mode()
}

// entry is anything in a container's folder.
type entry struct {
	name string
	info fs.FileInfo
}

func (e entry) tooDeep() bool { return e.info.IsDir() && strings.Count(e.name, "/") >= maxDepth }

// shared reports whether a file has another name, perhaps elsewhere, and so must not be altered.
func (e entry) shared() bool { return !e.info.IsDir() && stat(e.info).Nlink > 1 }

// walk returns up to maxEntries entries, in the order of their names.
func (f *folder) walk() []entry {
	var entries []entry
	for dirs := []string{"."}; len(dirs) > 0 && len(entries) < maxEntries; dirs = dirs[1:] {
		d, err := f.OpenFile(dirs[0], os.O_RDONLY|syscall.O_DIRECTORY, 0)
		if err != nil {
			continue
		}
		names, _ := d.Readdirnames(maxEntries - len(entries))
		d.Close()
		for _, name := range names {
			e := entry{name: filepath.Join(dirs[0], name)}
			if e.info, err = f.Lstat(e.name); err != nil {
				continue
			}
			if entries = append(entries, e); e.info.IsDir() && !e.tooDeep() {
				f.unlock(e)
				dirs = append(dirs, e.name)
			}
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.name, b.name) })
	return entries
}

func (f *folder) unlock(e entry) {
	if rights := withheld(e.info); rights != 0 && !e.shared() {
		_ = f.Chmod(e.name, e.info.Mode()|rights) // what follows names a failure
	}
}

func (f *folder) isLog(info fs.FileInfo) bool {
	return info.Mode().IsRegular() && stat(info).Uid == f.owner
}

// list returns the logs, and how many other plain files there are.
func (f *folder) list() (logs []entry, others int64) {
	for _, e := range f.walk() {
		if f.isLog(e.info) && len(logs) < maxFiles {
			logs = append(logs, e)
		} else if e.info.Mode().IsRegular() {
			others++
		}
	}
	return logs, others
}

// gapIn opens a log only if it is large enough to have one.
func (f *folder) gapIn(e entry) (g gap) {
	if e.info.Size() > minHeadBytes {
		if file, err := f.file(e.name, os.O_RDONLY); err == nil {
			g = file.gap
			file.Close()
		}
	}
	return g
}

// file opens a log. Any error but fs.ErrNotExist is a refusal.
func (f *folder) file(name string, flag int) (*file, error) {
	opened, err := f.openLog(filepath.Clean(name), flag)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return opened, err
	}
	if wrapped, ok := errors.AsType[*fs.PathError](err); ok {
		err = wrapped.Err
	}
	return nil, protocol.Refuse(protocol.ErrInvalid, "cannot read the log %q: %v", name, err)
}

var errNoLog = errors.New("it is not a plain file of the container's user")

func (f *folder) openLog(name string, flag int) (*file, error) {
	seen, err := f.Lstat(name)
	if err != nil {
		return nil, err
	}
	for dir := filepath.Dir(name); dir != "."; dir = filepath.Dir(dir) {
		if info, err := f.Lstat(dir); err != nil || !info.IsDir() {
			return nil, errNoLog
		}
	}
	if !f.isLog(seen) {
		return nil, errNoLog
	}
	f.unlock(entry{name, seen})
	// The flags, and the second look, are for what takes its place meanwhile.
	opened, err := f.OpenFile(name, flag|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	l := &file{File: opened, container: f.container}
	if l.info, err = opened.Stat(); err == nil && !f.isLog(l.info) {
		err = errNoLog
	}
	if err == nil {
		err = l.findGap()
	}
	if err != nil {
		opened.Close()
		return nil, err
	}
	return l, nil
}

// diskBytes is what a folder with these entries takes. Each counts for a block at least, so that files are bounded too.
func diskBytes(entries []entry) int64 {
	total := int64(blockBytes)
	for _, e := range entries {
		total += max(stat(e.info).Blocks*512, blockBytes)
	}
	return total
}

// containersOf returns those of an application that have a folder, in order.
func (s *Store) containersOf(app id.App) []id.Container {
	var containers []id.Container
	for _, dir := range s.folders() {
		for _, name := range names(filepath.Join(dir, app.String())) {
			if c, err := id.ParseContainer(name); err == nil && c.App() == app {
				containers = append(containers, c)
			}
		}
	}
	slices.SortFunc(containers, id.Container.Compare)
	return slices.Compact(containers)
}

func names(dir string) []string {
	f, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil
	}
	defer f.Close()
	all, _ := f.Readdirnames(0)
	return all
}
