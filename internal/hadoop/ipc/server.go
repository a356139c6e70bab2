package ipc

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipcpb"
)

// ServerOptions configures a [Server]. A zero limit takes its default.
type ServerOptions struct {
	// Password returns the password of the token with this identifier. Callers
	// without a token are served all the same: handlers decide what they may do.
	// If it is nil the port takes no tokens, and a client that offers one is let
	// through under its user name.
	Password func(identifier []byte) ([]byte, error)
	// Guard, if nil, lets everybody in as whoever they claim to be.
	Guard Guard
	// Shared limits what each user may take of the port. Handlers that wait must then [Park].
	Shared bool
	Log    *slog.Logger

	MaxConnections   int           // 65,536
	MaxStrangers     int           // of those, in their handshake: 8,192
	MaxRequestBytes  int           // MaxFrameBytes
	MaxCalls         int           // unanswered on one connection: 4,096
	MaxFrameBytes    int           // 128 MiB; one connection's unanswered calls may hold twice that
	HandshakeTimeout time.Duration // 20 s
	WriteTimeout     time.Duration // for one answer: 1 min
	SilenceTimeout   time.Duration // without a call or a ping: 5 min
}

// Server answers calls on any number of listeners.
type Server struct {
	options ServerOptions
	ctx     context.Context // ends with Close
	stop    context.CancelFunc

	mu        sync.RWMutex
	protocols map[string]map[string]handler
	running   sync.WaitGroup // from zero, added to only under mu while ctx lasts

	lobby       Lobby
	shares      shares
	complaints  complaints
	connections atomic.Int64
	handoff     chan call // to a worker that is idle
	idleWorkers atomic.Int64
}

// NewServer returns a server with no methods: add them with [Method.Handle].
func NewServer(o ServerOptions) *Server {
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	o.MaxConnections = cmp.Or(o.MaxConnections, 1<<16)
	o.MaxCalls = cmp.Or(o.MaxCalls, 4096)
	o.MaxFrameBytes = cmp.Or(o.MaxFrameBytes, defaultMaxFrameBytes)
	o.MaxRequestBytes = cmp.Or(o.MaxRequestBytes, o.MaxFrameBytes)
	o.MaxStrangers = cmp.Or(o.MaxStrangers, maxStrangers)
	o.HandshakeTimeout = cmp.Or(o.HandshakeTimeout, handshakeTimeout)
	o.WriteTimeout = cmp.Or(o.WriteTimeout, writeTimeout)
	o.SilenceTimeout = cmp.Or(o.SilenceTimeout, 5*pingInterval)
	s := &Server{options: o, protocols: map[string]map[string]handler{}, handoff: make(chan call), shares: shares{parties: map[string]*share{}}}
	s.ctx, s.stop = context.WithCancel(context.Background())
	return s
}

func (s *Server) register(protocol, method string, h handler) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.protocols[protocol] == nil {
		s.protocols[protocol] = map[string]handler{}
	}
	s.protocols[protocol][method] = h
}

func (s *Server) handlerOf(req request) (handler, *failure) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	methods, ok := s.protocols[string(req.protocol)]
	if !ok {
		return nil, fail(ipcpb.RpcResponseHeader_ERROR_NO_SUCH_PROTOCOL, classNoSuchProtocol,
			"Bobbin does not serve the protocol %.200q on this port: check the address in the client's yarn-site.xml", req.protocol)
	}
	h, ok := methods[string(req.method)]
	if !ok {
		return nil, fail(ipcpb.RpcResponseHeader_ERROR_NO_SUCH_METHOD, classNoSuchMethod,
			"Bobbin does not serve the method %.200q of %s", req.method, req.protocol)
	}
	return h, nil
}

// Serve accepts connections until [Server.Close], and then returns nil. It closes l.
func (s *Server) Serve(l net.Listener) error {
	defer l.Close()
	if !s.enter() {
		return nil
	}
	defer s.running.Done()
	defer context.AfterFunc(s.ctx, func() { l.Close() })()

	var pause time.Duration
	for {
		socket, err := l.Accept()
		switch {
		case err == nil:
			pause = 0
			s.admit(socket)
		case s.ctx.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return err
		default: // such as a lack of file descriptors, which passes
			pause = min(2*pause+5*time.Millisecond, time.Second)
			s.options.Log.Warn("cannot accept a connection", "address", l.Addr(), "error", err)
			select {
			case <-time.After(pause):
			case <-s.ctx.Done():
			}
		}
	}
}

// enter counts a listener in, unless the server has closed.
func (s *Server) enter() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return false
	}
	s.running.Add(1)
	return true
}

func (s *Server) admit(socket net.Conn) {
	open, limit := s.connections.Add(1), int64(s.options.MaxConnections)
	if open > limit {
		s.connections.Add(-1)
		socket.Close()
		s.complaints.warn(s.options.Log, "too many connections", "remote", socket.RemoteAddr(), "limit", limit)
		return
	}
	s.running.Go(func() {
		defer s.connections.Add(-1)
		s.serveConn(socket)
	})
}

// Close ends the listeners and connections, and waits for the handlers to return.
func (s *Server) Close() error {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.running.Wait()
	return nil
}

// dispatch runs c on a worker. Workers are reused because a new goroutine would
// grow its stack several times in every call.
func (s *Server) dispatch(c call) {
	select {
	case s.handoff <- c:
	default:
		s.startWorker(c)
	}
}

func (s *Server) startWorker(c call) {
	const maxIdleWorkers = 128
	s.running.Go(func() {
		defer s.idleWorkers.Add(-1)
		for c.run(); s.idleWorkers.Add(1) <= maxIdleWorkers; c.run() {
			c = call{} // an idle worker keeps no frame alive
			select {
			case c = <-s.handoff:
				s.idleWorkers.Add(-1)
			case <-s.ctx.Done():
				return
			}
		}
	})
}
