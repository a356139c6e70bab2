// Package port picks ports that a daemon can count on getting again.
package port

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"syscall"
)

// ListenAny listens on a free port of host. The kernel's own choice would lie in
// the range that outgoing connections use, where any of them might take it while
// the daemon is down.
func ListenAny(host string) (l net.Listener, err error) {
	const low, high, tries = 10_000, 32_768, 100
	for range tries {
		l, err = net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(low+rand.IntN(high-low))))
		if !errors.Is(err, syscall.EADDRINUSE) {
			return l, err
		}
	}
	return nil, fmt.Errorf("found no free port: %w", err)
}

// Of returns the port of a TCP listener.
func Of(l net.Listener) int { return l.Addr().(*net.TCPAddr).Port }
