package local

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/local/folder"
)

// Temporary calls use with the configuration folder of a cluster of one node,
// and then removes every trace of that cluster.
func Temporary(ctx context.Context, node client.Resources, use func(confDir string)) (err error) {
	dir, err := os.MkdirTemp("", "bobbin-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, removeAll(dir)) }()
	c, err := Start(ctx, Options{Dir: folder.Folder(dir), Node: node, RandomPorts: true})
	if err != nil {
		return err
	}
	use(c.Dir.Conf())
	return c.Stop()
}

// removeAll also removes folders that are read-only, as fetched archives are.
func removeAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	// What this cannot unlock, the removal that follows names.
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
