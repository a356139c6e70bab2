package cli_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/local/clustertest"
)

// smallDisk puts a manager's store on a file system of its own, and returns what fills it.
func smallDisk(c *clustertest.Cluster, id string) (fill func() (free func())) {
	dir := filepath.Dir(c.Store(id))
	c.Must(os.MkdirAll(dir, 0o755))
	c.Must(syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=8m"))
	c.Cleanup(func() { c.Must(syscall.Unmount(dir, syscall.MNT_DETACH)) })
	return func() func() {
		filler := filepath.Join(dir, "filler")
		if err := os.WriteFile(filler, make([]byte, 8<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
			c.Fatalf("filling the disk: %v", err)
		}
		return func() { c.Must(os.Remove(filler)) }
	}
}

// bulky makes a submission that cannot fit in the pages that the log has to spare.
var bulky = sh("true", "--detach", "--env", "BALLAST="+strings.Repeat("x", 30<<10))

func TestAFullDiskLosesNothing(t *testing.T) {
	t.Parallel()
	clustertest.Isolate(t, func(t *testing.T) {
		c := clustertest.New(t, self(t), "rm1")
		fill := smallDisk(c, "rm1")
		c.Start("rm1")
		c.Active()
		taken := []string{submit(c)}

		free := fill()
		c.Eventually(func() error {
			app, err := c.Try(bulky...)
			if err == nil {
				taken = append(taken, strings.TrimSpace(app))
				return errors.New("submissions are still taken")
			}
			wantIn(c, err.Error(), "is its disk full?", "no space left")
			return nil
		})
		wantIn(c, c.Bobbin("application", "-list"), taken...)

		free()
		c.Eventually(func() error {
			app, err := c.Try(bulky...)
			if err == nil {
				taken = append(taken, strings.TrimSpace(app))
			}
			return err
		})
		c.Stop(syscall.SIGKILL, "rm1")
		c.Start("rm1")
		c.Active()
		wantIn(c, c.Bobbin("application", "-list"), append(taken, fmt.Sprintf("):%d\n", len(taken)))...)
	})
}

func TestALeaderWithAFullDiskYields(t *testing.T) {
	t.Parallel()
	clustertest.Isolate(t, func(t *testing.T) {
		c := clustertest.New(t, self(t), three...)
		fill := smallDisk(c, "rm1")
		c.Start(three...)
		c.AwaitWhole()
		c.Bobbin("store", "handover", "rm1")

		free := fill()
		var taken []string
		for range 5 {
			taken = append(taken, strings.TrimSpace(c.Bobbin(bulky...)))
		}
		c.Active("rm1")
		if _, err := c.Try("rmadmin", "-checkHealth", "rm1"); err == nil || !strings.Contains(err.Error(), "disk is full") {
			t.Errorf("its health: %v", err)
		}

		free()
		c.AwaitWhole()
		c.Eventually(func() error { _, err := c.Try("rmadmin", "-checkHealth", "rm1"); return err })
		wantIn(c, c.Bobbin("store", "handover", "rm1"), c.Addresses("rm1").Admin+"   active")
		wantIn(c, c.Bobbin("application", "-list"), append(taken, "):5\n")...)
	})
}
