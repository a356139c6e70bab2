package logs

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"os/user"
	"strconv"
	"sync"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/logarchive"
	"github.com/bobbin-cluster/bobbin/internal/storage"
)

const (
	maxUploads     = 4 // at once
	uploadInterval = 200 * time.Millisecond
	maxRetryPause  = time.Minute
)

// owesArchive reports whether an application's logs have yet to be uploaded in full.
func (s *Store) owesArchive(a *app) bool {
	return s.config.Archive.Enabled && !a.Archived && a.User != "" && a.Containers > 0
}

func (a *app) complete() bool { return a.ended() && a.live == 0 }

func (s *Store) archive(ctx context.Context) {
	slots := make(chan struct{}, maxUploads)
	every(ctx, uploadInterval, func(now time.Time) {
		due := func(a *app) bool {
			return s.owesArchive(a) && !now.Before(a.retry) && (a.complete() || now.Sub(a.uploaded) >= s.config.Archive.Roll)
		}
		s.uploadAll(ctx, &s.chores, slots, due)
	})
}

func (s *Store) uploadLast(ctx context.Context) {
	var uploads sync.WaitGroup
	s.uploadAll(ctx, &uploads, make(chan struct{}, maxUploads), func(a *app) bool { return s.owesArchive(a) && a.complete() })
	uploads.Wait()
}

// uploadAll returns once the last has begun.
func (s *Store) uploadAll(ctx context.Context, uploads *sync.WaitGroup, slots chan struct{}, due func(*app) bool) {
	for _, a := range s.oldestFirst(due) {
		select {
		case slots <- struct{}{}:
		case <-ctx.Done():
			return
		}
		uploads.Go(func() {
			defer func() { <-slots }()
			if s.claim(a, due) {
				s.upload(ctx, a)
			}
		})
	}
}

func (s *Store) upload(ctx context.Context, a *app) {
	s.mu.Lock()
	u := upload{store: s, app: a.id, record: a.record, last: a.complete()}
	s.mu.Unlock()
	err := u.run(ctx)

	s.mu.Lock()
	defer s.mu.Unlock()
	if a.busy = false; err == nil {
		a.uploaded, a.failures = time.Now(), 0
		a.Archived, a.dirty = u.last && a.Containers == u.record.Containers, true
		return
	}
	if a.failures == 0 && ctx.Err() == nil {
		s.config.Log.Warn("an application's logs could not be uploaded; they stay here, and the node keeps trying", "application", a.id.String(), "error", err)
	}
	a.retry = time.Now().Add(min(uploadInterval<<min(a.failures, 16), maxRetryPause))
	a.failures++
}

// asUser opens the archive with a user's rights. A file system that is mounted
// here takes those from the thread, so f must not hand the archive to another goroutine.
func (s *Store) asUser(ctx context.Context, name string, f func(logarchive.Archive) error) error {
	return s.asDaemon(ctx, name, func(archive logarchive.Archive) error {
		if !archive.Local() {
			return f(archive)
		}
		owner, err := s.config.Node.Account(name)
		if err != nil {
			return err
		}
		return owner.Do(func() error { return f(archive) })
	})
}

// asDaemon opens the archive with the daemon's own rights, giving a server this name.
func (s *Store) asDaemon(ctx context.Context, name string, f func(logarchive.Archive) error) error {
	mounts := storage.NewMounts(s.config.Storage, name)
	defer mounts.Close()
	archive, err := logarchive.Open(ctx, mounts, s.config.Archive.Settings)
	if err != nil {
		return err
	}
	return f(archive)
}

var daemonName = sync.OnceValue(func() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return strconv.Itoa(os.Getuid())
})

// sweepArchive removes old logs from the archive, whichever node wrote them. The nodes take turns.
func (s *Store) sweepArchive(ctx context.Context) {
	settings := s.config.Archive
	if settings.Retain == forever {
		return
	}
	every(ctx, settings.SweepInterval/2+rand.N(settings.SweepInterval/2+1), func(now time.Time) {
		var users []string
		err := s.asDaemon(ctx, daemonName(), func(archive logarchive.Archive) error {
			ours, err := archive.ClaimSweep(ctx, settings.SweepInterval)
			if ours && err == nil {
				users, err = archive.Users(ctx)
			}
			return err
		})
		for _, name := range users {
			err = errors.Join(err, s.asUser(ctx, name, func(archive logarchive.Archive) error { return archive.Sweep(ctx, name, now.Add(-settings.Retain)) }))
		}
		if ctx.Err() == nil {
			s.warnOf(err, "old logs could not be removed from the archive")
		}
	})
}
