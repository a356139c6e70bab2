package logs

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/disk"
)

// Relieve removes the logs that nobody waits for from some folders, the oldest first, until enough says so.
// If all of them together come to less than is needed, they would be lost in vain, and stay.
func (s *Store) Relieve(dirs []string, neededBytes int64, enough func() bool) {
	s.removing.Lock()
	defer s.removing.Unlock()
	there := map[string]bool{}
	for _, dir := range dirs {
		for _, name := range names(dir) {
			there[name] = true
		}
	}
	mayGo := func(a *app) bool { return s.spare(a, time.Now()) && there[a.id.String()] }
	if s.settledBytes(mayGo) >= neededBytes {
		s.removeApps(mayGo, enough)
	}
}

func (s *Store) settledBytes(counts func(*app) bool) (sum int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, a := range s.apps {
		if counts(a) {
			sum += a.SettledBytes
		}
	}
	return sum
}

// removeApps removes the logs of those that may go, in the order of their ends.
func (s *Store) removeApps(mayGo func(*app) bool, enough func() bool) {
	if enough() {
		return
	}
	for _, a := range s.oldestFirst(mayGo) {
		if s.claim(a, mayGo) {
			if s.removeApp(a); enough() {
				return
			}
		}
	}
}

func (s *Store) oldestFirst(wanted func(*app) bool) []*app {
	apps := s.appsWhere(wanted)
	s.mu.Lock()
	defer s.mu.Unlock()
	slices.SortFunc(apps, func(a, b *app) int { return cmp.Or(a.Ended.Compare(b.Ended), a.id.Compare(b.id)) })
	return apps
}

// claim makes an application busy, if it is not and is still as wanted.
func (s *Store) claim(a *app, wanted func(*app) bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if a.busy || a.refused != nil || s.apps[a.id] != a || !wanted(a) {
		return false
	}
	a.busy = true
	return true
}

func (s *Store) removeApp(a *app) {
	var errs []error
	for _, c := range s.containersOf(a.id) {
		errs = append(errs, s.removeContainer(c))
	}
	for _, dir := range s.folders() {
		errs = append(errs, disk.RemoveOwned(filepath.Join(dir, a.id.String())))
	}
	s.warnOf(cmp.Or(errs...), "some of an application's logs could not be removed")

	s.saving.Lock()
	defer s.saving.Unlock()
	s.mu.Lock()
	over, newest := a.over(), a.id.Compare(s.expired) > 0
	if a.busy, a.stale = false, true; over { // or else it has come back to the node
		delete(s.apps, a.id)
	}
	if newest {
		s.expired = a.id
	}
	s.mu.Unlock()
	if over {
		os.Remove(s.recordPath(a.id)) // if it stays, the next daemon tries again
		os.Remove(s.progressPath(a.id))
	}
	if newest {
		s.warnOf(writeState(s.statePath(expiredName), expiry{Format: format, Newest: a.id.String()}), "the removal of logs could not be noted")
	}
}

func (s *Store) removeContainer(c id.Container) error {
	var errs []error
	for _, dir := range s.folders() {
		errs = append(errs, disk.RemoveOwned(filepath.Join(dir, c.App().String(), c.String())))
	}
	return errors.Join(errs...)
}

// removeContainers removes the logs of ended containers, from the application
// that has the most, until the rest are within the budget.
func (s *Store) removeContainers(mayGo func(*app, id.Container) bool) {
	apps := s.appsWhere(func(a *app) bool { return a.SettledBytes > 0 && a.refused == nil })
	s.mu.Lock()
	allBytes, _ := s.totals()
	slices.SortFunc(apps, func(a, b *app) int { return cmp.Compare(b.SettledBytes, a.SettledBytes) })
	s.mu.Unlock()
	for _, a := range apps {
		if allBytes <= s.config.BudgetBytes {
			return
		}
		for _, c := range s.containersOf(a.id) {
			status, err := s.config.Node.Status(c) // one that is starting is not tracked yet
			s.mu.Lock()
			goes := allBytes > s.config.BudgetBytes && (err != nil || status.Ended) && s.tracked[c] == nil && mayGo(a, c)
			s.mu.Unlock()
			if goes {
				allBytes -= s.evict(a, c)
			}
		}
	}
}

func (s *Store) evict(a *app, c id.Container) (freedBytes int64) {
	freedBytes = s.diskBytesOf(c)
	s.warnOf(s.removeContainer(c), "a container's logs could not be removed")
	s.mu.Lock()
	defer s.mu.Unlock()
	a.SettledBytes, a.dirty = max(a.SettledBytes-freedBytes, 0), true
	return freedBytes
}
