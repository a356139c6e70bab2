package node_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node"
	"github.com/bobbin-cluster/bobbin/internal/node/cgroup"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// cgroupsVariable names the version of cgroups that the tests must find, if any.
const cgroupsVariable = "BOBBIN_TEST_CGROUPS"

// hog is the test binary as a workload: it maps and touches so many MiB, says so, and waits.
func hog(mapMiB, touchMiB string) {
	mapped, _ := strconv.Atoi(mapMiB)
	touched, _ := strconv.Atoi(touchMiB)
	memory, err := syscall.Mmap(-1, 0, mapped<<20, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON|syscall.MAP_NORESERVE)
	if err != nil {
		panic(err)
	}
	for i := 0; i < touched<<20; i += 4096 {
		memory[i] = 1
	}
	fmt.Println("touched")
	time.Sleep(10 * time.Minute)
}

// withCgroups returns a cluster, not yet started, whose node uses cgroups.
func withCgroups(t *testing.T) *cluster {
	t.Helper()
	place, err := cgroup.Probe()
	if want := os.Getenv(cgroupsVariable); want != "" && want != strconv.Itoa(place.Version) {
		t.Fatalf("want cgroups v%s, found %v: %v", want, place, err)
	} else if err != nil {
		t.Skip(err)
	}
	return newCluster(t)
}

// eitherWay runs a test with cgroups and without. The node has not started.
func eitherWay(t *testing.T, test func(*testing.T, *cluster)) {
	t.Parallel()
	t.Run("cgroups", func(t *testing.T) { test(t, withCgroups(t)) })
	t.Run("watched", func(t *testing.T) {
		c := newCluster(t)
		c.settings.Limits.Cgroups = false
		test(t, c)
	})
}

// brisk makes heartbeats carry what containers use without delay.
func (c *cluster) brisk() *cluster {
	c.interval, c.settings.MeasureInterval, c.settings.Limits.Interval = 20*time.Millisecond, 20*time.Millisecond, 100*time.Millisecond
	return c
}

// script starts plain shell text in a container of 256 MB. In it, `hog MAP TOUCH`
// runs the workload, and `gate NAME` waits for [cluster.open].
func (c *cluster) script(text string, amend ...func(*protocol.Grant)) protocol.Grant {
	c.t.Helper()
	g := c.grant()
	g.Size = resource.Of(256, 1)
	for _, f := range amend {
		f(&g)
	}
	path := filepath.Join(c.dir, g.ID.String()+".sh")
	prelude := `ln -s "$BOBBIN_BIN" hog; hog() { ./hog hog "$@"; }; gate() { until [ -e ` + c.dir + `/$1 ]; do sleep 0.01; done; }` + "\n"
	nodetest.Must(c.t, os.WriteFile(path, []byte(prelude+text), 0o644))
	nodetest.Must(c.t, start(c.dial(c.nodeToken(g.ID.Attempt)), c.sign(g), command("exec bash "+path)))
	return g
}

func (c *cluster) open(gate string) {
	nodetest.Must(c.t, os.WriteFile(filepath.Join(c.dir, gate), nil, 0o644))
}

// printed waits until a container has printed so many lines, and returns them.
func (c *cluster) printed(container id.Container, lines int) []string {
	c.t.Helper()
	var text []byte
	nodetest.Eventually(c.t, container.String()+" prints", func() bool {
		var status protocol.ContainerStatus
		c.with(func() { status = c.ended[container] })
		text, _ = os.ReadFile(filepath.Join(c.dir, "userlogs", container.App().String(), container.String(), "stdout"))
		if strings.Count(string(text), "\n") < lines && status.Ended {
			c.t.Fatalf("it printed only %q, and ended with %v: %s", text, status.Exit, status.Diagnostics)
		}
		return strings.Count(string(text), "\n") >= lines
	})
	return strings.Split(string(text), "\n")[:lines]
}

// finish stops a container that must have lived until now, and returns what it used.
func (c *cluster) finish(container id.Container) protocol.Consumption {
	c.t.Helper()
	c.order(func(o *protocol.Orders) { o.Kill = append(o.Kill, container) })
	c.expect(container, exit.KilledByManager)
	return c.awaitEnd(container).Used
}

func (c *cluster) awaitPeak(container id.Container, mib int64) {
	c.t.Helper()
	c.await("its memory is reported", func() bool { return c.live[container].Used.PeakMemoryBytes >= mib<<20 || c.ended[container].Ended })
}

func (c *cluster) resize(g *protocol.Grant, size resource.Vector) {
	c.t.Helper()
	g.Size, g.Version = size, g.Version+1
	c.order(func(o *protocol.Orders) { o.Resize = append(o.Resize, *g) })
	nodetest.Eventually(c.t, "the new size is on record", func() bool {
		record, _ := os.ReadFile(filepath.Join(c.settings.RecoveryDir, "containers", g.ID.String()))
		return strings.Contains(string(record), fmt.Sprintf(`"version":%d,"priority"`, g.Version))
	})
}

// refused wants a node with these settings not to start.
func refused(t testing.TB, settings node.Settings, want string) {
	t.Helper()
	n, err := node.Start(settings, slog.New(slog.DiscardHandler))
	if err == nil {
		n.Close()
	}
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want a refusal that says %q", err, want)
	}
}
