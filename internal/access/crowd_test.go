package access

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"
)

func TestNobodyCanFillAWebPort(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	bounded := Bound(l).(*crowd)
	bounded.maxStrangers, bounded.maxSeats, bounded.maxUserSeats = 4, 3, 2
	gate, closed := open(t, Settings{Insecure: true}), make(chan struct{}, 100)
	refuse := func(w http.ResponseWriter, _ *http.Request, status int, _ error) { w.WriteHeader(status) }
	server := &http.Server{
		Handler:     gate.Protect(Site{Refuse: refuse}, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})),
		ConnContext: gate.ConnContext,
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				closed <- struct{}{}
			}
		},
	}
	defer server.Close()
	go server.Serve(bounded) //nolint:errcheck // the requests would fail

	dial := func() net.Conn {
		conn, err := net.Dial("tcp", l.Addr().String())
		must(t, err)
		t.Cleanup(func() { conn.Close() })
		return conn
	}
	get := func(conn net.Conn, user string, want int) net.Conn {
		t.Helper()
		fmt.Fprintf(conn, "GET /?user.name=%s HTTP/1.1\r\nHost: localhost\r\n\r\n", user)
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		must(t, err)
		if response.Body.Close(); response.StatusCode != want {
			t.Fatalf("%s got %s, want %d", user, response.Status, want)
		}
		return conn
	}
	first, second := get(dial(), "ada", 200), get(dial(), "ada", 200)
	get(dial(), "ada", 503)
	get(dial(), "bo", 200)
	get(dial(), "cy", 503)
	second.Close()
	<-closed

	idle := dial()
	for range bounded.maxStrangers {
		dial()
	}
	if _, err := idle.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the oldest stranger reads %v", err)
	}
	get(first, "ada", 200)
	get(dial(), "ada", 200)
}
