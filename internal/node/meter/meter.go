// Package meter measures what a container's processes use, through /proc.
//
// Memory is what the kernel could not simply drop: private and shared pages,
// swapped out or not. Cached files and untouched mappings do not count.
package meter

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/node/shim/proc"
)

// Process is one process's part in a [Sample].
type Process struct {
	PID         int    `json:"pid"`
	Name        string `json:"name"`
	MemoryBytes int64  `json:"-"`
}

func (p Process) String() string { return fmt.Sprintf("process %d (%s)", p.PID, p.Name) }

// Sample is what some processes use at one moment.
type Sample struct {
	MemoryBytes  int64
	VirtualBytes int64
	MappedBytes  int64         // the most of files that any one has resident
	CPU          time.Duration // of these, and of those that they have waited for
	Largest      Process
	Dying        []Process // they have been killed, or have begun to exit
}

// Take measures processes. Dividing the pages that they share among them is
// slow, so it is done only where the plain sum is above exactAboveBytes.
func Take(processes []proc.Process, exactAboveBytes int64) Sample {
	var s Sample
	var buf []byte
	parts := make([]Process, len(processes))
	for i, p := range processes {
		buf = status(p, buf)
		name, _, _ := bytes.Cut(bytes.TrimPrefix(buf, []byte("Name:\t")), []byte("\n"))
		parts[i] = Process{PID: p.PID, Name: string(name), MemoryBytes: sumBytes(buf, "RssAnon:", "RssShmem:", "VmSwap:")}
		s.MemoryBytes += parts[i].MemoryBytes
		s.VirtualBytes += p.VirtualBytes
		s.MappedBytes = max(s.MappedBytes, sumBytes(buf, "RssFile:"))
		s.CPU += time.Duration(p.OwnTicks+p.ReapedTicks) * time.Second / proc.TicksPerSecond
		if p.State != 'Z' && p.Exiting || (p.State != 'Z' || p.Threads > 1) && killed(buf) {
			s.Dying = append(s.Dying, parts[i])
		}
	}
	exact := len(parts) > 1 && s.MemoryBytes > exactAboveBytes
	for _, part := range parts {
		if exact {
			var shareBytes int64
			shareBytes, buf = share(part, buf)
			s.MemoryBytes -= part.MemoryBytes - shareBytes
		}
		if part.MemoryBytes > s.Largest.MemoryBytes {
			s.Largest = part
		}
	}
	return s
}

// status reads through another thread if the first has exited, and so shows no memory.
func status(p proc.Process, buf []byte) []byte {
	dir := "/proc/" + strconv.Itoa(p.PID)
	if p.State == 'Z' && p.Threads > 1 {
		if threads := proc.Numbered(dir + "/task"); len(threads) > 1 {
			dir += "/task/" + strconv.Itoa(threads[1])
		}
	}
	return proc.Read(dir+"/status", buf[:0])
}

// share returns a process's memory, with each shared page divided among its sharers.
func share(p Process, buf []byte) (int64, []byte) {
	buf = proc.Read("/proc/"+strconv.Itoa(p.PID)+"/smaps_rollup", buf[:0])
	switch {
	case proc.Field(buf, "Pss_Anon:") >= 0:
		return sumBytes(buf, "Pss_Anon:", "Pss_Shmem:", "SwapPss:"), buf
	case len(buf) > 0: // before Linux 5.3
		return min(sumBytes(buf, "Pss:", "SwapPss:"), p.MemoryBytes), buf
	}
	// It hides its pages, or has ended since.
	now, _ := proc.Stat(p.PID)
	buf = status(now, buf)
	return sumBytes(buf, "RssAnon:", "RssShmem:", "VmSwap:"), buf
}

// sumBytes adds up fields of a file in /proc, which are in KiB.
func sumBytes(text []byte, names ...string) (sum int64) {
	for _, name := range names {
		sum += max(proc.Field(text, name), 0) << 10
	}
	return sum
}

// killed looks for SIGKILL, which the kernel also gives each thread for any other fatal signal.
func killed(status []byte) bool {
	return slices.ContainsFunc([]string{"\nSigPnd:\t", "\nShdPnd:\t"}, func(field string) bool {
		_, rest, _ := bytes.Cut(status, []byte(field))
		mask, _, _ := bytes.Cut(rest, []byte("\n"))
		pending, _ := strconv.ParseUint(string(mask), 16, 64)
		return pending&(1<<(syscall.SIGKILL-1)) != 0
	})
}
