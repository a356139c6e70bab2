package storage

import (
	"context"
	"io/fs"
	"os"

	"github.com/colinmarc/hdfs/v2"
)

// Chmod sets the permissions of a file or folder, and its sticky bit, which only
// its owner may. It does nothing on S3, where the bucket's policy decides.
func (p Path) Chmod(ctx context.Context, mode fs.FileMode) error {
	switch fsys := p.FS.(type) {
	case Local:
		return os.Chmod(p.Path, mode)
	case *hdfsFS:
		unix := mode.Perm()
		if mode&fs.ModeSticky != 0 {
			unix |= 0o1000
		}
		return fsys.do(ctx, "chmod", p.Path, func(c *hdfs.Client) error { return c.Chmod(p.Path, unix) })
	}
	return nil
}
