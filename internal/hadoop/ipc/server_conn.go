package ipc

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/exception"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipcpb"
)

// serverConn is the server's end of a connection. One goroutine reads it, and
// each call's worker writes its own answer.
type serverConn struct {
	server *Server
	socket net.Conn
	in     *bufio.Reader
	caller Caller
	ctx    context.Context

	calls, callBytes atomic.Int64 // unanswered
	writing          sync.Mutex
}

func (s *Server) serveConn(socket net.Conn) {
	defer socket.Close()
	defer context.AfterFunc(s.ctx, func() { socket.Close() })()
	ctx, cancel := context.WithCancel(s.ctx)
	c := &serverConn{
		server: s, socket: socket, in: bufio.NewReaderSize(socket, readBufferBytes),
		caller: Caller{Remote: socket.RemoteAddr()}, ctx: ctx,
	}
	err := c.handshake()
	for err == nil {
		err = c.readCall()
	}
	cancel()
	c.explain(err)
}

// explain tells a peer that is at fault why its connection ends.
func (c *serverConn) explain(err error) {
	log := c.server.options.Log
	if errors.Is(err, errMalformed) {
		err = fail(ipcpb.RpcResponseHeader_FATAL_INVALID_RPC_HEADER, classServer, "%v", err)
	}
	if f, ok := errors.AsType[*failure](err); ok {
		log.Warn("closing a connection", "remote", c.caller.Remote, "reason", f.message)
		c.fail(invalidID, f)
	} else if !errors.Is(err, errHTTP) {
		log.Debug("connection ended", "remote", c.caller.Remote, "reason", err)
		return
	}
	// To close with bytes unread would reset the connection, and the peer might
	// never see the explanation.
	if tcp, ok := c.socket.(*net.TCPConn); ok && tcp.CloseWrite() == nil && tcp.SetReadDeadline(time.Now().Add(time.Second)) == nil {
		_, _ = io.CopyN(io.Discard, c.in, maxHandshakeFrameBytes)
	}
}

func (c *serverConn) readCall() error {
	limits := &c.server.options
	if err := c.socket.SetReadDeadline(time.Now().Add(limits.SilenceTimeout)); err != nil {
		return err
	}
	frame, err := readFrame(c.in, limits.MaxFrameBytes)
	if err != nil {
		return err
	}
	req, err := parseRequest(frame)
	switch {
	case err != nil || req.id == pingID:
		return err
	case req.id < 0:
		return fmt.Errorf("%w: the call id %d has no meaning after the handshake", errMalformed, req.id)
	}
	h, refused := c.server.handlerOf(req)
	if c.calls.Load() >= int64(limits.MaxCalls) || c.callBytes.Load() > int64(limits.MaxFrameBytes) {
		refused = fail(ipcpb.RpcResponseHeader_ERROR_RPC_SERVER, classRetriable,
			"this connection has %d unanswered calls of %d bytes in all, which is the limit: try again shortly", c.calls.Load(), c.callBytes.Load())
	}
	if refused != nil {
		c.fail(req.id, refused)
		return nil
	}
	c.calls.Add(1)
	c.callBytes.Add(int64(len(frame)))
	c.server.dispatch(call{conn: c, request: req, frameBytes: len(frame), handler: h})
	return nil
}

// send writes one frame, and returns an error only if it cannot be encoded. A
// failed write closes the connection, which its reader then notices.
func (c *serverConn) send(messages ...proto.Message) error {
	f, err := encodeFrame(max(c.server.options.MaxFrameBytes, maxHandshakeFrameBytes), messages...)
	if err != nil {
		return err
	}
	defer f.release()
	c.writing.Lock()
	defer c.writing.Unlock()
	_ = c.socket.SetWriteDeadline(time.Now().Add(c.server.options.WriteTimeout)) // if it fails, so does the write
	if _, err := c.socket.Write(f.bytes); err != nil {
		c.socket.Close()
	}
	return nil
}

func (c *serverConn) fail(id int32, f *failure) {
	_ = c.send(f.header(id)) // its message is clipped, so it can be encoded
}

// call is a request that was admitted.
type call struct {
	conn *serverConn
	request
	frameBytes int
	handler    handler
}

func (c *call) run() {
	defer c.conn.calls.Add(-1)
	defer c.conn.callBytes.Add(-int64(c.frameBytes))
	defer c.survivePanic()

	resp, err := c.handler(c.conn.ctx, c.conn.caller, c.body)
	switch {
	case c.conn.ctx.Err() != nil:
		// The handler may have been cut short, which must not look like a refusal.
	case err != nil:
		c.conn.fail(c.id, fail(ipcpb.RpcResponseHeader_ERROR_APPLICATION, exception.Class(err), "%v", err))
	default:
		if err := c.conn.send(responseHeader(c.id, ipcpb.RpcResponseHeader_SUCCESS), resp); err != nil {
			c.conn.fail(c.id, fail(ipcpb.RpcResponseHeader_ERROR_SERIALIZING_RESPONSE, classServer, "cannot send the answer to %s: %v", c.method, err))
		}
	}
}

func (c *call) survivePanic() {
	if cause := recover(); cause != nil {
		c.conn.server.options.Log.Error("a call panicked", "method", string(c.method), "panic", cause, "stack", string(debug.Stack()))
		c.conn.fail(c.id, fail(ipcpb.RpcResponseHeader_ERROR_RPC_SERVER, classServer, "internal error in %s: the server's log has the details", c.method))
	}
}
