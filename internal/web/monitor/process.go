package monitor

import (
	"fmt"
	"os"
	"runtime"
	"syscall"
	"time"
)

var started = time.Now()

// process adds the metrics that every Go program has, under their usual names.
func (s *Scrape) process() {
	s.Gauge("process_start_time_seconds", "When the process started, in Unix time.").Set(float64(started.Unix()))
	s.Gauge("go_goroutines", "Goroutines that exist.").Set(float64(runtime.NumGoroutine()))
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) == nil {
		s.Counter("process_cpu_seconds_total", "CPU time of the process.").Set(time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds())
	}
	var virtualPages, residentPages int
	if text, err := os.ReadFile("/proc/self/statm"); err == nil {
		if _, err := fmt.Sscan(string(text), &virtualPages, &residentPages); err == nil {
			s.Gauge("process_resident_memory_bytes", "Resident memory of the process.").Set(float64(residentPages * os.Getpagesize()))
		}
	}
	var limit syscall.Rlimit
	if open, err := os.ReadDir("/proc/self/fd"); err == nil && syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) == nil {
		s.Gauge("process_open_fds", "Open file descriptors.").Set(float64(len(open)))
		s.Gauge("process_max_fds", "The limit on open file descriptors.").Set(float64(limit.Cur))
	}
}
