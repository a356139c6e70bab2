//go:build bench && linux

package bench

import (
	"bufio"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
	"github.com/bobbin-cluster/bobbin/internal/node/shim/proc"
	"github.com/bobbin-cluster/bobbin/internal/port"
)

var shortContainers = flag.Int("node.containers", 50_000, "how many short containers BenchmarkNodeAfterManyContainers runs")

// startNode starts a manager, and a node of so many 128 MB slots in a process of its own, which is the daemon.
func startNode(b *testing.B, slots int) *jobCluster {
	dir := nodetest.NodeDir(b)
	c := &jobCluster{B: b, binary: filepath.Join(dir, "bobbin")}
	c.run("env", "CGO_ENABLED=0", "go", "build", "-o", c.binary, "../cmd/bobbin")
	b.Chdir(dir)
	b.Setenv("YARN_CONF_DIR", dir)
	config := conf.New()
	for key, value := range nodetest.OneTenant() {
		config.Set(key, value)
	}
	for _, key := range []string{"address", "scheduler.address", "resource-tracker.address", "admin.address", "webapp.address"} {
		l, err := port.ListenAny("127.0.0.1")
		c.must(err)
		config.Set("yarn.resourcemanager."+key, l.Addr().String())
		c.must(l.Close())
	}
	config.Set("hadoop.tmp.dir", dir)
	config.Set("mapreduce.shuffle.port", "0")
	config.Set("yarn.nodemanager.webapp.address", "127.0.0.1:0")
	config.Set("yarn.nodemanager.resource.memory-mb", strconv.Itoa(128*slots))
	config.Set("yarn.scheduler.minimum-allocation-mb", "128")
	c.must(conf.WriteFile("yarn-site.xml", config.All()))
	for _, name := range []string{"resourcemanager", "nodemanager"} {
		c.daemon = c.background(syscall.SIGTERM, name)
	}
	nodetest.Eventually(b, "the node registers", func() bool {
		nodes, _ := exec.Command(c.binary, "node", "-list").Output()
		return strings.Contains(string(nodes), "RUNNING")
	})
	return c
}

func (c *jobCluster) background(stop syscall.Signal, args ...string) *exec.Cmd {
	cmd := exec.Command(c.binary, args...)
	c.must(cmd.Start())
	c.Cleanup(func() {
		c.must(cmd.Process.Signal(stop))
		c.must(cmd.Wait())
	})
	return cmd
}

// megabytes reads a line of a process's smaps_rollup.
func megabytes(pid int, field string) float64 {
	return float64(proc.Field(proc.Read(fmt.Sprint("/proc/", pid, "/smaps_rollup"), nil), field+":")) / 1024
}

// overhead returns the proportional memory of the daemon and its shims.
func (c *jobCluster) overhead() float64 {
	sum := megabytes(c.daemon.Process.Pid, "Pss")
	for _, shim := range proc.NewTree()(c.daemon.Process.Pid) {
		sum += megabytes(shim, "Pss")
	}
	return sum
}

func (c *jobCluster) awaitIdle() {
	nodetest.Eventually(c, "the node is idle", func() bool {
		records, _ := os.ReadDir("yarn-nm-recovery/containers")
		return len(records) == 0 && len(proc.NewTree()(c.daemon.Process.Pid)) <= 1
	})
}

// What an idle node has resident, and what it and its shims add for each of 100 running containers.
func BenchmarkNodeMemory(b *testing.B) {
	const containers = 100
	c := startNode(b, containers)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(megabytes(c.daemon.Process.Pid, "Rss"), "idle-MB")
	idle := c.overhead()

	job := exec.Command(c.binary, "run", "-n", strconv.Itoa(containers-1), "--memory", "128m", "--", "sh", "-c", "echo; exec sleep 600") // and its master
	stdout, err := job.StdoutPipe()
	c.must(err)
	c.must(job.Start())
	for lines, n := bufio.NewScanner(stdout), 1; n < containers; n++ {
		if !lines.Scan() {
			b.Fatal("the job ended")
		}
	}
	time.Sleep(10 * time.Second) // the figure is of containers that have been watched for a while
	b.ReportMetric((c.overhead()-idle)/containers, "MB/container")
	c.must(job.Process.Signal(syscall.SIGINT))
	_ = job.Wait() // it reports the interruption
	c.awaitIdle()
}

// What 50,000 short containers of one application leave behind on a node that has
// run a tenth as many before. Their logs are apart, since retention decides on those.
func BenchmarkNodeAfterManyContainers(b *testing.B) {
	c := startNode(b, 9)
	pid := c.daemon.Process.Pid
	after := func(containers int) map[string]float64 {
		began := time.Now()
		c.run(c.binary, "run", "-n", strconv.Itoa(containers), "--memory", "128m", "--", "true")
		b.ReportMetric(float64(containers)/time.Since(began).Seconds(), "containers/s")
		c.awaitIdle()
		files, bytes := 0, int64(0)
		for _, dir := range []string{"nm-local-dir", "yarn-nm-recovery"} {
			c.must(filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
				if err == nil {
					files, bytes = files+1, bytes+info.Size()
				}
				return err
			}))
		}
		return map[string]float64{
			"heap-MB": megabytes(pid, "Anonymous"), "descriptors": float64(len(proc.Numbered(fmt.Sprint("/proc/", pid, "/fd")))),
			"files": float64(files), "disk-MB": float64(bytes) / (1 << 20),
		}
	}
	before := after(*shortContainers / 10)
	for unit, amount := range after(*shortContainers) {
		b.ReportMetric(amount-before[unit], "more-"+unit)
	}
	b.ReportMetric(megabytes(pid, "Rss"), "idle-MB")
	b.ReportMetric(0, "ns/op")
}
