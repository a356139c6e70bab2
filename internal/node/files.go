package node

import (
	"context"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/localize"
	"github.com/bobbin-cluster/bobbin/internal/parcel"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/remote"
)

// fileSettings configures how containers get their files.
type fileSettings struct {
	fetches     int // at once, for each application
	budgetBytes int64
	limits      localize.Limits
}

func readFileSettings(r *conf.Reader) fileSettings {
	const maxMB = math.MaxInt64 >> 20
	return fileSettings{
		fetches:     int(r.Int(prefix+"localizer.fetch.thread-count", 4, 1, 1024)),
		budgetBytes: r.Int(prefix+"localizer.cache.target-size-mb", 10<<10, 0, maxMB) << 20,
		limits: localize.Limits{
			MaxBytes:     r.Int(localize.MaxSizeKey, 64<<10, 1, maxMB) << 20,
			MaxFiles:     r.Int(localize.MaxFilesKey, 1_000_000, 1, math.MaxInt32),
			MaxExpansion: r.Int(localize.MaxExpansionKey, 100, 1, math.MaxInt32),
		},
	}
}

// files is the node's side of localization.
type files struct{ *localize.Cache }

// openFiles runs once the containers of an earlier daemon are adopted, and before any new one starts.
func (n *Node) openFiles() error {
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return err
	}
	s := n.settings.files
	n.files.Cache, err = localize.Open(localize.Config{
		Source: localize.Origins{Storage: n.settings.Storage, Parcels: n.readChunk, Limits: s.limits},
		Layout: n.layout, HoldsDir: filepath.Join(n.settings.RecoveryDir, "files"), Boot: strings.TrimSpace(string(boot)),
		BudgetBytes: s.budgetBytes, Fetches: s.fetches, Log: n.log,
	}, slices.Collect(maps.Keys(n.containers)))
	return err
}

// fetch returns where each of a container's files lies.
func (n *Node) fetch(ctx context.Context, grant protocol.Grant, launch protocol.Launch, _ string) ([]string, error) {
	owner, err := n.accounts.Lookup(grant.User)
	if err != nil {
		return nil, err
	}
	return n.files.Fetch(ctx, localize.Claimant{ID: grant.ID, User: grant.User, Account: owner}, launch.Files)
}

// readChunk waits out a restart of the manager, for as long as a container wants the file.
func (n *Node) readChunk(ctx context.Context, o parcel.Owner, d parcel.Digest, offset int64) ([]byte, int64, error) {
	request := &bobbinpb.ReadChunkRequest{ApplicationId: wire.EncodeApp(o.App), User: &o.User, Sha256: d[:], Offset: &offset}
	backoff := remote.Backoff{Policy: remote.Insist}
	for {
		try, cancel := context.WithTimeout(ctx, remote.CallTimeout)
		answer, err := rpc.ReadChunk.Call(try, n.manager, request)
		if cancel(); remote.Answered(err) || !backoff.Wait(ctx) {
			return answer.GetData(), answer.GetSizeBytes(), err
		}
	}
}

// releaseFiles says that a container has ended, whether or not it got its files.
func (n *Node) releaseFiles(container id.Container) { n.files.Release(container) }

// dropFiles removes the files that were an application's alone.
func (n *Node) dropFiles(app id.App) { n.files.Drop(app) }

// evictFiles removes the cached files that no container uses, and returns the room that they took.
func (n *Node) evictFiles() (freedBytes int64) { return n.files.Evict() }
