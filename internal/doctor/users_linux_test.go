package doctor

import (
	"os"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
)

func TestWhatARootNodeNeedsOfItsFolders(t *testing.T) {
	nodetest.NeedRoot(t)
	dir := nodetest.OpenDir(t)
	e := examOf(t, "hadoop.tmp.dir", dir)
	e.node.ConfDir = dir
	after := func(err error, level Level, text string) {
		t.Helper()
		nodetest.Must(t, err)
		e.checkUsers()
		e.want(t, level, text)
	}
	after(nil, OK, "as the user who submitted it")
	after(os.WriteFile(dir+"/yarn-site.xml", nil, 0o600), Failure, "could not read the configuration")
	after(os.Chmod(dir, 0o700), Failure, "could not reach "+dir+"/nm-local-dir")
	after(os.Chown(dir, 7001, 7001), Failure, "belongs to uid 7001")
	e.up = "its-own"
	after(nil, OK, "one tenant")
}
