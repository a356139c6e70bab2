package reaper

import "syscall"

func init() {
	if _, ok := syscall.Getenv(Env); ok {
		if err := becomeShim(); err != nil {
			syscall.Exit(1)
		}
		serve()
		syscall.Exit(0)
	}
}

// serve runs containers until the daemon hangs up and none is running. The
// daemon connects before it starts the shim, so the first accept never waits.
func serve() {
	daemon := link{fd: -1}
	for daemon.accept(); daemon.fd >= 0; {
		// Anything else was meant for a container that has ended since.
		if message := daemon.receive(); len(message) > 0 && message[0] == kindRun {
			run(parseRun(message), &daemon)
		}
	}
}

// link is the connection to the daemon. fd is -1 while there is none.
type link struct{ fd int }

// inbox is static so that only the pages in use are ever resident.
var inbox [MaxMessageBytes]byte

func (l *link) accept() {
	if fd, _, err := syscall.Accept4(ListenerFD, syscall.SOCK_CLOEXEC); err == nil {
		l.fd = fd
	}
}

// receive waits for a message, and returns nil if none came.
func (l *link) receive() []string {
	n, err := syscall.Read(l.fd, inbox[:])
	switch {
	case n > 0:
		return split(inbox[:n])
	case err != syscall.EINTR:
		syscall.Close(l.fd)
		l.fd = -1
	}
	return nil
}

// send does its best: a daemon that misses a note reads it in the record.
func (l *link) send(note string) {
	if l.fd >= 0 {
		_, _ = syscall.Write(l.fd, []byte(note))
	}
}

// refuseMore makes the daemon's next message fail, and so ends the shim.
func (l *link) refuseMore() { _ = syscall.Shutdown(l.fd, syscall.SHUT_RD) }
