package logs

import (
	"encoding/binary"
	"errors"
	"os"
	"syscall"
)

// notifier is an inotify instance. A nil one watches nothing.
type notifier struct {
	fd   int
	file *os.File
}

// newNotifier calls changed with the watch of each folder in which something is written.
func newNotifier(changed func(watch int)) *notifier {
	fd, err := syscall.InotifyInit1(syscall.IN_CLOEXEC | syscall.IN_NONBLOCK)
	if err != nil {
		return nil
	}
	n := &notifier{fd: fd, file: os.NewFile(uintptr(fd), "inotify")}
	go func() {
		buf := make([]byte, 4<<10)
		for {
			size, err := n.file.Read(buf)
			if err != nil {
				return
			}
			for event := buf[:size]; len(event) > 0; {
				changed(int(binary.NativeEndian.Uint32(event)))
				event = event[syscall.SizeofInotifyEvent+binary.NativeEndian.Uint32(event[12:]):]
			}
		}
	}()
	return n
}

func (n *notifier) add(dir string) (watch int, err error) {
	if n == nil {
		return 0, errors.ErrUnsupported
	}
	return syscall.InotifyAddWatch(n.fd, dir, syscall.IN_MODIFY|syscall.IN_MOVED_TO|syscall.IN_ONLYDIR|syscall.IN_DONT_FOLLOW)
}

func (n *notifier) remove(watch int) {
	_, _ = syscall.InotifyRmWatch(n.fd, uint32(watch)) // it has gone by itself if its folder has
}

func (n *notifier) close() {
	if n != nil {
		n.file.Close()
	}
}
