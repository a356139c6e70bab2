package reaper

import (
	"syscall"
	"unsafe"

	"github.com/bobbin-cluster/bobbin/internal/node/shim/proc"
)

const (
	prSetChildSubreaper = 36
	clockMonotonic      = 1
	pollIn              = 1

	sigDefault, sigIgnore = 0, 1
	sigSetMask            = 2
	sigSetBytes           = 8
	lastSignal            = 64
)

// becomeShim makes the process inherit orphans, and sheds all that a container
// should not inherit from it.
func becomeShim() error {
	if _, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, prSetChildSubreaper, 1, 0); errno != 0 {
		return errno
	}
	name := []byte("bobbin-shim\x00")
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_NAME, uintptr(unsafe.Pointer(&name[0])), 0)

	syscall.CloseOnExec(ListenerFD)
	for _, fd := range proc.Numbered("/proc/self/fd") {
		flags, _, errno := syscall.RawSyscall(syscall.SYS_FCNTL, uintptr(fd), syscall.F_GETFD, 0)
		if fd > ListenerFD && errno == 0 && flags&syscall.FD_CLOEXEC == 0 {
			syscall.Close(fd)
		}
	}
	deafen()
	beKillable("/proc/self/oom_score_adj")
	return nil
}

// beKillable gives up any protection from memory kills that the daemon was started
// with. A container that inherited it would hang at its limit, and outlive all else on the machine.
func beKillable(adjustmentFile string) {
	var buf [16]byte
	if text := proc.Read(adjustmentFile, buf[:0]); len(text) > 0 && text[0] == '-' {
		_ = writeFile(adjustmentFile, "0") // anybody may raise their own
	}
}

// deafen ignores the signals that a container might send its parent. It ignores
// only those that the Go runtime had caught, since exactly those are put back
// to their default in a child; the others get their default here.
func deafen() {
	type sigaction struct{ handler, flags, restorer, mask uint64 }
	for signal := syscall.Signal(1); signal <= lastSignal; signal++ {
		var old, next sigaction
		_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(signal), 0, uintptr(unsafe.Pointer(&old)), sigSetBytes, 0, 0)
		reserved := signal == syscall.SIGCHLD || signal == syscall.SIGURG || signal >= 32 && signal <= 34 // by Go or the C library
		switch {
		case old.handler == sigIgnore:
			next.handler = sigDefault
		case old.handler != sigDefault && !reserved:
			next.handler = sigIgnore
		default:
			continue
		}
		_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(&next)), 0, sigSetBytes, 0, 0)
	}
	// Initialization never leaves the main thread, so this is the mask that children get.
	var none uint64
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGPROCMASK, sigSetMask, uintptr(unsafe.Pointer(&none)), 0, sigSetBytes, 0, 0)
}

// setFileIDs changes whose rights to files this thread has.
func setFileIDs(uid, gid int) { _, _ = syscall.Setfsgid(gid), syscall.Setfsuid(uid) }

func nowMillis() int64 {
	var t syscall.Timespec
	_, _, _ = syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, clockMonotonic, uintptr(unsafe.Pointer(&t)), 0)
	return t.Nano() / 1e6
}

// watch is a struct pollfd. A negative fd is skipped.
type watch struct {
	fd            int32
	events, ready int16
}

func readable(fd int) watch { return watch{fd: int32(fd), events: pollIn} }

// poll waits until a descriptor is ready, a signal is caught, or the time is up.
func poll(watches []watch, timeoutMillis int64) {
	timeout := syscall.NsecToTimespec(max(timeoutMillis, 0) * 1e6)
	_, _, _ = syscall.Syscall6(syscall.SYS_PPOLL, uintptr(unsafe.Pointer(&watches[0])), uintptr(len(watches)), uintptr(unsafe.Pointer(&timeout)), 0, 0, 0)
}

func closeAll(fds ...int) {
	for _, fd := range fds {
		if fd >= 0 {
			syscall.Close(fd)
		}
	}
}
