package logs

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
)

// format is the version of the files in the state folder. They are not synced:
// one that a crash leaves empty is rebuilt from the log folders.
const format = 1

const (
	recordSuffix = ".json"
	expiredName  = "expired" + recordSuffix
	// maxThinned bounds the containers of an application whose lost files are counted.
	maxThinned = 1000
)

// record is what is stored of an application that has logs here.
type record struct {
	Format       int              `json:"format"`
	User         string           `json:"user"` // empty if unknown
	Began        time.Time        `json:"began"`
	Ended        time.Time        `json:"ended,omitzero"`
	Containers   int              `json:"containers"`   // that got a log folder
	SettledBytes int64            `json:"settledBytes"` // taken by those that are not tracked
	Attached     bool             `json:"attached,omitempty"`
	Archived     bool             `json:"archived,omitempty"`
	Thinned      map[string]int64 `json:"thinned,omitempty"` // how many files the cap has removed, by container
}

// app is guarded by Store.mu.
type app struct {
	record
	id      id.App
	refused error // its record cannot be read, so that and its logs are left as they are
	dirty   bool
	stale   bool // its logs must be measured before any is removed

	live, tracked int                       // containers
	unread        map[id.Container]struct{} // those whose attached reader has yet to reach the end
	heard         time.Time                 // from that reader

	busy     bool // being uploaded or removed
	uploaded time.Time
	failures int // of uploads, in a row
	retry    time.Time
}

func (a *app) ended() bool { return !a.Ended.IsZero() }

// app finds or makes an application's entry.
func (s *Store) app(which id.App, user string) *app {
	a := s.apps[which]
	if a == nil {
		now := time.Now()
		a = &app{id: which, record: record{Format: format, Began: now}, dirty: true, uploaded: now}
		s.apps[which] = a
	}
	if a.User == "" {
		a.User = user
	}
	return a
}

// EndApp says that an application has ended, or that the node is leaving it.
func (s *Store) EndApp(which id.App) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if a := s.apps[which]; a != nil && !a.ended() {
		a.Ended, a.dirty, a.retry = time.Now(), true, time.Time{}
	}
}

func (s *Store) statePath(name string) string { return filepath.Join(s.config.StateDir, name) }

func (s *Store) recordPath(app id.App) string { return s.statePath(app.String() + recordSuffix) }

// expiry is the stored form of Store.expired.
type expiry struct {
	Format int    `json:"format"`
	Newest string `json:"newest"`
}

func (s *Store) load(running map[id.App]string) error {
	if err := os.MkdirAll(s.config.StateDir, 0o700); err != nil {
		return err
	}
	var e expiry
	if err := readState(s.statePath(expiredName), &e); err != nil {
		return err
	}
	s.expired, _ = id.ParseApp(e.Newest) // none, if there is no file
	now := time.Now()
	for _, name := range names(s.config.StateDir) {
		which, err := id.ParseApp(strings.TrimSuffix(name, recordSuffix))
		if err != nil {
			continue
		}
		a := s.app(which, running[which])
		a.refused = readState(s.recordPath(which), &a.record)
		s.warnOf(a.refused, "an application's logs are neither served nor removed")
		a.stale, a.dirty = !a.ended() || a.Attached, !a.ended()
		if _, runs := running[which]; !runs && !a.ended() {
			a.Ended = now
		}
		if a.Attached {
			a.heard = now
		}
	}
	for which, user := range running {
		s.app(which, user).stale = true
	}
	return nil
}

// readState leaves into as it is if the file is missing, or a power cut has left it blank.
func readState[T any](path string, into *T) error {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(bytes.Trim(text, "\x00")) == 0 {
		return nil
	} else if err != nil {
		return err
	}
	var head struct{ Format int }
	err = json.Unmarshal(text, &head)
	switch {
	case head.Format > format:
		return fmt.Errorf("%s has format %d, and this Bobbin reads up to %d: run the newer Bobbin that wrote it", path, head.Format, format)
	case err != nil || head.Format < 1 || json.Unmarshal(text, into) != nil:
		return fmt.Errorf("%s is damaged: remove it and restart the node, which then makes a new one", path)
	}
	return nil
}

func writeState[T any](path string, state T) error {
	text, _ := json.Marshal(state) // it holds only numbers, times and text
	if err := os.WriteFile(path+".new", text, 0o600); err != nil {
		return errors.Join(err, os.Remove(path+".new"))
	}
	return os.Rename(path+".new", path)
}

// save writes a record if it has changed. A failure, as on a full disk, leaves it for the next time.
func (s *Store) save(a *app) {
	s.saving.Lock()
	defer s.saving.Unlock()
	s.mu.Lock()
	r, due := a.record, a.dirty && a.refused == nil && s.apps[a.id] == a
	r.Thinned, a.dirty = maps.Clone(r.Thinned), false
	s.mu.Unlock()
	if due && writeState(s.recordPath(a.id), r) != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		a.dirty = true
	}
}

func (s *Store) saveAll() {
	for _, a := range s.appsWhere(func(a *app) bool { return a.dirty }) {
		s.save(a)
	}
}

// appsWhere calls wanted under the lock.
func (s *Store) appsWhere(wanted func(*app) bool) (apps []*app) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, a := range s.apps {
		if wanted(a) {
			apps = append(apps, a)
		}
	}
	return apps
}
