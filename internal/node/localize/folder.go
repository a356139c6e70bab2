package localize

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"
	"time"
)

const (
	// As in Hadoop, every fetched file can be run and none written.
	fileMode = 0o500
	dirMode  = 0o700
	// chunkBytes is how much is copied between looks at the context.
	chunkBytes = 4 << 20
)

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
