package mkdir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestModesDoNotDependOnTheUmask(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	t.Chdir(t.TempDir())
	if err := errors.Join(os.Mkdir("old", 0o700), Private("old/shared/secret/"), Open("old/shared/open")); err != nil {
		t.Fatal(err)
	}
	for dir, want := range map[string]fs.FileMode{".": 0o700, "shared": 0o755, "shared/secret": 0o700, "shared/open": 0o755} {
		if info, err := os.Stat(filepath.Join("old", dir)); err != nil {
			t.Error(err)
		} else if got := info.Mode().Perm(); got != want {
			t.Errorf("%s has the mode %v, want %v", dir, got, want)
		}
	}
}
