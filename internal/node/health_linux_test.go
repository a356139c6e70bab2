package node_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

func TestANodeStartsWithABadFolderAndUsesItOnceMended(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	disk := filepath.Join(c.dir, "disk2")
	nodetest.Must(t, os.WriteFile(disk, nil, 0o600))
	c.settings.LocalDirs, c.settings.LogDirs = append(c.settings.LocalDirs, disk+"/local"), append(c.settings.LogDirs, disk+"/logs")
	c.settings.Health.DiskInterval = 10 * time.Millisecond
	c.startNode()
	c.with(func() {
		if h := c.registration.Health; h.Sick || !strings.Contains(h.Report, disk+"/local has failed") || !strings.Contains(h.Report, "1/2 log-dirs are bad") {
			t.Errorf("it registered with %+v", h)
		}
	})
	folders := func() string {
		container := c.launch(protocol.Launch{Command: []string{"echo $PWD $LOG_DIRS"}})
		c.expect(container, exit.Success)
		return string(c.read(container, 0, false).GetChunks()[0].GetData())
	}
	if used := folders() + folders(); strings.Contains(used, disk) {
		t.Errorf("containers were given %s", used)
	}
	nodetest.Must(t, os.Remove(disk))
	nodetest.Eventually(t, "both folders are used", func() bool { return strings.Count(folders(), disk) == 2 })
}
