package logs

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/account"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

var testApp = id.App{Cluster: 1, Seq: 1}

func nth(n int64) id.Container { return of(1, n) }

func of(app int32, n int64) id.Container {
	return id.NewContainer(id.Attempt{App: id.App{Cluster: 1, Seq: app}, Seq: 1}, 0, n)
}

// node knows the containers that are stored in it, and whether each has ended.
type node struct {
	sync.Map
	paces atomic.Int32
	owner *account.Account
}

func (n *node) Status(c id.Container) (protocol.ContainerStatus, error) {
	if ended, ok := n.Load(c); ok {
		return protocol.ContainerStatus{Ended: ended.(bool)}, nil
	}
	return protocol.ContainerStatus{}, protocol.ErrUnknownContainer
}

func (n *node) Pace(id.Container, int64, int64)          { n.paces.Add(1) }
func (n *node) Account(string) (*account.Account, error) { return n.owner, nil }

func (n *node) begin(t testing.TB, s *Store, c Container) id.Container {
	c.User = "ada"
	n.Store(c.ID, false)
	nodetest.Must(t, os.MkdirAll(s.path(c.ID, ""), 0o700))
	s.Begin(c)
	return c.ID
}

func (n *node) end(s *Store, c id.Container) {
	n.Store(c, true)
	s.End(c)
	n.Delete(c)
}

// run has a container print something and end.
func (n *node) run(t testing.TB, s *Store, c id.Container, stdout string) {
	n.begin(t, s, Container{ID: c})
	write(t, s.path(c, "stdout"), stdout)
	n.end(s, c)
}

// newStore returns one with the least cap, whose chores are left to the test.
func newStore(t testing.TB, adjust func(*Settings)) (*Store, *node) {
	n := &node{}
	config := Config{
		Settings: ReadSettings(conf.New().Reader()), ID: id.Node{Host: "127.0.0.1", Port: 4000}, Dirs: []string{t.TempDir(), t.TempDir()},
		StateDir: t.TempDir(), Storage: conf.New(), Node: n, Log: slog.New(slog.DiscardHandler),
	}
	if config.CapBytes = minCapBytes; adjust != nil {
		adjust(&config.Settings)
	}
	return reopen(t, config, nil), n
}

func reopen(t testing.TB, config Config, running map[id.App]string, adopted ...Container) *Store {
	s, err := Open(config, running, adopted)
	nodetest.Must(t, err)
	t.Cleanup(s.watcher.notifier.close)
	return s
}

func (s *Store) path(c id.Container, name string) string {
	return filepath.Join(s.config.Dirs[c.Seq%2], c.App().String(), c.String(), name)
}

// tick checks a container as the timer would.
func (s *Store) tick(c id.Container) { s.check(s.find(c), false) }

func (s *Store) text(t *testing.T, c id.Container, name string) string {
	t.Helper()
	var text strings.Builder
	nodetest.Must(t, s.copyLog(&text, c, name, 0))
	return text.String()
}

func (s *Store) holds(c id.Container) bool {
	_, err := os.Lstat(s.path(c, ""))
	return err == nil
}

func write(t testing.TB, path, text string) {
	nodetest.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	nodetest.Must(t, os.WriteFile(path, []byte(text), 0o600))
}

func add(t *testing.T, path, text string) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	nodetest.Must(t, err)
	defer f.Close()
	_, err = f.WriteString(text)
	nodetest.Must(t, err)
}
