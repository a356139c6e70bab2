package node_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

func wantPeak(t *testing.T, used protocol.Consumption, lowMiB, highMiB int64) {
	t.Helper()
	if used.PeakMemoryBytes < max(lowMiB<<20, 1) || used.PeakMemoryBytes > highMiB<<20 {
		t.Errorf("the peak is %d MiB, want %d to %d", used.PeakMemoryBytes>>20, lowMiB, highMiB)
	}
}

func TestScenarioOnlyTouchedMemoryCounts(t *testing.T) {
	eitherWay(t, func(t *testing.T, c *cluster) {
		c.brisk().startNode()
		mapper := c.script("hog 4096 50").ID
		c.awaitPeak(mapper, 50)
		wantPeak(t, c.finish(mapper), 50, 150)

		// Each of these shows all 30 MB as its own.
		sharers := c.script(`printf -v text %30000000s ''; for i in {1..20}; do (sleep 600; :) & done; echo forked; hog 64 64`).ID
		c.printed(sharers, 2)
		c.awaitPeak(sharers, 94)
		wantPeak(t, c.finish(sharers), 94, 256)

		writer := c.script("head -c 400M /dev/zero >file && cat file >/dev/null").ID
		c.expect(writer, exit.Success)
		wantPeak(t, c.awaitEnd(writer).Used, 0, 100) // head and cat touch under a megabyte
	})
}

func TestScenarioMemoryKillNamesPeakLimitAndProcess(t *testing.T) {
	eitherWay(t, func(t *testing.T, c *cluster) {
		c.brisk().startNode()
		neighbour := c.script("sleep 600").ID
		// The shell would go on as if nothing had happened, and neither hog is over the limit alone.
		g := c.script("(setsid ./hog hog 180 180 &); gate more; hog 100 100; sleep 600")
		c.awaitPeak(g.ID, 180)
		c.open("more")
		c.expect(g.ID, exit.ExceededMemory, "KILLED_EXCEEDED_PMEM", "its peak was", "its limit is 256 MiB", "(hog)")
		wantPeak(t, c.awaitEnd(g.ID).Used, 256, 500)
		nodetest.NoSurvivors(t, filepath.Join(c.appDir(), g.ID.String()))
		c.expect(c.script("exit 137").ID, 137)
		c.finish(neighbour)
	})
}

func TestMemoryFollowsAResize(t *testing.T) {
	eitherWay(t, func(t *testing.T, c *cluster) {
		c.brisk().startNode()
		g := c.script("gate grown; hog 300 300")
		c.resize(&g, resource.Of(512, 2))
		c.open("grown")
		c.printed(g.ID, 1)
		c.awaitPeak(g.ID, 300)
		g.Size, g.Version = resource.Of(200, 1), g.Version+1
		c.order(func(o *protocol.Orders) { o.Resize = []protocol.Grant{g} })
		c.expect(g.ID, exit.ExceededMemory, "its limit is 200 MiB")
		wantPeak(t, c.awaitEnd(g.ID).Used, 300, 512)
	})
}

func TestMemoryCheckCanBeTurnedOff(t *testing.T) {
	eitherWay(t, func(t *testing.T, c *cluster) {
		c.settings.Limits.Memory = false
		c.brisk().startNode()
		g := c.script("hog 300 300")
		c.awaitPeak(g.ID, 300)
		c.finish(g.ID)
		if said := c.node.Isolation()[0]; !strings.Contains(said, "pmem-check-enabled is false") {
			t.Errorf("the node says %q", said)
		}
	})
}

func TestEveryContainerIsAccountedFor(t *testing.T) {
	eitherWay(t, func(t *testing.T, c *cluster) {
		c.settings.Limits.Interval = time.Hour
		c.startNode()
		// It spins by the kernel's exact account. That of `ulimit -t` is sampled, and a tenth out on a busy machine.
		busy := c.script(`(until read -ra s </proc/$BASHPID/stat; ((s[13] + s[14] >= 100)); do :; done) & wait; dd if=/dev/zero of=/dev/null bs=64M count=1`).ID
		much := c.awaitEnd(busy).Used
		if much.CPU < time.Second || much.PeakMemoryBytes < 56<<20 {
			t.Errorf("a busy container used %+v", much)
		}
		// It has the same shim and cgroup, but none of the blame.
		if used := c.awaitEnd(c.launch(command("true"))).Used; used.CPU <= 0 || used.CPU >= much.CPU || used.PeakMemoryBytes <= 0 || used.PeakMemoryBytes > 50<<20 {
			t.Errorf("`true` used %+v", used)
		}
	})
}

var groupDirs = regexp.MustCompile(`"(memory|cpu|pids)":"([^"]+)"`)

// cgroupOf returns the folder of each controller of a container's cgroup.
func (c *cluster) cgroupOf(container id.Container) map[string]string {
	dirs := map[string]string{}
	for _, match := range groupDirs.FindAllStringSubmatch(nodetest.Read(c.t, filepath.Join(c.settings.RecoveryDir, "containers", container.String())), -1) {
		dirs[match[1]] = match[2]
	}
	return dirs
}

func wantRemoved(t *testing.T, dirs map[string]string) {
	t.Helper()
	for _, dir := range dirs {
		if _, err := os.Stat(dir); err == nil {
			t.Errorf("%s was left", dir)
		}
	}
}

func TestCgroupsHoldCPUAndProcesses(t *testing.T) {
	t.Parallel()
	c := withCgroups(t)
	c.settings.Limits.CoresPerVCore, c.settings.Limits.Processes = 0.25, 20
	c.startNode()
	g := c.script("echo $$; exec sleep 600")
	pid, dirs := c.printed(g.ID, 1)[0], c.cgroupOf(g.ID)
	c.resize(&g, resource.Of(256, 3))
	for controller, dir := range dirs {
		if members := nodetest.Read(t, dir+"/cgroup.procs"); members != pid+"\n" {
			t.Errorf("the %s cgroup holds %q, want only %s", controller, members, pid)
		}
	}
	nodetest.Eventually(t, "the cgroup is resized", func() bool {
		var got []string
		for _, file := range []string{"cpu.shares", "cpu.cfs_quota_us", "cpu.weight", "cpu.max"} {
			text, _ := os.ReadFile(filepath.Join(dirs["cpu"], file))
			got = append(got, strings.Fields(string(text))...)
		}
		return slices.Equal(got, []string{"3072", "75000"}) || slices.Equal(got, []string{"300", "75000", "100000"})
	})
	c.finish(g.ID)
	c.expect(c.script(`exec sh -c 'for i in $(seq 30); do sleep 600 & done'`).ID, 2, "more than 20 processes")

	last := c.script("echo up; sleep 600").ID
	c.printed(last, 1)
	lastDirs := c.cgroupOf(last)
	nodetest.Must(t, c.node.Shutdown())
	wantRemoved(t, dirs)
	wantRemoved(t, lastDirs)
}

func TestSharedMemoryIsNotLeftToTheNextContainer(t *testing.T) {
	t.Parallel()
	c := withCgroups(t)
	c.startNode()
	file := fmt.Sprintf("/dev/shm/bobbin-test-%d", os.Getpid())
	defer os.Remove(file)
	c.expect(c.script("head -c 48M /dev/zero >"+file).ID, exit.Success)
	next := c.script("dd if=/dev/zero of=/dev/null bs=32M count=1", func(g *protocol.Grant) { g.Size = resource.Of(64, 1) })
	c.expect(next.ID, exit.Success)
}

func TestCgroupKillsWhileTheDaemonIsDown(t *testing.T) {
	t.Parallel()
	c := withCgroups(t).brisk()
	daemon := c.startDaemon(os.Args[0])
	doomed := c.script("echo up; gate down; hog 400 400; sleep 600").ID
	later := c.script("echo up; gate back; hog 400 400; sleep 600").ID
	past := c.script("hog 100 100 & gate fall; pkill -P $!; wait; echo fell; sleep 600").ID
	c.printed(doomed, 1)
	c.printed(later, 1)
	c.awaitPeak(past, 100)
	c.open("fall")
	c.printed(past, 2)
	dirs := c.cgroupOf(doomed)
	c.crash(daemon)
	c.open("down")
	nodetest.Eventually(t, "all its processes are gone", func() bool { return len(nodetest.Inside(filepath.Join(c.appDir(), doomed.String()))) == 0 })

	c.startNode()
	c.expect(doomed, exit.ExceededMemory, "its limit is 256 MiB")
	wantRemoved(t, dirs)
	c.open("back")
	c.expect(later, exit.ExceededMemory)
	c.awaitPeak(past, 90)
	c.finish(past)
}

func TestCgroupLeavesNoStrayWhenTheShimIsKilled(t *testing.T) {
	t.Parallel()
	c := withCgroups(t)
	c.startNode()
	// It has shed its session, its environment and its parent.
	g := c.script(`(env -i setsid /bin/sh -c 'echo up; exec /bin/sleep 600' &); gate go; kill -KILL $PPID; sleep 600`)
	c.printed(g.ID, 1)
	dirs := c.cgroupOf(g.ID)
	c.open("go")
	c.expect(g.ID, 154, "shim")
	nodetest.NoSurvivors(t, c.dir)
	wantRemoved(t, dirs)
}

func TestGPUsHaveOneHolderEach(t *testing.T) {
	c := newCluster(t)
	c.configure("yarn.resource-types", "yarn.io/gpu", "yarn.nodemanager.resource-plugins.gpu.allowed-gpu-devices", "1:0,4:1,5:2")
	c.startNode()
	run := func(gpus int64, want string) protocol.Grant {
		t.Helper()
		g := c.script(`echo "${CUDA_VISIBLE_DEVICES-unset}"; sleep 600`, func(g *protocol.Grant) { g.Size[2] = gpus })
		if want == "none free" {
			c.expect(g.ID, exit.Invalid, "needs "+strconv.FormatInt(gpus, 10)+" GPUs")
		} else if got := c.printed(g.ID, 1)[0]; got != want {
			t.Errorf("a container with %d GPUs sees %q, want %q", gpus, got, want)
		}
		return g
	}
	if c.registration.Capacity[2] != 3 {
		t.Errorf("the node offers %v", c.registration.Capacity)
	}
	run(0, "")
	first, second := run(1, "1"), run(1, "4")
	c.finish(first.ID)
	c.resize(&second, resource.Of(256, 1))
	nodetest.Must(t, c.node.Close())
	c.startNode()
	run(2, "1,5")
	run(1, "none free")
	c.finish(second.ID)
	run(1, "4")
}

func TestAdminEnv(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.configure("yarn.nodemanager.admin-env", "SITE=lab, LIBS=/opt/$SITE/$THEIRS,USER=eve,EMPTY=$NO_SUCH_THING", "yarn.nodemanager.admin-env.LIST", "a,b")
	c.startNode()
	container := c.run(`echo $SITE $LIBS $USER $LIST $EMPTY`, protocol.Variable{Name: "THEIRS", Value: "x"}, protocol.Variable{Name: "LIBS", Value: "/own"}, protocol.Variable{Name: "EMPTY", Value: "e"})
	if got := c.printed(container, 1)[0]; got != "lab /own:/opt/lab/x ada a,b e" {
		t.Errorf("got %q", got)
	}
}
