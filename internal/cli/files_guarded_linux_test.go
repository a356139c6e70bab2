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

func TestFilesTravelThroughASecuredCluster(t *testing.T) {
	t.Parallel()
	c := newWorld(t).secured()
	defer c.eventually(c.idle)
	cy, _ := c.user("cy")
	gate, open := c.gate("gate")
	word := c.write("word", "shipped\n", 0o600)

	// The second task gets no room until the first has ended, and the file is gone by then.
	run := cy.start(sh("echo ready >&2; read <"+gate+"; cat word", "-n", "2", "--memory", "5g", "--file", word)...)
	run.said("ready")
	c.must(os.Remove(word))
	open(2)
	run.wait().exits(0).prints("shipped\nshipped\n")
	c.client.bobbin(sh("true", "--file", c.write("other", "", 0o644))...).exits(1).says("token")
}

func TestFilesOutliveAFailover(t *testing.T) {
	t.Parallel()
	c := clustertest.New(t, self(t), three...)
	c.Start(three...)
	first, dir := c.Active(), t.TempDir()
	word, copied := filepath.Join(dir, "word"), filepath.Join(dir, "copied")
	text := strings.Repeat("several chunks ", 100_000)
	c.Must(os.WriteFile(word, []byte(text), 0o600))

	// There is no node until the manager that took the file is dead, and the file too is gone.
	c.Bobbin(sh("cat word >"+copied, "--file", word, "--detach")...)
	c.Must(os.Remove(word))
	c.Stop(syscall.SIGKILL, first)
	c.Active(first)
	c.StartNodes(1)
	c.Eventually(func() error {
		if got, err := os.ReadFile(copied); string(got) != text {
			return errors.Join(fmt.Errorf("the task has copied %d bytes", len(got)), err)
		}
		return nil
	})
	c.AwaitIdle(1)
}
