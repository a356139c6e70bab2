package localize

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// As in Hadoop, every fetched file can be run and none written. Who may
	// reach it is decided at the top of its entry.
	fileMode = 0o555
	dirMode  = 0o755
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

// folder is where one fetch writes. Nothing can be written outside it, or beyond its allowance.
type folder struct {
	ctx  context.Context
	root *os.Root
	*allowance
}

// within runs f in a new folder inside this one.
func (f folder) within(name string, do func(folder) error) (err error) {
	if err := f.mkdirAll(name); err != nil {
		return err
	}
	if f.root, err = f.root.OpenRoot(name); err != nil {
		return err
	}
	defer f.root.Close()
	return do(f)
}

func (f folder) mkdirAll(name string) error {
	err := f.root.Mkdir(name, dirMode)
	if parent := path.Dir(name); errors.Is(err, fs.ErrNotExist) && parent != "." {
		if err = f.mkdirAll(parent); err == nil {
			err = f.root.Mkdir(name, dirMode)
		}
	}
	if errors.Is(err, fs.ErrExist) {
		if info, _ := f.root.Stat(name); info != nil && info.IsDir() {
			return nil
		}
	}
	if err != nil {
		return err
	}
	return cmp.Or(f.take(0), f.root.Chmod(name, dirMode)) // whatever the umask
}

// create runs try, which makes name, after making its parents or removing an
// earlier entry of the same name if need be.
func (f folder) create(name string, sizeBytes int64, try func() error) error {
	if err := cmp.Or(f.ctx.Err(), f.take(sizeBytes)); err != nil {
		return err
	}
	err := try()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = f.mkdirAll(path.Dir(name))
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

// blank is a new file that awaits its content. Any goroutine may fill it.
type blank struct {
	*os.File
	sizeBytes int64
	modified  time.Time // kept, since Python judges its compiled files by it
}

func (f folder) newFile(name string, sizeBytes int64, modified time.Time) (blank, error) {
	b := blank{sizeBytes: sizeBytes, modified: modified}
	err := f.create(name, sizeBytes, func() (err error) {
		b.File, err = f.root.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, fileMode)
		return err
	})
	return b, err
}

func (f folder) write(name string, in io.Reader, sizeBytes int64, modified time.Time) error {
	b, err := f.newFile(name, sizeBytes, modified)
	if err != nil {
		return err
	}
	return b.close(b.fill(f.ctx, in))
}

var buffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 256<<10) }}

// fill reads in to its end, which is where checksums are verified.
func (b blank) fill(ctx context.Context, in io.Reader) (err error) {
	var out io.Writer = b.File // from another file, the kernel does the copying
	if _, isFile := in.(*os.File); !isFile {
		buffer := buffers.Get().(*bufio.Writer)
		defer buffers.Put(buffer)
		buffer.Reset(struct{ io.Writer }{b.File}) // hiding ReadFrom, which would write in small pieces
		defer func() { err = cmp.Or(err, buffer.Flush()) }()
		out = buffer
	}
	for left := b.sizeBytes; ctx.Err() == nil; {
		n, err := io.CopyN(out, in, min(left+1, chunkBytes))
		switch left -= n; {
		case err != nil && !errors.Is(err, io.EOF):
			return err
		case left < 0 || err != nil && left > 0:
			return errChanged("its size is not the one that it began with")
		case err != nil:
			return nil
		}
	}
	return ctx.Err()
}

// close takes the error of filling the file. It does not sync: see [record.Boot].
func (b blank) close(err error) error {
	if err == nil && !b.modified.IsZero() {
		at := unix.NsecToTimeval(b.modified.UnixNano())
		_ = unix.Futimes(int(b.Fd()), []unix.Timeval{at, at}) // an archive may hold a time that no disk can
	}
	return cmp.Or(err, b.Chmod(fileMode), b.Close())
}
