package local

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/local/folder"
	"github.com/bobbin-cluster/bobbin/internal/node/disk"
)

// Temporary calls use with the configuration folder of a cluster of one node,
// and then removes every trace of that cluster.
func Temporary(ctx context.Context, node client.Resources, use func(confDir string)) (err error) {
	dir, err := os.MkdirTemp("", "bobbin-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, disk.RemoveIn(filepath.Dir(dir), filepath.Base(dir))) }()
	c, err := Start(ctx, Options{Dir: folder.Folder(dir), Node: node, RandomPorts: true})
	if err != nil {
		return err
	}
	use(c.Dir.Conf())
	return c.Stop()
}
