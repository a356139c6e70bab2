package node_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
	"github.com/bobbin-cluster/bobbin/internal/port"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// withFixture returns a cluster whose recovery folder is as a node of format 1 left it.
func withFixture(t *testing.T) *cluster {
	c := newCluster(t)
	nodetest.Must(t, os.CopyFS(c.settings.RecoveryDir, os.DirFS("testdata/recovery-1")))
	l, err := port.ListenAny("127.0.0.1") // the fixture's own port may be taken
	nodetest.Must(t, err)
	c.settings.Address = l.Addr().String()
	nodetest.Must(t, l.Close())
	return c
}

func TestFormat1IsStillRead(t *testing.T) {
	c := withFixture(t)
	c.startNode()
	numbered := func(n int64) id.Container { return id.NewContainer(attempt, 0, n) }
	c.expect(numbered(1), 3)
	c.expect(numbered(2), exit.ExceededMemory, "its limit is 256 MiB", "process 4242 (python3)")
	c.expect(numbered(3), exit.KilledByMaster)
	c.expect(numbered(4), 154)
	c.expect(numbered(5), exit.Aborted)
	c.expect(numbered(6), exit.ExceededMemory, "its peak was 300 MiB")
	if used := c.awaitEnd(numbered(1)).Used; used != (protocol.Consumption{PeakMemoryBytes: 100 << 20, CPU: 1500 * time.Millisecond}) {
		t.Errorf("the first used %+v", used)
	}
	spent := c.grant()
	if spent.ID = numbered(7); start(c.client, c.sign(spent), command("true")) == nil {
		t.Error("a spent token started a container")
	}
}

func TestNewerOrDamagedStateIsRefusedAndKept(t *testing.T) {
	const newer = `{"format":2}` + "\n"
	for _, bad := range []struct{ file, text, says string }{
		{"node.json", newer, "newer Bobbin"},
		{"node.json", `{"form`, "is damaged"},
		{"spent", newer, "newer Bobbin"},
		{"containers/" + id.NewContainer(attempt, 0, 2).String(), newer, "newer Bobbin"},
	} {
		c := withFixture(t)
		path := filepath.Join(c.settings.RecoveryDir, bad.file)
		nodetest.Must(t, os.WriteFile(path, []byte(bad.text), 0o600))
		refused(t, c.settings, bad.says)
		if records, _ := os.ReadDir(filepath.Join(c.settings.RecoveryDir, "containers")); len(records) != 6 || nodetest.Read(t, path) != bad.text {
			t.Errorf("with a bad %s, the folder was changed", bad.file)
		}
	}
}
