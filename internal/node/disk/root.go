package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// MakeRoot makes one of a node's folders, so that every user can reach it
// whatever the umask. What exists already keeps its mode.
func MakeRoot(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return os.MkdirAll(dir, 0o755) // which says what is wrong with it, if anything
	}
	if err := MakeRoot(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return ignoreExist(err)
	}
	// Whoever owns the folder above may have put a link in its place by now.
	made, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer made.Close()
	return made.Chmod(0o755)
}

// CheckTrusted refuses a folder of a root node in which, or in place of which,
// another user could put files of their own.
func CheckTrusted(dir string) error {
	target, _ := filepath.EvalSymlinks(dir)
	for _, path := range []string{dir, target} {
		for above := false; filepath.Dir(path) != path; path, above = filepath.Dir(path), true {
			info, err := os.Lstat(path)
			if err != nil {
				continue
			}
			if stat, ok := info.Sys().(*syscall.Stat_t); ok && stat.Uid != 0 {
				return fmt.Errorf("%s belongs to uid %d, who could make a root node act for them through %s: give it to root, or name another folder", path, stat.Uid, dir)
			}
			if info.IsDir() && info.Mode()&0o002 != 0 && (!above || info.Mode()&fs.ModeSticky == 0) {
				return fmt.Errorf("anyone may write in %s, and so could make a root node act for them through %s: use chmod o-w, or name another folder", path, dir)
			}
		}
	}
	return nil
}
