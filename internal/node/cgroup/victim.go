package cgroup

import (
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
)

var killRecord = regexp.MustCompile(`,oom_memcg=[^,]*/(bobbin-[^,/]+),task_memcg=.*,task=(.*),pid=(\d+),uid=\d+`)

// Victim returns the first process that the kernel killed for the group's limit.
// Only the kernel's log says which, so ok is false if that is closed to the node,
// or has left the kill out.
func (p Place) Victim() (name string, pid int, ok bool) {
	log, err := syscall.Open("/dev/kmsg", syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		return "", 0, false
	}
	defer syscall.Close(log)
	record := make([]byte, 8<<10)
	for {
		n, err := syscall.Read(log, record)
		if err == syscall.EPIPE { // some records were overwritten
			continue
		} else if n <= 0 {
			return "", 0, false
		}
		if match := killRecord.FindSubmatch(record[:n]); match != nil && string(match[1]) == filepath.Base(p.Dirs[memory]) {
			pid, _ = strconv.Atoi(string(match[3]))
			return string(match[2]), pid, true
		}
	}
}
