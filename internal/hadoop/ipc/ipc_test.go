package ipc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/token"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// Any message with a text field serves as a request.
type note = yarnpb.NodeId

var (
	echo   = Method[note, note]{Protocol: "test.One", Name: "echo"}
	whoami = Method[note, note]{Protocol: "test.Two", Name: "whoami"}
	park   = Method[note, note]{Protocol: "test.One", Name: "park"}
)

type testServer struct {
	*Server
	address  string
	parked   chan struct{} // gets a value for each call that parks
	release  chan struct{}
	canceled chan struct{} // gets a value for each parked call whose context ends
}

func newTestServer(t testing.TB, options ServerOptions) *testServer {
	const room = 20_000
	s := &testServer{Server: NewServer(options), parked: make(chan struct{}, room), release: make(chan struct{}), canceled: make(chan struct{}, room)}
	t.Cleanup(func() { s.Close() })
	echo.Handle(s.Server, func(_ context.Context, _ Caller, req *note) (*note, error) {
		switch req.GetHost() {
		case "refuse":
			return nil, protocol.Refuse(protocol.ErrUnknownApp, "no such application")
		case "fail":
			return nil, errors.New("the disk is full")
		case "panic":
			panic("a bug")
		case "nil":
			return nil, nil
		}
		return req, nil
	})
	whoami.Handle(s.Server, func(_ context.Context, caller Caller, _ *note) (*note, error) {
		if caller.Token == nil {
			return &note{Host: &caller.User}, nil
		}
		attempt, err := token.ParseMaster(caller.Token)
		return &note{Host: new(caller.User + attempt.String())}, err
	})
	park.Handle(s.Server, func(ctx context.Context, _ Caller, req *note) (*note, error) {
		s.parked <- struct{}{}
		select {
		case <-s.release:
			return req, nil
		case <-ctx.Done():
			s.canceled <- struct{}{}
			return nil, ctx.Err()
		}
	})
	return s
}

func serve(t testing.TB, options ServerOptions) *testServer {
	s := newTestServer(t, options)
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s.address = l.Addr().String()
	go s.Serve(l) //nolint:errcheck // the calls would fail
	return s
}

func (s *testServer) client(t testing.TB, token *yarnpb.Token) *Client {
	c := NewClient(s.address, ClientOptions{User: "ana", Token: token})
	t.Cleanup(func() { c.Close() })
	if s.address == "" { // in memory, for a fake clock
		c.dialSocket = func(context.Context, string) (net.Conn, error) { return s.pipe(), nil }
	}
	return c
}

func (s *testServer) pipe() net.Conn {
	near, far := net.Pipe()
	s.admit(far)
	return near
}

func say(ctx context.Context, c *Client, m Method[note, note], text string) (string, error) {
	resp, err := m.Call(ctx, c, &note{Host: &text})
	return resp.GetHost(), err
}

func mustEcho(t *testing.T, c *Client, text string) {
	t.Helper()
	if got, err := say(t.Context(), c, echo, text); got != text || err != nil {
		t.Errorf("echo of %d bytes gave %d bytes, %v", len(text), len(got), err)
	}
}

// parkOne returns once the server holds the call.
func (s *testServer) parkOne(ctx context.Context, c *Client) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := say(ctx, c, park, "")
		done <- err
	}()
	<-s.parked
	return done
}

func isRefusal(err error) bool {
	_, ok := errors.AsType[*protocol.Refusal](err)
	return ok
}

func TestCallsShareAConnection(t *testing.T) {
	s := serve(t, ServerOptions{})
	c := s.client(t, nil)
	var calls sync.WaitGroup
	const parked = 2500
	for i := range parked {
		calls.Go(func() {
			if got, err := say(t.Context(), c, park, fmt.Sprint(i)); got != fmt.Sprint(i) || err != nil {
				t.Errorf("call %d got %q, %v", i, got, err)
			}
		})
	}
	for range parked {
		<-s.parked
	}
	mustEcho(t, c, strings.Repeat("large", 1<<18))
	if n := s.connections.Load(); n != 1 {
		t.Errorf("%d connections", n)
	}
	close(s.release)
	calls.Wait()
}

func TestFailedCallsLeaveTheConnection(t *testing.T) {
	s := serve(t, ServerOptions{})
	c := s.client(t, nil)
	parked := s.parkOne(t.Context(), c)
	for _, tt := range []struct {
		method     Method[note, note]
		text, want string
		cause      error
	}{
		{echo, "refuse", "no such application", protocol.ErrUnknownApp},
		{echo, "panic", "internal error in echo", ErrFault},
		{echo, "fail", "the disk is full", ErrFault},
		{Method[note, note]{"test.One", "absent"}, "", `method "absent" of test.One`, ErrNotServed},
		{Method[note, note]{"test.None", "echo"}, "", `protocol "test.None"`, ErrNotServed},
	} {
		if _, err := say(t.Context(), c, tt.method, tt.text); !errors.Is(err, tt.cause) || isRefusal(err) == errors.Is(err, ErrFault) || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%v %q: got %v, want %q", tt.method, tt.text, err, tt.want)
		}
	}
	if got, err := say(t.Context(), c, echo, "nil"); got != "" || err != nil {
		t.Errorf("a nil answer gave %q, %v", got, err)
	}
	// A token's fields are required, so an empty one can be neither sent nor read.
	if _, err := (Method[yarnpb.Token, note]{"test.One", "echo"}).Call(t.Context(), c, new(yarnpb.Token)); !isRefusal(err) {
		t.Errorf("an incomplete request gave %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	abandoned := s.parkOne(ctx, c)
	if cancel(); !errors.Is(<-abandoned, context.Canceled) {
		t.Error("a canceled call did not say so")
	}
	close(s.release)
	if err := <-parked; err != nil {
		t.Errorf("the call that waited meanwhile: %v", err)
	}
}

func TestTokens(t *testing.T) {
	var ours, theirs token.Keyring
	ours.Add(token.NewKey(1))
	theirs.Add(token.NewKey(1))
	attempt := id.Attempt{App: id.App{Cluster: 1, Seq: 2}, Seq: 3}
	guarded, open := serve(t, ServerOptions{Password: ours.MasterPassword}), serve(t, ServerOptions{})
	for name, tt := range map[string]struct {
		client *Client
		want   string
	}{
		"a token is the only identity": {guarded.client(t, ours.SignMaster(attempt)), attempt.String()},
		"no token":                     {guarded.client(t, nil), "ana"},
		"a port that takes no tokens":  {open.client(t, ours.SignMaster(attempt)), "ana"},
		"another cluster's token":      {guarded.client(t, theirs.SignMaster(attempt)), ""},
		"a token of another kind":      {guarded.client(t, ours.SignNode(token.NodeAccess{Attempt: attempt})), ""},
	} {
		got, err := say(t.Context(), tt.client, whoami, "")
		if got != tt.want || tt.want == "" && (!errors.Is(err, protocol.ErrBadToken) || !isRefusal(err)) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestBreakIsNoRefusalAndTheNextCallRedials(t *testing.T) {
	s := serve(t, ServerOptions{MaxFrameBytes: 1 << 10})
	c, bystander := s.client(t, nil), s.client(t, nil)
	parked, unharmed := s.parkOne(t.Context(), c), s.parkOne(t.Context(), bystander)
	if _, err := say(t.Context(), c, echo, strings.Repeat("x", 2<<10)); err == nil || !strings.Contains(err.Error(), "over the limit of 1024") {
		t.Errorf("an oversized call gave %v", err)
	}
	if err := <-parked; err == nil || isRefusal(err) {
		t.Errorf("the call that was under way gave %v", err)
	}
	<-s.canceled
	mustEcho(t, c, "again")
	close(s.release)
	if err := <-unharmed; err != nil {
		t.Errorf("another connection's call gave %v", err)
	}
}

func TestClose(t *testing.T) {
	s := serve(t, ServerOptions{})
	c := s.client(t, nil)
	parked := s.parkOne(t.Context(), c)
	c.Close()
	if _, err := say(t.Context(), c, echo, ""); !errors.Is(err, ErrClosed) || !errors.Is(<-parked, ErrClosed) {
		t.Errorf("a closed client gave %v", err)
	}
	<-s.canceled

	parked = s.parkOne(t.Context(), s.client(t, nil))
	s.Close()
	if len(s.canceled) != 1 {
		t.Error("Close did not wait for the handler")
	}
	if err := <-parked; err == nil || isRefusal(err) {
		t.Errorf("a call that the server's end cut short gave %v", err)
	}
}

func TestLimits(t *testing.T) {
	s := serve(t, ServerOptions{MaxCalls: 1, MaxConnections: 1})
	c := s.client(t, nil)
	parked := s.parkOne(t.Context(), c)
	if _, err := say(t.Context(), c, echo, ""); !errors.Is(err, protocol.ErrNotReady) {
		t.Errorf("a call over the limit gave %v", err)
	}
	if _, err := say(t.Context(), s.client(t, nil), echo, ""); err == nil {
		t.Error("a connection over the limit was served")
	}
	close(s.release)
	if err := <-parked; err != nil {
		t.Error(err)
	}
}

func TestPingsKeepAQuietConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newTestServer(t, ServerOptions{})
		parked := s.parkOne(t.Context(), s.client(t, nil))
		time.Sleep(time.Hour)
		close(s.release)
		if err := <-parked; err != nil {
			t.Error(err)
		}
	})
}

func TestServerDropsStalledPeers(t *testing.T) {
	for name, tt := range map[string]struct {
		sent  []byte
		after time.Duration
	}{
		"in the handshake":   {[]byte(magic), handshakeTimeout},
		"silent":             {opening(t), 5 * pingInterval},
		"reading no answers": {append(opening(t), echoFrame(t)...), writeTimeout},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newTestServer(t, ServerOptions{})
			if _, err := bytes.NewReader(tt.sent).WriteTo(s.pipe()); err != nil {
				t.Fatal(err)
			}
			time.Sleep(tt.after - time.Second)
			before := s.connections.Load()
			time.Sleep(2 * time.Second)
			if after := s.connections.Load(); before != 1 || after != 0 {
				t.Errorf("%s: %d connections just before %v, and %d just after", name, before, tt.after, after)
			}
		})
	}
}

func TestClientGivesUpOnAStalledServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := NewClient("stalled", ClientOptions{})
		defer c.Close()
		readBytes := 0
		c.dialSocket = func(context.Context, string) (net.Conn, error) {
			near, far := net.Pipe()
			go io.CopyN(io.Discard, far, int64(readBytes)) //nolint:errcheck // it only has to stop reading
			return near, nil
		}
		if _, err := say(t.Context(), c, echo, ""); !errors.Is(err, errNoHandshake) {
			t.Errorf("in the handshake: %v", err)
		}
		readBytes = 1000
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		start := time.Now()
		if _, err := say(ctx, c, echo, strings.Repeat("x", 2000)); err == nil || time.Since(start) > 2*time.Second {
			t.Errorf("in half a request: %v after %v", err, time.Since(start))
		}
		if time.Sleep(writeTimeout); c.conn.Load().sound() {
			t.Error("the connection outlives a request that could not be sent")
		}
	})
}
