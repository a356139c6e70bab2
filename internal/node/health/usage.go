package health

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// maxEntries bounds the measuring of one tree, which a container can make endless.
const maxEntries = 200_000

// SameDisk reports whether two paths exist on one file system.
func SameDisk(a, b string) bool {
	var x, y syscall.Stat_t
	return syscall.Stat(a, &x) == nil && syscall.Stat(b, &y) == nil && x.Dev == y.Dev
}

// Usage is what a tree takes of its disk.
type Usage struct{ Bytes, Files int64 }

// Weight ranks trees. A file counts for a block more, since a disk can run out of those too.
func (u *Usage) Weight() int64 { return u.Bytes + u.Files<<12 }

// Measure adds a tree, or as much of it as a bounded walk sees. It follows no link.
func (u *Usage) Measure(dir string) {
	left := maxEntries
	var walk func(dir string)
	walk = func(dir string) {
		d, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
		if err != nil {
			return
		}
		entries, _ := d.ReadDir(left)
		d.Close()
		left -= len(entries)
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil {
				u.add(info)
			}
			if entry.IsDir() && left > 0 {
				walk(filepath.Join(dir, entry.Name()))
			}
		}
	}
	walk(dir)
}

func (u *Usage) add(info fs.FileInfo) {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		u.Bytes, u.Files = u.Bytes+stat.Blocks*512, u.Files+1
	}
}
