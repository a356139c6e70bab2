package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/account"
)

// RemoveWorkDir removes a container's working folder, which is "" if it got none.
// It looks at no other disk, so one that hangs holds up only its own containers.
func RemoveWorkDir(dir string) error {
	if dir == "" {
		return nil
	}
	app := filepath.Dir(dir)
	return asOwnerOf(app, func() error { return RemoveIn(app, filepath.Base(dir)) })
}

// RemoveApp removes an application's folders, but not its logs. One on a disk that
// hangs is left for the next daemon.
func (l Layout) RemoveApp(user string, app id.App) error {
	var errs []error
	for _, dir := range l.Answering().AppDirs(user, app) {
		errs = append(errs, RemoveOwned(dir))
	}
	return errors.Join(errs...)
}

// RemoveOwned removes a folder that may be a user's from one that is the daemon's.
// What is in it goes with its owner's rights.
func RemoveOwned(dir string) error {
	if err := os.Remove(dir); err == nil || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return errors.Join(asOwnerOf(dir, func() error {
		entries, err := os.ReadDir(dir)
		for _, entry := range entries {
			err = errors.Join(err, RemoveIn(dir, entry.Name()))
		}
		return err
	}), os.Remove(dir))
}

// asOwnerOf unlocks a folder, and calls f with its owner's rights if there is one.
func asOwnerOf(dir string, f func() error) error {
	info, err := os.Lstat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.IsDir():
		return &fs.PathError{Op: "enter", Path: dir, Err: syscall.ENOTDIR}
	}
	return account.OwnerOf(info).Do(func() error {
		if info.Mode()&0o700 != 0o700 {
			_ = os.Chmod(dir, info.Mode()|0o700) // f names what it cannot do
		}
		return f()
	})
}

// RemoveIn removes path from dir, read-only folders and all. It never leaves dir,
// even if a container has put a link in place of one of the folders on the way.
func RemoveIn(dir, path string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.RemoveAll(path); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	above := ""
	for name := range strings.SplitSeq(filepath.Dir(path), "/") {
		above = filepath.Join(above, name)
		unlock(root, above)
	}
	unlockAll(root, path)
	return root.RemoveAll(path)
}

// unlock gives the owner back its rights to a folder, and reports whether name is one.
func unlock(root *os.Root, name string) bool {
	info, err := root.Lstat(name)
	if err != nil || !info.IsDir() {
		return false
	}
	return info.Mode()&0o700 == 0o700 || root.Chmod(name, info.Mode()|0o700) == nil
}

// unlockAll does what it can. The removal that follows names what it could not.
func unlockAll(root *os.Root, name string) {
	if !unlock(root, name) {
		return
	}
	dir, err := root.OpenRoot(name)
	if err != nil {
		return
	}
	defer dir.Close()
	entries, _ := fs.ReadDir(dir.FS(), ".")
	for _, entry := range entries {
		if entry.IsDir() {
			unlockAll(dir, entry.Name())
		}
	}
}
