package proc

import "syscall"

// These have the same numbers on every architecture but MIPS.
const (
	sysPidfdSendSignal = 424
	sysPidfdOpen       = 434
)

// Signal signals p, and never a later process that was given its PID.
func (p Process) Signal(signals ...syscall.Signal) {
	// The descriptor pins whichever process has the PID now; the check after it
	// says that this is still p. Before Linux 5.3 there is only the check.
	fd, _, errno := syscall.RawSyscall(sysPidfdOpen, uintptr(p.PID), 0, 0)
	if errno == 0 {
		defer syscall.Close(int(fd))
	}
	if _, ok := p.Current(); !ok {
		return
	}
	for _, signal := range signals {
		if errno == 0 {
			_, _, _ = syscall.RawSyscall6(sysPidfdSendSignal, fd, uintptr(signal), 0, 0, 0, 0)
		} else {
			_ = syscall.Kill(p.PID, signal)
		}
	}
}
