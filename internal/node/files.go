package node

import (
	"context"
	"path/filepath"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/localize"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// fileSettings configures how containers get their files.
type fileSettings struct {
	fetches int // at once
}

func readFileSettings(r *conf.Reader) fileSettings {
	return fileSettings{fetches: int(r.Int(prefix+"localizer.fetch.thread-count", 4, 1, 1024))}
}

// files is the node's side of localization.
type files struct{ *localize.Cache }

// openFiles runs once the containers of an earlier daemon are adopted, and before any new one starts.
func (n *Node) openFiles() error {
	n.files = files{localize.NewCache(localize.From(n.settings.Storage), n.settings.files.fetches)}
	return nil
}

// fetch returns where each of a container's files lies.
func (n *Node) fetch(ctx context.Context, grant protocol.Grant, launch protocol.Launch, workDir string) ([]string, error) {
	return n.files.Fetch(ctx, grant.ID.App(), grant.User, filepath.Join(filepath.Dir(workDir), "filecache"), launch.Files)
}

// releaseFiles says that a container has ended, whether or not it got its files.
func (n *Node) releaseFiles(id.Container) {}

// dropFiles returns once nothing writes among an application's files.
func (n *Node) dropFiles(app id.App) { n.files.Drop(app) }
