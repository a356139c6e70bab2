package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/account"
)

const (
	// passMode lets every user pass through one of the daemon's folders, but not list it.
	passMode    fs.FileMode = 0o711
	privateMode fs.FileMode = 0o700
	// ownMode is for what the daemon's own user keeps.
	ownMode fs.FileMode = 0o750
)

// MakeApp makes an application's folder in each local folder.
func (l Layout) MakeApp(user string, app id.App, owner *account.Account) error {
	var errs []error
	for _, local := range l.Local {
		errs = append(errs, MakeOwned(local, appPath(user, app), owner))
	}
	return errors.Join(errs...)
}

// MakeLogDir makes the log folder for a new container, and returns it.
func (l Layout) MakeLogDir(container id.Container, owner *account.Account) (string, error) {
	return l.LogDir(container), MakeOwned(pick(l.Logs, container), logPath(container), owner)
}

// MakeOwned makes path, within one of the node's folders, a folder that is
// private to owner. Those on the way are the daemon's. It may exist already.
func MakeOwned(root, path string, owner *account.Account) error {
	dir := filepath.Join(root, path)
	if owner == nil {
		if err := os.Mkdir(dir, ownMode); !errors.Is(err, fs.ErrNotExist) {
			return ignoreExist(err)
		}
		// Those above may come to hold other users' folders too.
		return errors.Join(MakePassable(root, filepath.Dir(path)), ignoreExist(os.Mkdir(dir, ownMode)))
	}
	if err := MakePassable(root, filepath.Dir(path)); err != nil {
		return err
	}
	return ensure(dir, int(owner.UID), int(owner.GID), privateMode)
}

// MakePassable makes path, within one of the node's folders, a folder of the
// daemon's that every user may pass through, whatever the umask.
func MakePassable(root, path string) error {
	if path == "." {
		return nil
	}
	if err := MakePassable(root, filepath.Dir(path)); err != nil {
		return err
	}
	return ensure(filepath.Join(root, path), os.Geteuid(), -1, passMode)
}

// ensure also finishes a folder that another goroutine, or a daemon that was
// killed, has only begun.
func ensure(dir string, uid, gid int, mode fs.FileMode) error {
	info, err := os.Lstat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		if err = ignoreExist(os.Mkdir(dir, mode)); err == nil {
			info, err = os.Lstat(dir)
		}
	}
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return &fs.PathError{Op: "mkdir", Path: dir, Err: syscall.ENOTDIR}
	}
	if info.Mode().Perm() != mode {
		err = os.Chmod(dir, mode)
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && int(stat.Uid) != uid {
		err = errors.Join(err, os.Lchown(dir, uid, gid))
	}
	return err
}

func ignoreExist(err error) error {
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}
