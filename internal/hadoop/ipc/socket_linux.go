package ipc

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// boundRetransmission breaks a connection whose peer has vanished with data
// unacknowledged. Keep-alives do not cover that, and Linux would otherwise
// retry for a quarter of an hour, failing every call meanwhile.
func boundRetransmission(_, _ string, socket syscall.RawConn) error {
	return socket.Control(func(fd uintptr) {
		// Some sandboxes lack the option, and the connection works without it.
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(writeTimeout.Milliseconds()))
	})
}
