// Package machine measures the machine that a node runs on.
package machine

import (
	"bufio"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/node/shim/proc"
)

// fallbackMemoryMB is Hadoop's size for a node, for where none can be detected.
const fallbackMemoryMB = 8192

// Size returns the memory and the cores that this process may use, within the
// limits of its cgroup and of those above it.
func Size() (memoryMB, cores int64) { return size(os.DirFS("/"), int64(runtime.NumCPU())) }

func size(root fs.FS, cpus int64) (memoryMB, cores int64) {
	memoryMB, cores = memory(root)["MemTotal"], cpus
	if memoryMB == 0 {
		memoryMB = fallbackMemoryMB
	}
	groups, _ := fs.ReadFile(root, "proc/self/cgroup")
	for line := range strings.Lines(string(groups)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 {
			continue
		}
		// Version 2 names no controllers, and is mounted at the top.
		for group := path.Join("/", fields[2]); ; group = path.Dir(group) {
			dir := path.Join("sys/fs/cgroup", fields[1], group)
			if limit := numbers(root, dir, "memory.max", "memory.limit_in_bytes"); len(limit) == 1 {
				memoryMB = min(memoryMB, limit[0]>>20)
			}
			if quota := numbers(root, dir, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"); len(quota) == 2 {
				cores = min(cores, int64(math.Ceil(float64(quota[0])/float64(quota[1]))))
			}
			if group == "/" {
				break
			}
		}
	}
	return memoryMB, cores
}

// numbers returns the positive numbers in those of the files that exist. "max"
// and -1, which mean no limit, are not among them.
func numbers(root fs.FS, dir string, files ...string) []int64 {
	var found []int64
	for _, file := range files {
		text, _ := fs.ReadFile(root, path.Join(dir, file))
		for field := range strings.FieldsSeq(string(text)) {
			if n, err := strconv.ParseInt(field, 10, 64); err == nil && n > 0 {
				found = append(found, n)
			}
		}
	}
	return found
}

// memory returns some of /proc/meminfo, in MiB.
func memory(root fs.FS) map[string]int64 {
	sizes := map[string]int64{}
	text, _ := fs.ReadFile(root, "proc/meminfo")
	for line := range strings.Lines(string(text)) {
		name, rest, _ := strings.Cut(line, ":")
		if slices.Contains([]string{"MemTotal", "MemAvailable", "SwapTotal", "SwapFree"}, name) {
			kb, _ := strconv.ParseInt(strings.Trim(rest, " kB\n"), 10, 64)
			sizes[name] = kb >> 10
		}
	}
	return sizes
}

// Use is what all of the machine's processes take.
type Use struct {
	MemoryMB, SwapMB int64
	CPU              time.Duration // since it booted
}

// Measure returns the machine's use now.
func Measure() Use {
	m := memory(os.DirFS("/"))
	return Use{MemoryMB: m["MemTotal"] - m["MemAvailable"], SwapMB: m["SwapTotal"] - m["SwapFree"], CPU: busy()}
}

func busy() time.Duration {
	f, err := os.Open("/proc/stat")
	if err != nil {
		return 0
	}
	defer f.Close()
	var user, nice, system, idle, waiting, hard, soft int64
	_, _ = fmt.Fscanf(bufio.NewReaderSize(f, 256), "cpu %d %d %d %d %d %d %d", &user, &nice, &system, &idle, &waiting, &hard, &soft)
	return time.Duration(user+nice+system+hard+soft) * (time.Second / proc.TicksPerSecond)
}
