package ipc

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

var hold = Method[note, note]{Protocol: "test.One", Name: "hold"}

func TestAFloodQueuesBehindItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newTestServer(t, ServerOptions{Shared: true})
		var running atomic.Int64
		hold.Handle(s.Server, func(ctx context.Context, _ Caller, req *note) (*note, error) {
			if req.GetHost() == "parked" {
				Park(ctx)
			}
			running.Add(1)
			<-s.release
			return req, nil
		})
		defer close(s.release)
		flood := func(connections int, kind string) {
			for range connections {
				c := s.client(t, nil)
				for range 50 {
					go hold.Call(t.Context(), c, &note{Host: &kind}) //nolint:errcheck // only its start matters
				}
			}
			synctest.Wait()
		}
		answered := func(user string) {
			t.Helper()
			c := s.client(t, nil)
			c.options.User = user
			if _, err := echo.Call(t.Context(), c, &note{}); err != nil {
				t.Errorf("%s is not answered: %v", user, err)
			}
		}

		flood(1, "parked")
		if n := running.Swap(0); n != 50 {
			t.Errorf("%d of 50 calls that park have begun", n)
		}
		flood(1, "busy")
		if n := running.Load(); n != connectionTurns {
			t.Errorf("one connection runs %d calls at once, want %d", n, connectionTurns)
		}
		answered("ana")
		flood(20, "busy")
		if n := running.Load(); n != shareTurns {
			t.Errorf("one user runs %d calls at once, want %d", n, shareTurns)
		}
		answered("bo")
	})
}

func TestOneUserHasOnlySoManyConnections(t *testing.T) {
	s := shares{parties: map[string]*share{}}
	var last *share
	for range shareConnections {
		last, _ = s.join(Caller{User: "ana"})
	}
	if _, err := s.join(Caller{User: "ana"}); !errors.Is(err, protocol.ErrDenied) {
		t.Errorf("past the limit: %v", err)
	}
	if _, err := s.join(Caller{User: "bo"}); err != nil {
		t.Errorf("another user: %v", err)
	}
	for range shareConnections {
		s.leave(last)
	}
	if len(s.parties) != 1 {
		t.Errorf("%d users are remembered, want 1", len(s.parties))
	}
}

func TestSilentStrangersCannotKeepCallersOut(t *testing.T) {
	s := serve(t, ServerOptions{MaxStrangers: 2})
	closed := make(chan struct{}, 3)
	for range 3 {
		socket, err := net.Dial("tcp", s.address)
		if err != nil {
			t.Fatal(err)
		}
		defer socket.Close()
		go func() {
			_, _ = io.Copy(io.Discard, socket) // until it is closed
			closed <- struct{}{}
		}()
	}
	<-closed
	if _, err := echo.Call(t.Context(), s.client(t, nil), &note{}); err != nil {
		t.Error(err)
	}
	<-closed
}

func TestALargeRequestIsRefusedAndTheConnectionGoesOn(t *testing.T) {
	c := serve(t, ServerOptions{MaxRequestBytes: 1 << 10}).client(t, nil)
	_, err := echo.Call(t.Context(), c, &note{Host: new(strings.Repeat("x", 1<<20))})
	if !errors.Is(err, protocol.ErrInvalid) || !strings.Contains(err.Error(), "at most 1024") {
		t.Errorf("got %v, want a refusal that states the limit", err)
	}
	first := c.conn.Load()
	if _, err := echo.Call(t.Context(), c, &note{}); err != nil || c.conn.Load() != first {
		t.Errorf("the next call: %v, same connection: %v", err, c.conn.Load() == first)
	}
}
