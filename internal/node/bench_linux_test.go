package node_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
)

// BenchmarkContainers runs `true` eight at a time, from startContainers to the
// heartbeat that reports the end, and then as a bare program would: through
// bash, with a folder and two log files each.
func BenchmarkContainers(b *testing.B) {
	rate := func(run func() error) float64 {
		var group errgroup.Group
		group.SetLimit(8)
		began := time.Now()
		for range b.N {
			group.Go(run)
		}
		nodetest.Must(b, group.Wait())
		return float64(b.N) / time.Since(began).Seconds()
	}
	c := startCluster(b)
	ours := rate(func() error {
		g := c.grant()
		if err := start(c.client, c.sign(g), command("true")); err != nil {
			return err
		}
		if status := c.awaitEnd(g.ID); status.Exit != 0 {
			return errors.New(status.Diagnostics)
		}
		return nil
	})
	var count atomic.Int64
	bare := rate(func() error { return runBare(filepath.Join(c.dir, strconv.FormatInt(count.Add(1), 10))) })
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours, "containers/s")
	b.ReportMetric(bare, "bare/s")
	b.ReportMetric(ours/bare, "ratio")
}

func runBare(dir string) error {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	stdout, err := os.Create(filepath.Join(dir, "stdout"))
	if err != nil {
		return err
	}
	defer stdout.Close()
	stderr, err := os.Create(filepath.Join(dir, "stderr"))
	if err != nil {
		return err
	}
	defer stderr.Close()
	cmd := exec.Command("/bin/bash", "-c", "true")
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, stdout, stderr
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "LANG=" + os.Getenv("LANG"), "HOME=/home/"} // as lean as a container's
	return cmd.Run()
}
