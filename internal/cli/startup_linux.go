package cli

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// leaveStartupBehind unmaps the program's clean pages. Starting touches every
// package once, and the kernel maps sixteen pages around each touch, so nearly the
// whole file would count as resident for good. What is needed again comes back
// from the page cache.
func leaveStartupBehind() {
	self, _ := os.Executable()
	smaps, _ := os.ReadFile("/proc/self/smaps")
	for _, m := range cleanMappings(string(smaps), self) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.start, m.end-m.start, unix.MADV_DONTNEED) // if not, they only stay
	}
}

type mapping struct{ start, end uintptr }

// cleanMappings returns the read-only mappings of a file. It leaves out any that
// a loader or a debugger has written to, whose changes would be lost.
func cleanMappings(smaps, file string) (clean []mapping) {
	var last mapping
	for line := range strings.Lines(smaps) {
		switch fields := strings.Fields(line); {
		case len(fields) < 2:
		case !strings.HasSuffix(fields[0], ":"):
			last = mapping{}
			if strings.HasSuffix(line, " "+file+"\n") && strings.HasPrefix(fields[1], "r-") {
				_, _ = fmt.Sscanf(fields[0], "%x-%x", &last.start, &last.end)
			}
		case (fields[0] == "Anonymous:" || fields[0] == "Swap:") && fields[1] != "0":
			last = mapping{}
		case fields[0] == "VmFlags:" && file != "" && last.end > 0:
			clean = append(clean, last)
		}
	}
	return clean
}
