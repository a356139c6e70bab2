package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/id"
)

// RemoveContainer removes a container's working folder.
func (l Layout) RemoveContainer(user string, container id.Container) error {
	return l.remove(filepath.Join(appPath(user, container.App()), container.String()))
}

// RemoveApp removes an application's folders, but not its logs.
func (l Layout) RemoveApp(user string, app id.App) error { return l.remove(appPath(user, app)) }

func (l Layout) remove(path string) error {
	var errs []error
	for _, local := range l.Local {
		errs = append(errs, RemoveIn(local, path))
	}
	return errors.Join(errs...)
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
