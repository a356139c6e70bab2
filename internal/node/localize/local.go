package localize

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/bobbin-cluster/bobbin/internal/node/account"
)

func localVersion(o Order) (string, error) {
	in, err := openLocal(o.Account, o.Source.Path)
	if err != nil {
		return "", err
	}
	defer in.Close()
	_, version, err := statLocal(in, o)
	return version, err
}

// fetchLocal works on the open file, so that it copies the very one that it has checked.
func (f folder) fetchLocal(o Order) error {
	in, err := openLocal(o.Account, o.Source.Path)
	if err != nil {
		return err
	}
	defer in.Close()
	info, version, err := statLocal(in, o)
	if err != nil {
		return err
	}
	if info.Mode().IsRegular() {
		err = f.receive(o.content(in, info.Size(), info.ModTime()))
	} else {
		err = f.copyLocal(o.Account, in, o.name(), nil)
	}
	o.Version = version
	_, _, changed := statLocal(in, o)
	return cmp.Or(changed, err)
}

// statLocal puts the time of the last change in the version, since no user can set that back.
func statLocal(in *os.File, o Order) (info fs.FileInfo, version string, err error) {
	if info, err = in.Stat(); err != nil {
		return nil, "", err
	}
	if info.Mode().IsRegular() {
		var stat unix.Stat_t
		if err := unix.Fstat(int(in.Fd()), &stat); err != nil {
			return nil, "", err
		}
		version = fmt.Sprintf("%d %d %d", stat.Size, stat.Ino, stat.Ctim.Nano())
	}
	return info, version, o.expect(info.ModTime(), version)
}

func openLocal(as *account.Account, name string) (in *os.File, err error) {
	err = as.Do(func() error {
		// Opening a FIFO would otherwise wait for a writer.
		if in, err = os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0); err != nil || as == nil {
			return err
		}
		if err = checkReachable(in); err != nil {
			in.Close()
		}
		return err
	})
	return in, err
}

// checkReachable refuses what was opened only because the opener is the daemon's
// process, whatever its rights: the files of /proc, and those behind its links.
func checkReachable(in *os.File) error {
	const procMagic = 0x9fa0
	var mount unix.Statfs_t
	opened, err := in.Stat()
	if err = cmp.Or(err, unix.Fstatfs(int(in.Fd()), &mount)); err != nil {
		return err
	}
	name, _ := os.Readlink("/proc/self/fd/" + strconv.Itoa(int(in.Fd())))
	if reached, _ := os.Stat(name); mount.Type == procMagic || !os.SameFile(opened, reached) {
		return &fs.PathError{Op: "open", Path: in.Name(), Err: fs.ErrPermission}
	}
	return nil
}

// copyLocal copies a file or a whole folder, following links as Hadoop does.
func (f folder) copyLocal(as *account.Account, in *os.File, name string, above []fs.FileInfo) error {
	info, err := in.Stat()
	switch {
	case err != nil:
		return err
	case info.Mode().IsRegular():
		return f.write(name, in, info.Size(), info.ModTime())
	case !info.IsDir():
		return fmt.Errorf("%s is neither a file nor a folder", in.Name())
	case slices.ContainsFunc(above, func(a fs.FileInfo) bool { return os.SameFile(a, info) }):
		return fmt.Errorf("%s links to a folder that holds it", in.Name())
	}
	if own, err := f.root.Stat("."); err == nil && os.SameFile(own, info) {
		return errors.New("it holds the node's own folders")
	}
	names, err := in.Readdirnames(0)
	if err = errors.Join(err, f.mkdirAll(name)); err != nil {
		return err
	}
	for _, base := range names {
		child, err := openLocal(as, path.Join(in.Name(), base))
		if err != nil {
			return err
		}
		err = f.copyLocal(as, child, path.Join(name, base), append(above, info))
		if child.Close(); err != nil {
			return err
		}
	}
	return nil
}
