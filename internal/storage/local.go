package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Every file system reports these as the local one does.
const (
	errNotDir = syscall.ENOTDIR
	errIsDir  = syscall.EISDIR
)

// LocalBlockBytes is the default of Hadoop's fs.local.block.size.
const LocalBlockBytes = 32 << 20

// writeBackBytes is how much of a new file is sent to the disk at a time.
const writeBackBytes = 8 << 20

// Local is the machine's own file system, with any shared disk that is mounted in it.
type Local struct{}

// Stat implements [FS].
func (Local) Stat(_ context.Context, path string) (Info, error) {
	info, err := os.Stat(path)
	if errors.Is(err, errNotDir) {
		err = &fs.PathError{Op: "stat", Path: path, Err: fs.ErrNotExist}
	}
	if err != nil {
		return Info{}, err
	}
	if info.IsDir() {
		return Info{Path: path, Dir: true, Modified: info.ModTime()}, nil
	}
	return Info{Path: path, SizeBytes: info.Size(), Modified: info.ModTime(), BlockBytes: LocalBlockBytes}, nil
}

// List implements [FS]. It leaves out links that lead nowhere, as Hadoop does.
func (l Local) List(ctx context.Context, dir string) ([]Info, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	infos := make([]Info, 0, len(entries))
	for _, entry := range entries {
		info, err := l.Stat(ctx, filepath.Join(dir, entry.Name()))
		if err == nil {
			infos = append(infos, info)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return infos, nil
}

// Open implements [FS].
func (Local) Open(_ context.Context, path string, offset int64) (io.ReadCloser, error) {
	// Opening a FIFO would otherwise wait for a writer.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	switch {
	case err != nil:
	case info.IsDir():
		err = &fs.PathError{Op: "open", Path: path, Err: errIsDir}
	case !info.Mode().IsRegular():
		err = &fs.PathError{Op: "open", Path: path, Err: errors.New("it is a pipe, a socket or a device: copy it to a plain file first")}
	default:
		_, err = f.Seek(offset, io.SeekStart)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// Create implements [FS].
func (l Local) Create(ctx context.Context, path string) (io.WriteCloser, error) {
	if err := l.MkdirAll(ctx, filepath.Dir(path)); err != nil {
		return nil, err
	}
	f, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	return &writer{ctx: ctx, to: &eagerFile{file: f}, finish: f.Close, discard: func() error {
		f.Close()
		return os.Remove(path)
	}}, nil
}

// eagerFile sends what is written on to the disk without waiting for it, which
// leaves a Sync little to do.
type eagerFile struct {
	file                    *os.File
	writtenBytes, sentBytes int64
}

func (e *eagerFile) Write(p []byte) (int, error) {
	n, err := e.file.Write(p)
	e.writtenBytes += int64(n)
	// A page that is sent half full would have to be sent again.
	if whole := e.writtenBytes - e.writtenBytes%writeBackBytes; whole > e.sentBytes {
		startWriteBack(e.file, e.sentBytes, whole-e.sentBytes)
		e.sentBytes = whole
	}
	return n, err
}

// Sync implements [FS]. It passes over what this user may not read, and what its
// file system cannot sync, as some cannot a folder.
func (Local) Sync(_ context.Context, path string) error {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err == nil {
		defer f.Close()
		err = f.Sync()
	}
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) {
		return nil
	}
	return err
}

// MkdirAll implements [FS].
func (Local) MkdirAll(_ context.Context, dir string) error { return os.MkdirAll(dir, 0o777) }

// Rename implements [FS].
func (Local) Rename(_ context.Context, from, to string) error {
	err := renameExclusive(from, to)
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) { // as on NFS
		if _, err = os.Lstat(to); err == nil {
			err = fs.ErrExist
		} else if errors.Is(err, fs.ErrNotExist) {
			err = syscall.Rename(from, to)
		}
	}
	if err != nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
	}
	return nil
}

// RemoveAll implements [FS].
func (Local) RemoveAll(_ context.Context, path string) error { return os.RemoveAll(path) }

// Blocks implements [FS].
func (Local) Blocks(context.Context, Info) ([]Block, error) { return nil, nil }

// AtomicRename implements [FS].
func (Local) AtomicRename() bool { return true }
