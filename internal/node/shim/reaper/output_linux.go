package reaper

import "syscall"

// output is a container's stdout or stderr. Unless it is paced, the container
// writes to the file itself and output holds nothing.
type output struct {
	pipe, file   int
	windowBytes  int64
	writtenBytes int64
	takenBytes   int64 // by the reader
}

var closedOutput = output{pipe: -1, file: -1}

var transfer [64 << 10]byte

// open returns the descriptor to give the container.
func (o *output) open(path string, flags int, windowBytes int64) (int, error) {
	file, err := syscall.Open(path, flags|syscall.O_WRONLY|syscall.O_CREAT|syscall.O_APPEND|syscall.O_NOFOLLOW|syscall.O_CLOEXEC, 0o640)
	if err != nil || windowBytes == 0 {
		return file, err
	}
	var ends [2]int
	if err := syscall.Pipe2(ends[:], syscall.O_CLOEXEC); err != nil {
		syscall.Close(file)
		return -1, err
	}
	*o = output{pipe: ends[0], file: file, windowBytes: windowBytes}
	_ = syscall.SetNonblock(o.pipe, true) // cannot fail on a pipe that was just made
	return ends[1], nil
}

// roomBytes returns how much may be copied at once.
func (o *output) roomBytes(paced bool) int64 {
	if !paced {
		return int64(len(transfer))
	}
	aheadBytes := max(o.writtenBytes-o.takenBytes, 0)
	return min(o.windowBytes-aheadBytes, int64(len(transfer)))
}

func (o *output) watch(paced bool) watch {
	if o.roomBytes(paced) <= 0 {
		return readable(-1)
	}
	return readable(o.pipe)
}

// copy moves some bytes from the pipe to the file, and reports whether there
// were any. If the file takes no more, the pipe breaks, so the writer learns of it.
func (o *output) copy(paced bool) (bool, error) {
	n, err := syscall.Read(o.pipe, transfer[:o.roomBytes(paced)])
	if err == syscall.EAGAIN {
		return false, nil
	}
	if n <= 0 {
		o.close()
		return false, err
	}
	for rest := transfer[:n]; len(rest) > 0; {
		written, err := syscall.Write(o.file, rest)
		if err != nil {
			o.close()
			return false, err
		}
		rest = rest[written:]
	}
	o.writtenBytes += int64(n)
	return true, nil
}

// finish moves what is left in the pipe. The bound is far above what a pipe
// holds, and matters only if a stranger has been handed its other end.
func (o *output) finish() error {
	defer o.close()
	for i := 0; i < 1024 && o.pipe >= 0; i++ {
		if more, err := o.copy(false); !more {
			return err
		}
	}
	return nil
}

func (o *output) close() {
	closeAll(o.pipe, o.file)
	*o = closedOutput
}
