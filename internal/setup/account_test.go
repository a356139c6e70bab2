package setup

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/access"
)

func TestTheManagersAccountIsLetIn(t *testing.T) {
	dir, data := t.TempDir(), t.TempDir()
	must(Init(Options{ConfDir: dir, DataDir: data, Managers: []string{"127.0.0.1"}}))
	must(Init(Options{ConfDir: dir, Account: &Account{"keeper", os.Getuid(), os.Getgid()}})) // one that was made afterwards
	for path, want := range map[string]os.FileMode{
		filepath.Join(dir, access.SecretFile): 0o640, filepath.Join(dir, "private"): 0o750,
		filepath.Join(data, "manager"): 0o700, filepath.Join(data, "audit", "keeper"): 0o700,
	} {
		if got := must(os.Stat(path)).Mode().Perm(); got != want {
			t.Errorf("%s has the mode %v, want %v", path, got, want)
		}
	}
}
