// Package storage puts the file systems that hold users' data behind one
// interface. Bobbin has none of its own.
package storage

import (
	"context"
	"io"
	"time"
)

// FS is one file system: the local one, an HDFS namespace or an S3 bucket. It is
// safe for concurrent use.
//
// Paths are absolute, clean and parted by slashes. Errors name the path, and
// match fs.ErrNotExist and fs.ErrExist where those apply.
type FS interface {
	// Stat describes a file or folder, following symbolic links.
	Stat(ctx context.Context, path string) (Info, error)
	// List describes what is directly in a folder, in the order of the names.
	List(ctx context.Context, dir string) ([]Info, error)
	// Open reads a file from an offset to its end.
	Open(ctx context.Context, path string, offset int64) (io.ReadCloser, error)
	// Create writes a file, in place of any that is there, and makes its folder.
	// The file is complete only if Close returns nil. To give it up, cancel ctx and
	// then call Close: that, like any failure, leaves no part of it behind.
	Create(ctx context.Context, path string) (io.WriteCloser, error)
	// Sync makes a closed file, or the names in a folder, outlast a power cut. It
	// does nothing where servers keep the data, and so decide that.
	Sync(ctx context.Context, path string) error
	// MkdirAll makes a folder and its parents.
	MkdirAll(ctx context.Context, dir string) error
	// Rename moves a file or folder into a folder that exists. It never replaces anything.
	Rename(ctx context.Context, from, to string) error
	// RemoveAll removes a file or a whole folder, if it is there.
	RemoveAll(ctx context.Context, path string) error
	// Blocks says where the parts of a file are, in order. It returns none where
	// that has no meaning, or cannot be learnt.
	Blocks(ctx context.Context, file Info) ([]Block, error)
	// AtomicRename reports whether Rename is one cheap step. Otherwise it copies,
	// and others can see it half done.
	AtomicRename() bool
}

// Info describes a file or folder.
type Info struct {
	Path       string
	Dir        bool
	SizeBytes  int64
	Modified   time.Time
	BlockBytes int64 // the unit in which it is stored, or else Hadoop's default for its file system
}

// Block is a part of a file, and the hosts that hold a copy of it.
type Block struct {
	Offset, SizeBytes int64
	Hosts             []string
	Racks             []string // of the Hosts, in the same order, if known
}
