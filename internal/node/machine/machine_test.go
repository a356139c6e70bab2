package machine

import (
	"testing"
	"testing/fstest"
)

func TestSizeKeepsWithinCgroups(t *testing.T) {
	for name, test := range map[string]struct {
		groups          string
		files           map[string]string
		memoryMB, cores int64
	}{
		"no limit": {"0::/a\n", map[string]string{"a/memory.max": "max\n", "a/cpu.max": "max 100000\n"}, 16384, 8},
		"version 2, limited from above": {
			"0::/a/b\n", map[string]string{"a/b/memory.max": "4294967296\n", "a/memory.max": "1073741824\n", "a/b/cpu.max": "150000 100000\n"}, 1024, 2,
		},
		"version 1, mounted at its own group": {
			"4:memory:/docker/x\n3:cpu,cpuacct:/docker/x\n",
			map[string]string{"memory/memory.limit_in_bytes": "2147483648\n", "cpu,cpuacct/cpu.cfs_quota_us": "300000\n", "cpu,cpuacct/cpu.cfs_period_us": "100000\n"},
			2048, 3,
		},
		"version 1, no limit": {
			"4:memory:/\n3:cpu:/\n",
			map[string]string{"memory/memory.limit_in_bytes": "9223372036854771712\n", "cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"},
			16384, 8,
		},
	} {
		root := fstest.MapFS{"proc/meminfo": {Data: []byte("MemTotal:       16777216 kB\n")}, "proc/self/cgroup": {Data: []byte(test.groups)}}
		for path, text := range test.files {
			root["sys/fs/cgroup/"+path] = &fstest.MapFile{Data: []byte(text)}
		}
		if memoryMB, cores := size(root, 8); memoryMB != test.memoryMB || cores != test.cores {
			t.Errorf("%s: %d MB and %d cores", name, memoryMB, cores)
		}
	}
}
