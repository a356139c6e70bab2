package storage

import (
	"errors"
	"os"
	"testing"
)

func TestChmodFollowsNoLink(t *testing.T) {
	dir, link := t.TempDir(), t.TempDir()+"/link"
	if err := errors.Join(Path{FS: Local{}, Path: dir}.Chmod(t.Context(), 0o710), os.Symlink(dir, link)); err != nil {
		t.Fatal(err)
	}
	err := Path{FS: Local{}, Path: link}.Chmod(t.Context(), 0o777)
	if info, _ := os.Stat(dir); err == nil || info.Mode().Perm() != 0o710 {
		t.Errorf("through a link it gave %v, and the folder has mode %v", err, info.Mode())
	}
}
