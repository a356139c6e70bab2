//go:build compat

package compat

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// isolatedVariable marks a test binary that isolate has started, and holds its parent's scratch folder.
const isolatedVariable = "BOBBIN_COMPAT_ISOLATED"

// isolate runs a top-level test in a network namespace that has only loopback, for
// peers that cannot be kept from listening on every interface. A namespace is for a
// whole process, so the test runs in a copy of the test binary.
func isolate(t *testing.T, test func(*testing.T)) {
	if os.Getenv(isolatedVariable) != "" {
		raiseLoopback(t)
		test(t)
		return
	}
	// It has no deadline, since each of its waits has one, and a kill would strand its servers.
	cmd := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$", "-full="+strconv.FormatBool(*full))
	cmd.Env = append(os.Environ(), isolatedVariable+"="+scratch)
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	if os.Getuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	}
	output, err := cmd.CombinedOutput()
	t.Logf("in its network namespace:\n%s", output)
	must(t, err)
}

func raiseLoopback(t *testing.T) {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	must(t, err)
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	must(t, err)
	request.SetUint16(unix.IFF_UP)
	must(t, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request))
}
