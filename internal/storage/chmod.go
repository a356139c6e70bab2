package storage

import (
	"context"
	"io/fs"
	"os"
	"syscall"

	"github.com/colinmarc/hdfs/v2"
)

// Chmod sets the permissions of a folder, and its sticky bit, which only its owner
// may. It does nothing on S3, where the bucket's policy decides. It refuses a
// symbolic link, which anybody may have put in the folder's place.
func (p Path) Chmod(ctx context.Context, mode fs.FileMode) error {
	switch fsys := p.FS.(type) {
	case Local:
		dir, err := os.OpenFile(p.Path, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
		if err != nil {
			return err
		}
		defer dir.Close()
		return dir.Chmod(mode)
	case *hdfsFS:
		unix := mode.Perm()
		if mode&fs.ModeSticky != 0 {
			unix |= 0o1000
		}
		return fsys.do(ctx, "chmod", p.Path, func(c *hdfs.Client) error { return c.Chmod(p.Path, unix) })
	}
	return nil
}
