package shuffle

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/shuffle"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/account"
	"github.com/bobbin-cluster/bobbin/internal/node/disk"
)

// outputs are the files that one application's maps have left.
type outputs struct {
	layout disk.Layout
	app    id.App
	user   string
}

func (o outputs) index(attempt string) ([]shuffle.Segment, error) {
	f, _, err := o.open(attempt, shuffle.IndexFile)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	index, err := shuffle.ReadIndex(f)
	if err != nil {
		return nil, fmt.Errorf("%s of %q: %w", shuffle.IndexFile, attempt, err)
	}
	return index, nil
}

// open looks in each local folder, since Hadoop's maps choose one for each file.
func (o outputs) open(attempt, name string) (f *os.File, sizeBytes int64, err error) {
	cause, layout := fs.ErrNotExist, o.layout.Answering()
	for i, dir := range layout.AppDirs(o.user, o.app) {
		root := layout.Local[i]
		path, err := filepath.Rel(root, filepath.Join(shuffle.OutputDir(dir, attempt), name))
		if err == nil {
			f, sizeBytes, err = openOwned(dir, root, path)
		}
		if err == nil {
			return f, sizeBytes, nil
		} else if !errors.Is(err, fs.ErrNotExist) {
			cause = err
		}
	}
	return nil, 0, fmt.Errorf("%s of %q: %w", name, attempt, cause)
}

var errNotPlain = errors.New("it is not a plain file of the job's user, or the way to it leads through a symbolic link")

// openOwned opens a file with the rights of the application's user, and only if it
// is that user's own: a hard link can put anybody's file in the folder.
func openOwned(appDir, root, path string) (f *os.File, sizeBytes int64, err error) {
	info, err := os.Lstat(appDir)
	if err != nil {
		return nil, 0, err
	}
	owner, uid := account.OwnerOf(info), uint32(os.Geteuid())
	if owner != nil {
		root, path, uid = appDir, strings.TrimPrefix(filepath.Join(root, path), appDir+"/"), owner.UID
	}
	err = owner.Do(func() (err error) {
		f, sizeBytes, err = openBeneath(root, path, uid)
		return err
	})
	return f, sizeBytes, err
}

// openBeneath opens a plain file, and follows no link below root: containers can
// write there. An os.Root would follow one into another application's folder.
func openBeneath(root, path string, uid uint32) (f *os.File, sizeBytes int64, err error) {
	const flags = unix.O_RDONLY | unix.O_CLOEXEC | unix.O_NONBLOCK | unix.O_NOCTTY // a named pipe would block
	fd, err := unix.Open(root, flags, 0)
	if err != nil {
		return nil, 0, err
	}
	for name := range strings.SplitSeq(path, "/") {
		parent := fd
		fd, err = unix.Openat(parent, name, flags|unix.O_NOFOLLOW, 0)
		unix.Close(parent)
		if errors.Is(err, unix.ELOOP) {
			return nil, 0, errNotPlain
		} else if err != nil {
			return nil, 0, err
		}
	}
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG || stat.Uid != uid {
		unix.Close(fd)
		return nil, 0, errNotPlain
	}
	return os.NewFile(uintptr(fd), path), stat.Size, nil
}
