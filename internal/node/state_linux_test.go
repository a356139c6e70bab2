package node_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
)

func TestRootNodeMakesNothingInAUsersFolder(t *testing.T) {
	c, theirs := newShared(t), t.TempDir()
	nodetest.Must(t, os.Chown(theirs, 7001, 7001))
	c.settings.RecoveryDir = filepath.Join(theirs, "node/recovery")
	refused(t, c.settings, "belongs to uid 7001")
	if made, _ := os.ReadDir(theirs); len(made) > 0 {
		t.Errorf("it made %v", made)
	}
}

// A file system may keep the size of a file that was never synced, and lose its content.
func TestANodeStartsAfterAPowerCutBlankedItsNoteOfExpiredLogs(t *testing.T) {
	c := withFixture(t)
	dir := filepath.Join(c.settings.RecoveryDir, "logs")
	nodetest.Must(t, os.Mkdir(dir, 0o700))
	nodetest.Must(t, os.WriteFile(filepath.Join(dir, "expired.json"), make([]byte, 100), 0o600))
	c.startNode()
	c.expect(id.NewContainer(attempt, 0, 1), 3)
}
