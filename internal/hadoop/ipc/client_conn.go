package ipc

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipcpb"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// clientConn is the client's end of a connection. Each caller writes its own
// call, and one goroutine reads the answers.
type clientConn struct {
	socket   net.Conn
	in       *bufio.Reader
	clientID []byte
	writing  chan struct{} // a lock that a caller can give up waiting for
	// The ids of the latest frame to be written, under that lock, and to be answered.
	written  int32
	answered atomic.Int32

	mu      sync.Mutex
	lastID  int32
	waiting map[int32]chan<- answer
	ping    *time.Timer
	err     error // why it ended; set before ended is closed
	ended   chan struct{}
}

type answer struct {
	body      []byte
	exception error
}

func (c *clientConn) sound() bool {
	if c == nil {
		return false
	}
	select {
	case <-c.ended:
		return false
	default:
		return true
	}
}

// end closes the connection and fails its calls. The first reason stands.
func (c *clientConn) end(reason error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err == nil {
		c.err = reason
		close(c.ended)
		c.ping.Stop()
		c.socket.Close()
	}
}

func (c *clientConn) roundTrip(ctx context.Context, protocolName, method string, req proto.Message) (answer, error) {
	answered := make(chan answer, 1)
	id := c.await(answered)
	defer c.take(id)

	f, err := encodeFrame(defaultMaxFrameBytes, requestHeader(id, c.clientID),
		&ipcpb.RequestHeader{MethodName: &method, DeclaringClassProtocolName: &protocolName, ClientProtocolVersion: new(uint64(1))}, req)
	if err != nil {
		return answer{}, protocol.Refuse(protocol.ErrInvalid, "cannot send the request: %v", err)
	}
	c.write(ctx, id, f)
	select {
	case a := <-answered:
		return a, nil
	case <-ctx.Done():
		return answer{}, ctx.Err()
	case <-c.ended:
		if len(answered) > 0 {
			return <-answered, nil
		}
		return answer{}, c.err
	}
}

// await returns the id under which an answer will reach answered.
func (c *clientConn) await(answered chan<- answer) int32 {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID = (c.lastID + 1) & math.MaxInt32
	c.waiting[c.lastID] = answered
	return c.lastID
}

// take returns where a call's answer goes, or nil if nobody waits for it.
func (c *clientConn) take(id int32) chan<- answer {
	c.mu.Lock()
	defer c.mu.Unlock()
	answered := c.waiting[id]
	delete(c.waiting, id)
	return answered
}

// write sets about sending f, and releases it. A frame that is begun is sent
// whole even if its caller gives up, since the calls of others follow it.
func (c *clientConn) write(ctx context.Context, id int32, f *outFrame) {
	select {
	case c.writing <- struct{}{}:
	case <-ctx.Done():
		f.release()
		return
	}
	// A server that has answered the latest frame has read them all, so a small one finds room at once.
	const roomBytes = 4 << 10
	drained := c.written != 0 && c.written == c.answered.Load()
	if c.written = id; drained && len(f.bytes) <= roomBytes {
		c.flush(f)
	} else {
		go c.flush(f)
	}
}

func (c *clientConn) flush(f *outFrame) {
	defer func() { <-c.writing }()
	defer f.release()
	_ = c.socket.SetWriteDeadline(time.Now().Add(writeTimeout)) // if it fails, so does the write
	// On a broken socket the reader has the better reason: the server's last words.
	if _, err := c.socket.Write(f.bytes); errors.Is(err, os.ErrDeadlineExceeded) {
		c.end(errors.New("connection lost: a request could not be sent in time"))
	}
}

// schedulePing keeps the server from taking a quiet connection for a dead one.
func (c *clientConn) schedulePing() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil {
		return
	}
	c.ping = time.AfterFunc(pingInterval, func() {
		if f, err := encodeFrame(maxHandshakeFrameBytes, requestHeader(pingID, c.clientID)); err == nil {
			c.write(context.Background(), pingID, f)
		}
		c.schedulePing()
	})
}

func (c *clientConn) readAnswers() {
	for {
		header, body, err := c.readAnswer(defaultMaxFrameBytes)
		if err != nil {
			c.end(fmt.Errorf("connection lost: %w", err))
			return
		}
		if header.GetStatus() == ipcpb.RpcResponseHeader_FATAL {
			c.end(fatalIn(header))
			return
		}
		a := answer{body: body}
		if header.GetStatus() != ipcpb.RpcResponseHeader_SUCCESS {
			a.exception = exceptionIn(header)
		}
		c.answered.Store(int32(header.GetCallId()))
		if answered := c.take(int32(header.GetCallId())); answered != nil {
			answered <- a
		}
	}
}

func (c *clientConn) readAnswer(limitBytes int) (header *ipcpb.RpcResponseHeader, body []byte, err error) {
	frame, err := readFrame(c.in, limitBytes)
	if err != nil {
		return nil, nil, err
	}
	header = new(ipcpb.RpcResponseHeader)
	body, err = decodePart(frame, header)
	return header, body, err
}

// fatalIn returns why the server ended a connection. It is a refusal only if
// the server never let us in: otherwise some calls may have taken effect.
func fatalIn(h *ipcpb.RpcResponseHeader) error {
	switch h.GetErrorDetail() {
	case ipcpb.RpcResponseHeader_FATAL_UNAUTHORIZED, ipcpb.RpcResponseHeader_FATAL_VERSION_MISMATCH:
		return exceptionIn(h)
	default:
		return fmt.Errorf("the server closed the connection: %s", h.GetErrorMsg())
	}
}
