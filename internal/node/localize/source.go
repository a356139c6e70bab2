package localize

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"syscall"
)

// Source is a file system that files are fetched from.
type Source interface {
	// Open opens a file or a folder.
	Open(ctx context.Context, at url.URL) (File, error)
}

// File is an open file or folder of a [Source].
type File interface {
	fs.ReadDirFile
	io.ReaderAt
}

// Local is the source of file:// URLs.
type Local struct{}

// Open implements [Source].
func (Local) Open(_ context.Context, at url.URL) (File, error) {
	if !filepath.IsAbs(at.Path) {
		return nil, fmt.Errorf("%q is not an absolute path", at.Path)
	}
	// Opening a FIFO would otherwise wait for a writer.
	f, err := os.OpenFile(at.Path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	return f, nil
}
