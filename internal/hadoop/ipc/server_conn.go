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
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// serverConn is the server's end of a connection. One goroutine reads it, and
// each call's worker writes its own answer.
type serverConn struct {
	server *Server
	socket net.Conn
	in     *bufio.Reader
	caller Caller
	vet    Vet
	ctx    context.Context

	share *share // nil, like turns, unless the port is shared
	turns turns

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
	leave := s.lobby.Enter(socket, s.options.MaxStrangers)
	err := c.handshake()
	leave()
	if c.share != nil {
		defer s.shares.leave(c.share)
	}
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
		if f.code != ipcpb.RpcResponseHeader_FATAL_UNAUTHORIZED || c.server.options.Guard == nil { // a guard keeps its own log
			c.server.complaints.warn(log, "closing a connection", "remote", c.caller.Remote, "reason", f.message)
		}
		c.fail(invalidID, f)
	} else if !errors.Is(err, errHTTP) {
		log.Debug("connection ended", "remote", c.caller.Remote, "reason", err)
		return
	}
	// To close with bytes unread would reset the connection, and the peer might
	// never see the explanation.
	if closeWrite(c.socket) && c.socket.SetReadDeadline(time.Now().Add(time.Second)) == nil {
		_, _ = io.CopyN(io.Discard, c.in, maxHandshakeFrameBytes)
	}
}

func closeWrite(socket net.Conn) bool {
	switch s := socket.(type) {
	case interface{ CloseWrite() error }:
		return s.CloseWrite() == nil
	case interface{ NetConn() net.Conn }:
		return closeWrite(s.NetConn())
	}
	return false
}

// readRequest reads a frame, which counts against the caller's share from its
// first byte. It returns none if it has refused the call for its size.
func (c *serverConn) readRequest() ([]byte, error) {
	const smallBytes = 16 << 10 // so small that the limit on calls bounds them
	limits := &c.server.options
	size, err := frameSize(c.in, limits.MaxFrameBytes)
	switch {
	case err != nil:
		return nil, err
	case size > limits.MaxRequestBytes:
		return nil, c.skip(size, fail(ipcpb.RpcResponseHeader_ERROR_APPLICATION, exception.Class(protocol.ErrInvalid),
			"the request has %d bytes, and this port takes at most %d", size, limits.MaxRequestBytes))
	case c.share != nil && size > smallBytes:
		if c.share.bytes.Add(int64(size)) > shareBytes {
			c.share.bytes.Add(-int64(size))
			return nil, c.skip(size, fail(ipcpb.RpcResponseHeader_ERROR_RPC_SERVER, classRetriable,
				"one user may have %d MiB of calls under way, which is the limit: try again shortly", shareBytes>>20))
		}
		defer c.share.bytes.Add(-int64(size))
	}
	return readBody(c.in, size)
}

// skip refuses a call without keeping its frame.
func (c *serverConn) skip(size int, why *failure) error {
	start, err := c.in.Peek(min(size, readBufferBytes))
	if err != nil {
		return err
	}
	var header ipcpb.RpcRequestHeader
	if _, err := decodePart(start, &header); err != nil {
		return err
	}
	if _, err := c.in.Discard(size); err != nil {
		return err
	}
	c.fail(header.GetCallId(), why)
	return nil
}

// count adds calls and their bytes to those that are unanswered.
func (c *serverConn) count(calls, bytes int) {
	c.calls.Add(int64(calls))
	c.callBytes.Add(int64(bytes))
	if c.share != nil {
		c.share.calls.Add(int64(calls))
		c.share.bytes.Add(int64(bytes))
	}
}

func (c *serverConn) readCall() error {
	limits := &c.server.options
	if err := c.socket.SetReadDeadline(time.Now().Add(limits.SilenceTimeout)); err != nil {
		return err
	}
	frame, err := c.readRequest()
	if frame == nil {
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
	} else if c.share != nil && c.share.calls.Load() >= shareCalls {
		refused = fail(ipcpb.RpcResponseHeader_ERROR_RPC_SERVER, classRetriable,
			"one user may have %d unanswered calls, which is the limit: try again shortly", shareCalls)
	}
	if refused != nil {
		c.fail(req.id, refused)
		return nil
	}
	c.count(1, len(frame))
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
	defer c.conn.count(-1, -c.frameBytes)
	defer c.survivePanic()
	if c.conn.share == nil {
		c.answer(c.handler(c.conn.ctx, c.conn.caller, c.conn.vet, c.body))
		return
	}
	r := &running{Context: c.conn.ctx}
	defer Park(r)
	if r.connection.take(r, c.conn.turns) && r.party.take(r, c.conn.share.turns) {
		resp, err := c.handler(r, c.conn.caller, c.conn.vet, c.body)
		r.party.yield()
		c.answer(resp, err)
	}
}

func (c *call) answer(resp proto.Message, err error) {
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
