// Package history answers MapReduce clients whose job's master has gone. Without
// it, Hadoop's client either fails or calls every finished job a success.
//
// It keeps nothing of its own. How a job ended is the manager's word, and the
// rest is read from the file that the master left.
package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"

	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/remote"
	"github.com/bobbin-cluster/bobbin/internal/storage"
)

// maxRequestBytes is ample for requests that hold only ids.
const maxRequestBytes = 64 << 10

// Server is a running history server.
type Server struct {
	log     *slog.Logger
	address string
	server  *ipc.Server
	gate    *access.Gate
	manager *ipc.Client
	tracker *ipc.Client // to ask who callers are
	archive *archive

	stop context.CancelFunc
	work sync.WaitGroup
	done chan struct{}
	err  error // set before done
}

// Start opens the server's port. The manager and the files need not be there yet.
func Start(settings Settings, log *slog.Logger) (*Server, error) {
	host, port, _ := net.SplitHostPort(settings.Address)
	key, address := AddressKey, net.JoinHostPort(cmp.Or(settings.BindHost, host), port)
	if settings.BindHost != "" {
		key = bindHostKey
	}
	if err := settings.Access.CheckListen(key, address); err != nil {
		return nil, err
	}
	l, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w: set %s to a free port of this machine", err, AddressKey)
	}
	gate, err := access.Open(settings.Access, nil, log)
	if err != nil {
		return nil, errors.Join(err, l.Close())
	}
	user := remote.UserName()
	asDaemon := ipc.ClientOptions{User: access.DaemonUser(), Secure: gate.Secure}
	tracker := remote.DialManagers(settings.Managers.Trackers(), asDaemon)
	authority := gate.NewDelegate(tracker)
	ctx, stop := context.WithCancel(context.Background())
	s := &Server{
		log: log, address: l.Addr().String(), stop: stop, done: make(chan struct{}),
		server: ipc.NewServer(ipc.ServerOptions{
			Password: func(identifier []byte) ([]byte, error) { return authority.Password(ctx, identifier) },
			Guard:    guard{gate.Viewers(authority)}, Shared: true, MaxRequestBytes: maxRequestBytes, Log: log,
		}),
		gate: gate, tracker: tracker, manager: remote.DialManagers(settings.Managers.Clients(), asDaemon),
		archive: newArchive(storage.NewMounts(settings.Storage, user), settings.Dir),
	}
	rpc.GetJobReport.Handle(s.server, s.getJobReport)
	rpc.GetCounters.Handle(s.server, s.getCounters)
	rpc.GetTaskAttemptCompletionEvents.Handle(s.server, s.getCompletionEvents)
	rpc.GetDiagnostics.Handle(s.server, s.getDiagnostics)
	s.work.Go(func() {
		s.err = s.server.Serve(gate.Listen(l))
		close(s.done)
	})
	if settings.MaxAge > 0 {
		s.work.Go(func() { s.keepSweeping(ctx, settings) })
	}
	log.Info("history server started", "address", s.address, "folder", settings.Dir)
	return s, nil
}

// Address returns where the server listens.
func (s *Server) Address() string { return s.address }

// Done is closed once the server has stopped serving, for whatever reason.
func (s *Server) Done() <-chan struct{} { return s.done }

// Err returns why the server stopped by itself, and otherwise nil.
func (s *Server) Err() error {
	select {
	case <-s.done:
		return s.err
	default:
		return nil
	}
}

// Close stops the server.
func (s *Server) Close() error {
	s.stop()
	s.server.Close()
	s.work.Wait()
	return errors.Join(s.manager.Close(), s.tracker.Close(), s.gate.Close(), s.archive.mounts.Close())
}
