// Package mkdir makes folders whose modes do not depend on the umask. The daemons
// of a machine share the folders above their own, and whichever starts first must
// not shut out the others, or the users whose containers run there.
package mkdir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Open makes a folder that every account can reach. What exists already keeps its mode.
func Open(dir string) error { return all(dir, 0o755) }

// Private is [Open] for a folder that is its owner's alone, unlike those above it.
func Private(dir string) error { return all(dir, 0o700) }

func all(dir string, mode fs.FileMode) error {
	dir = filepath.Clean(dir)
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return os.MkdirAll(dir, mode) // which says what is wrong with it, if anything
	}
	if err := Open(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, mode); errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	// The folder above may be another's, who could have put a link in its place by now.
	made, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	return errors.Join(made.Chmod(mode), made.Close())
}
