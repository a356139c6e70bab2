package history

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/shuffle"
	"github.com/bobbin-cluster/bobbin/internal/history/jhist"
	"github.com/bobbin-cluster/bobbin/internal/storage"
)

const (
	maxFileBytes = 1 << 30
	maxReads     = 2 // at once
	maxCached    = 8 // jobs; a client makes several calls in a row about one
)

// archive is the folder in which masters leave their files, a folder for each user.
type archive struct {
	mounts   *storage.Mounts
	location string
	reads    chan struct{}

	mu     sync.Mutex
	cached []*file // the latest read comes last
}

// file is a history file that has been read. It is never changed.
type file struct {
	*jhist.Job
	id   shuffle.JobID
	path storage.Path
}

func newArchive(mounts *storage.Mounts, location string) *archive {
	return &archive{mounts: mounts, location: location, reads: make(chan struct{}, maxReads)}
}

// find returns a job's file, or nil if it has none. An empty user means anyone.
func (a *archive) find(ctx context.Context, job shuffle.JobID, user string) (*file, error) {
	if f := a.recall(job); f != nil {
		return f, nil
	}
	select {
	case a.reads <- struct{}{}:
		defer func() { <-a.reads }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	folders, err := a.folders(ctx)
	for _, folder := range folders {
		if user != "" && path.Base(folder.Path) != user {
			continue
		}
		infos, listErr := folder.FS.List(ctx, folder.Path)
		err = errors.Join(err, listErr) // one user's locked folder hides nobody else's job
		for _, info := range infos {
			if name := path.Base(info.Path); strings.HasPrefix(name, job.String()+"-") && strings.HasSuffix(name, ".jhist") {
				return a.read(ctx, job, folder.At(info.Path), info.SizeBytes)
			}
		}
	}
	return nil, err
}

// folders returns every user's folder. There are none until a first job has run.
func (a *archive) folders(ctx context.Context) (folders []storage.Path, err error) {
	root, err := a.mounts.Resolve(ctx, a.location)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", DirKey, err)
	}
	infos, err := root.FS.List(ctx, root.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, info := range infos {
		if info.Dir {
			folders = append(folders, root.At(info.Path))
		}
	}
	return folders, err
}

func (a *archive) read(ctx context.Context, job shuffle.JobID, at storage.Path, sizeBytes int64) (*file, error) {
	if sizeBytes == 0 || sizeBytes > maxFileBytes { // a named pipe, which would block, has no size either
		return nil, fmt.Errorf("%v has %d bytes, and a history file has from 1 to %d", at, sizeBytes, maxFileBytes)
	}
	r, err := at.FS.Open(ctx, at.Path, 0)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	parsed, err := jhist.Read(io.LimitReader(r, sizeBytes))
	if err != nil {
		return nil, fmt.Errorf("%v: %w", at, err)
	}
	f := &file{Job: parsed, id: job, path: at}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.cached = append(slices.Delete(a.cached, 0, max(len(a.cached)+1-maxCached, 0)), f)
	return f, nil
}

func (a *archive) recall(job shuffle.JobID) *file {
	a.mu.Lock()
	defer a.mu.Unlock()
	if i := slices.IndexFunc(a.cached, func(f *file) bool { return f.id == job }); i >= 0 {
		return a.cached[i]
	}
	return nil
}
