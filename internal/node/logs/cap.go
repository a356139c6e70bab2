package logs

import (
	"cmp"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/node/launch"
)

const (
	// maxFiles bounds the entries of a container's folder, of any kind.
	maxFiles = 1000
	// minShareBytes is the least of the cap that a file gets, so a small cap allows fewer files.
	minShareBytes = 16 << 10

	// journalName is where the masters of Bobbin's own frameworks tell their
	// clients what happens. A gap would blind those, so it has a cap of its own.
	journalName     = "events"
	journalCapBytes = 1 << 30
)

// streams are the files that an attached reader takes.
var streams = [...]string{launch.Stdout, launch.Stderr}

// limit is what one container's logs are held to.
type limit struct {
	capBytes int64
	master   bool
	live     bool
	// unread is where each stream's attached reader has got to, or nil if none waits.
	unread *[len(streams)]int64
	punch  punchFunc
}

// usage is what a container's logs come to.
type usage struct {
	diskBytes    int64
	writtenBytes int64
	removedFiles int64
	unreadBytes  int64 // in streams that are over their share of the cap
}

// hold keeps a folder within a limit.
func (f *folder) hold(l limit) (u usage, err error) {
	entries := f.walk()
	if l.capBytes == 0 {
		return usage{diskBytes: diskBytes(entries)}, nil
	}
	// A walk sees only so many, and a container that makes them as fast must not keep us for ever.
	for range 64 {
		removed := f.thin(entries, int(min(maxFiles, l.capBytes/minShareBytes)))
		if removed == 0 {
			break
		}
		u.removedFiles, entries = u.removedFiles+removed, f.walk()
	}
	shareBytes, over := f.divide(entries, l, &u)
	for _, e := range over {
		err = errors.Join(err, f.shorten(e, shareBytes, l, &u))
	}
	if len(over) > 0 {
		entries = f.walk()
	}
	u.diskBytes = diskBytes(entries)
	return u, err
}

func (e entry) isStream() bool { return slices.Contains(streams[:], e.name) }

// thin removes all but the oldest and the newest entries, and says how many went.
func (f *folder) thin(entries []entry, keep int) (removed int64) {
	doomed := map[string]bool{}
	for _, e := range entries {
		if e.tooDeep() {
			doomed[e.name] = true
		}
	}
	if excess := len(entries) - keep; excess > 0 {
		spare := byAge(slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return e.isStream() || e.name == journalName }))
		for _, e := range spare[(len(spare)-excess)/2:][:excess] {
			doomed[e.name] = true
		}
	}
	for _, e := range entries { // a folder comes before what is in it
		if doomed[filepath.Dir(e.name)] {
			doomed[e.name] = true
		}
		if doomed[e.name] && f.RemoveAll(e.name) == nil {
			removed++
		}
	}
	return removed
}

// byAge puts the oldest first. A folder is as new as the newest thing in it.
func byAge(entries []entry) []entry {
	newest := map[string]time.Time{}
	for _, e := range entries {
		for name := e.name; name != "." && e.info.ModTime().After(newest[name]); name = filepath.Dir(name) {
			newest[name] = e.info.ModTime()
		}
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return newest[a.name].Compare(newest[b.name]) })
	return entries
}

// divide shares out the cap. Small files stay whole, and the rest get equal parts of what those leave.
func (f *folder) divide(entries []entry, l limit, u *usage) (shareBytes int64, over []entry) {
	type sized struct {
		entry
		sizeBytes int64
	}
	var logs []sized
	for _, e := range entries {
		switch {
		case !f.isLog(e.info):
		case l.master && e.name == journalName && e.info.Size() <= journalCapBytes:
		default:
			// A sparse file can claim any size, and the sum must not overflow.
			logs = append(logs, sized{e, min(e.info.Size(), math.MaxInt64/maxEntries)})
			u.writtenBytes += logs[len(logs)-1].sizeBytes
		}
	}
	if u.writtenBytes <= l.capBytes {
		return 0, nil
	}
	slices.SortFunc(logs, func(a, b sized) int { return cmp.Compare(a.sizeBytes, b.sizeBytes) })
	leftBytes := l.capBytes
	for len(logs) > 0 && logs[0].sizeBytes <= leftBytes/int64(len(logs)) {
		leftBytes, logs = leftBytes-logs[0].sizeBytes, logs[1:]
	}
	for _, log := range logs {
		over = append(over, log.entry)
	}
	return leftBytes / int64(len(logs)), over
}

func (f *folder) shorten(e entry, shareBytes int64, l limit, u *usage) error {
	if e.shared() { // a cut would damage the file under its other name too
		if e.isStream() {
			return nil
		}
		u.removedFiles++
		return f.Remove(e.name)
	}
	unread, awaited := int64(math.MaxInt64), l.unread != nil && e.isStream()
	if awaited {
		unread = l.unread[slices.Index(streams[:], e.name)]
		u.unreadBytes = max(u.unreadBytes, e.info.Size()-unread)
	}
	file, err := f.file(e.name, os.O_RDWR)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	return file.cut(shareBytes, unread, awaited && l.live, l.punch)
}
