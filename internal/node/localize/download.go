package localize

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"slices"
	"syscall"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

const (
	// As in Hadoop, every fetched file can be run and none written.
	fileMode = 0o500
	dirMode  = 0o700
	// chunkBytes is how much is copied between looks at the context.
	chunkBytes = 4 << 20
)

// download fetches a file into the empty folder home, and returns its name there.
func download(ctx context.Context, source Source, file protocol.File, home string) (string, error) {
	in, err := source.Open(ctx, file.Source)
	if err != nil {
		return "", err
	}
	defer in.Close()
	info, err := statUnchanged(in, file.Modified)
	if err != nil {
		return "", err
	}
	root, err := os.OpenRoot(home)
	if err != nil {
		return "", err
	}
	defer root.Close()
	settle, err := guardWrites(home)
	if err != nil {
		return "", err
	}
	defer settle()

	name := path.Base(path.Clean(file.Source.Path))
	if unpack := unpackerFor(file.Kind, name); unpack != nil && info.Mode().IsRegular() {
		err = unpackInto(ctx, root, name, unpack, archive{File: in, name: name, sizeBytes: info.Size(), pattern: file.Pattern})
	} else {
		err = folder{ctx, root}.copy(source, file.Source, in, name, nil)
	}
	if err == nil {
		_, err = statUnchanged(in, file.Modified)
	}
	return name, err
}

func statUnchanged(f File, want time.Time) (fs.FileInfo, error) {
	info, err := f.Stat()
	if err == nil && !want.IsZero() && info.ModTime().UnixMilli() != want.UnixMilli() {
		const layout = "2006-01-02 15:04:05.000 MST"
		return nil, fmt.Errorf("it changed on its source file system: it was modified at %s, not %s; submit the application again",
			info.ModTime().UTC().Format(layout), want.UTC().Format(layout))
	}
	return info, err
}

// guardWrites prevents "text file busy". A child that the daemon forks holds a
// copy of every descriptor until it execs, and a file that is open for writing
// cannot be run. Any such child also holds this lock, which settle waits for.
func guardWrites(dir string) (settle func(), err error) {
	held, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	_ = syscall.Flock(int(held.Fd()), syscall.LOCK_EX) // without locks there is only no guard
	return func() {
		held.Close()
		if again, err := os.Open(dir); err == nil {
			_ = syscall.Flock(int(again.Fd()), syscall.LOCK_SH)
			again.Close()
		}
	}, nil
}

// folder is where one fetch writes. Nothing can be written outside it.
type folder struct {
	ctx  context.Context
	root *os.Root
}

// copy copies a file or a whole folder, following links as Hadoop does.
func (f folder) copy(source Source, at url.URL, in File, name string, above []fs.FileInfo) error {
	info, err := in.Stat()
	switch {
	case err != nil:
		return err
	case info.Mode().IsRegular():
		return f.write(name, in, info.ModTime())
	case !info.IsDir():
		return fmt.Errorf("%s is neither a file nor a folder", at.Path)
	case slices.ContainsFunc(above, func(a fs.FileInfo) bool { return os.SameFile(a, info) }):
		return fmt.Errorf("%s links to a folder that holds it", at.Path)
	}
	if own, err := f.root.Stat("."); err == nil && os.SameFile(own, info) {
		return errors.New("it holds the node's own folders")
	}
	entries, err := in.ReadDir(0)
	if err = errors.Join(err, f.root.Mkdir(name, dirMode)); err != nil {
		return err
	}
	for _, entry := range entries {
		childAt := at
		childAt.Path = path.Join(at.Path, entry.Name())
		child, err := source.Open(f.ctx, childAt)
		if err != nil {
			return err
		}
		err = f.copy(source, childAt, child, path.Join(name, entry.Name()), append(above, info))
		if child.Close(); err != nil {
			return err
		}
	}
	return nil
}

// write keeps the time of modification, by which Python judges its compiled files.
func (f folder) write(name string, in io.Reader, modified time.Time) error {
	var out *os.File
	err := f.create(name, func() (err error) {
		out, err = f.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
		return err
	})
	if err != nil {
		return err
	}
	for err == nil {
		if err = f.ctx.Err(); err == nil {
			_, err = io.CopyN(out, in, chunkBytes)
		}
	}
	if closeErr := out.Close(); !errors.Is(err, io.EOF) || closeErr != nil {
		return errors.Join(err, closeErr)
	}
	return f.root.Chtimes(name, time.Time{}, modified)
}

// create runs try, which makes name, after making its parents or removing an
// earlier entry of the same name if need be.
func (f folder) create(name string, try func() error) error {
	err := try()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = f.root.MkdirAll(path.Dir(name), dirMode)
	case errors.Is(err, fs.ErrExist):
		err = f.root.Remove(name)
	default:
		return err
	}
	if err != nil {
		return err
	}
	return try()
}
