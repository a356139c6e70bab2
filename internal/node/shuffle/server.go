// Package shuffle is a node's mapreduce_shuffle service: it serves what maps have
// left on the node to whoever holds their job's secret.
package shuffle

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/disk"
)

// PortKey names the service's port.
const PortKey = "mapreduce.shuffle.port"

// maxRequestBytes bounds a request's line and headers, and so how many maps it names.
const maxRequestBytes = 64 << 10

// Settings configure the service.
type Settings struct {
	Port            int // 0 means any
	MaxConnections  int // 0 means no limit
	KeepAlive       bool
	IdleTimeout     time.Duration
	IndexCacheBytes int
}

// ReadSettings reads Hadoop's keys.
func ReadSettings(r *conf.Reader) Settings {
	const prefix = "mapreduce.shuffle."
	return Settings{
		Port:            int(r.Int(PortKey, 13562, 0, math.MaxUint16)),
		MaxConnections:  int(max(r.Int(prefix+"max.connections", 8192, -1, math.MaxInt32), 0)),
		KeepAlive:       r.Bool(prefix+"connection-keep-alive.enable", false),
		IdleTimeout:     max(r.Seconds(prefix+"connection-keep-alive.timeout", 5*time.Second), time.Second),
		IndexCacheBytes: int(r.Int("mapreduce.tasktracker.indexcache.mb", 10, 0, 2047)) << 20,
	}
}

// Server is the service. It is safe for concurrent use.
type Server struct {
	settings Settings
	layout   disk.Layout
	log      *slog.Logger
	dir      string // of the secrets
	indexes  *indexCache

	http        *http.Server
	connections atomic.Int64

	writing sync.Mutex // orders changes to the files in dir, and is taken before mu
	mu      sync.Mutex
	jobs    map[id.App]job
}

// Open returns a server that knows the secrets that an earlier one left in dir.
func Open(settings Settings, layout disk.Layout, dir string, log *slog.Logger) (*Server, error) {
	s := &Server{settings: settings, layout: layout, log: log, dir: dir, indexes: newIndexCache(settings.IndexCacheBytes), jobs: map[id.App]job{}}
	s.http = &http.Server{
		Handler: http.HandlerFunc(s.serve), ConnContext: s.connected, ConnState: s.changed,
		MaxHeaderBytes: maxRequestBytes, ReadHeaderTimeout: 30 * time.Second, IdleTimeout: settings.IdleTimeout,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
	return s, s.recover()
}

// Serve answers requests until Close, and then returns nil.
func (s *Server) Serve(l net.Listener) error {
	if err := s.http.Serve(l); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Close hangs up on everybody. The secrets stay on disk.
func (s *Server) Close() { s.http.Close() }

// surplusKey marks the context of a connection that came when the server was full.
type surplusKey struct{}

// Connections are counted here and not by a wrapper, which would hide sendfile from net/http.
func (s *Server) connected(ctx context.Context, _ net.Conn) context.Context {
	if n, limit := s.connections.Add(1), int64(s.settings.MaxConnections); limit > 0 && n > limit {
		return context.WithValue(ctx, surplusKey{}, true)
	}
	return ctx
}

func (s *Server) changed(_ net.Conn, state http.ConnState) {
	if state == http.StateClosed {
		s.connections.Add(-1)
	}
}
