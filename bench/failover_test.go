//go:build bench && linux

package bench

import (
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/appmaster"
	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/local/clustertest"
)

// The time from the death of the active one of three managers until a running master is
// granted its next container. A frozen one closes no connection, as when its machine dies.
func BenchmarkFailover(b *testing.B) {
	binary := filepath.Join(b.TempDir(), "bobbin")
	if output, err := exec.Command("go", "build", "-o", binary, "../cmd/bobbin").CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, output)
	}
	for _, death := range []struct {
		name   string
		signal syscall.Signal
	}{{"killed", syscall.SIGKILL}, {"frozen", syscall.SIGSTOP}} {
		b.Run(death.name, func(b *testing.B) {
			c := clustertest.New(b, binary, "rm1", "rm2", "rm3")
			c.Start("rm1", "rm2", "rm3")
			c.StartNodes(2)
			master := unmanagedMaster(c)
			var waits []time.Duration
			for b.Loop() {
				c.AwaitWhole()
				active, epoch := c.Active(), awaitGrant(c, master)
				died := time.Now()
				c.Signal(active, death.signal)
				// A signal takes a moment, in which the old manager may still answer.
				for old := epoch; epoch == old; {
					epoch = awaitGrant(c, master)
				}
				waits = append(waits, time.Since(died))
				c.Stop(syscall.SIGKILL, active)
				c.Start(active)
			}
			slices.Sort(waits)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(waits[len(waits)/2].Seconds(), "median-s")
			b.ReportMetric(waits[len(waits)-1].Seconds(), "worst-s")
		})
	}
}

func unmanagedMaster(c *clustertest.Cluster) *appmaster.Master {
	dir := c.Conf(clustertest.Client)
	cluster, err := client.Open(client.Config{ConfDir: dir})
	c.Must(err)
	defer cluster.Close()
	app, err := cluster.Submit(c.Context(), client.Application{Unmanaged: true})
	c.Must(err)
	master, err := appmaster.Register(c.Context(), appmaster.Config{ConfDir: dir, Unmanaged: app})
	c.Must(err)
	c.Cleanup(master.Close)
	return master
}

// awaitGrant asks for a container, gives it back when it comes, and returns its epoch.
func awaitGrant(c *clustertest.Cluster, master *appmaster.Master) int64 {
	ctx, cancel := context.WithTimeout(c.Context(), time.Minute)
	defer cancel()
	_, err := master.Ask(appmaster.Request{Size: client.Resources{MemoryMB: 128}, Count: 1})
	c.Must(err)
	for {
		event, err := master.Next(ctx)
		c.Must(err)
		if granted, ok := event.(appmaster.Granted); ok {
			master.Release(granted.ID)
			container, err := id.ParseContainer(string(granted.ID))
			c.Must(err)
			return container.Epoch()
		}
	}
}
