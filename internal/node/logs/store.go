// Package logs keeps containers' logs: it serves them, holds each container to a
// cap and the node to a budget, and copies them to the shared file system.
package logs

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/account"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// Node is what the store needs of its node.
type Node interface {
	// Status fails if the node knows nothing of the container.
	Status(id.Container) (protocol.ContainerStatus, error)
	// Pace says that a container's attached reader lives, and has taken at least so much.
	Pace(container id.Container, stdoutBytes, stderrBytes int64)
	// Account returns who a user's containers run as.
	Account(user string) (*account.Account, error)
}

// Config describes a store.
type Config struct {
	Settings
	ID       id.Node
	Dirs     []string
	StateDir string       // the daemon's alone
	Storage  *conf.Config // describes the archive's file system
	Node     Node
	Log      *slog.Logger
}

// Store keeps the logs in a node's log folders. It holds in memory a little for
// each application and each running container, and nothing for those that have ended.
type Store struct {
	config  Config
	usable  atomic.Pointer[[]string]
	watcher *watcher
	punch   punchFunc
	chores  sync.WaitGroup

	saving   sync.Mutex // orders the writes of records; taken before mu
	removing sync.Mutex // held while logs are chosen and removed; taken before saving

	mu       sync.Mutex
	apps     map[id.App]*app
	tracked  map[id.Container]*tracked
	capBytes int64  // lower than the settings' while running containers alone break the budget
	expired  id.App // the newest whose logs have been removed
}

// Container is what the store must know of one.
type Container struct {
	ID     id.Container
	User   string
	Master bool
	Paced  bool // an attached reader takes its streams
}

// Open takes over from an earlier daemon, given the applications that have not
// ended, with their users, and the containers that it left.
func Open(config Config, running map[id.App]string, adopted []Container) (*Store, error) {
	s := &Store{config: config, punch: punchHole, apps: map[id.App]*app{}, tracked: map[id.Container]*tracked{}, capBytes: config.CapBytes}
	s.Use(config.Dirs)
	if err := s.load(running); err != nil {
		return nil, err
	}
	for _, c := range adopted {
		a := s.app(c.ID.App(), c.User)
		c.Paced = a.Attached && !c.Master
		s.track(a, c)
	}
	s.watcher = newWatcher()
	return s, nil
}

// Use says which folders may be touched: those whose disks answer.
func (s *Store) Use(dirs []string) { s.usable.Store(&dirs) }

func (s *Store) folders() []string { return *s.usable.Load() }

// Keep begins to look after the logs, until ctx ends.
func (s *Store) Keep(ctx context.Context) {
	s.chores.Go(func() { s.watchSizes(ctx) })
	s.chores.Go(func() { s.tidy(ctx) })
	if s.config.Archive.Enabled {
		s.chores.Go(func() { s.archive(ctx) })
		s.chores.Go(func() { s.sweepArchive(ctx) })
	}
}

// closePatience is how long a daemon's end waits for uploads, and for slow disks.
const closePatience = 30 * time.Second

// Close follows the end of Keep's context. It uploads the logs of the
// applications that have ended, since the node may never be started again.
func (s *Store) Close() {
	s.watcher.notifier.close()
	ctx, done := context.WithTimeout(context.Background(), closePatience)
	go func() {
		defer done()
		s.chores.Wait()
		if s.config.Archive.Enabled {
			s.uploadLast(ctx)
		}
	}()
	<-ctx.Done()
	s.saveAll()
}

// every calls f at once, and then after each pause, until ctx ends.
func every(ctx context.Context, pause time.Duration, f func(now time.Time)) {
	for ctx.Err() == nil {
		f(time.Now())
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

func (s *Store) warnOf(err error, message string) {
	if err != nil {
		s.config.Log.Warn(message, "error", err)
	}
}
