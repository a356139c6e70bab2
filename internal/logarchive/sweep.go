package logarchive

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"path"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/storage"
)

// sweptName is the empty file whose time says when a node last began a sweep.
const sweptName = ".bobbin-swept"

// ClaimSweep reports whether no node has begun a sweep within the interval, and
// if so tells the others that this one has. Two that sweep at once do no harm.
func (a Archive) ClaimSweep(ctx context.Context, interval time.Duration) (bool, error) {
	mark := a.root.Join(sweptName)
	info, err := mark.FS.Stat(ctx, mark.Path)
	if err == nil && time.Since(info.Modified).Abs() < interval {
		return false, nil
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	return true, touch(ctx, mark)
}

// touch renames a new file into place. Writing the old one would follow a link that a user had left.
func touch(ctx context.Context, mark storage.Path) error {
	draft := mark.Path + "-" + rand.Text()
	file, err := mark.FS.Create(ctx, draft)
	if err != nil {
		return err
	}
	err = errors.Join(file.Close(), mark.FS.RemoveAll(ctx, mark.Path))
	if mark.FS.Rename(ctx, draft, mark.Path) != nil { // another node's came first
		err = errors.Join(err, mark.FS.RemoveAll(ctx, draft))
	}
	return err
}

// Sweep removes the folders of a user's applications to which nothing has been
// added since a time.
func (a Archive) Sweep(ctx context.Context, user string, since time.Time) error {
	shelf := a.root.Join(userFolder(user), a.shelf)
	buckets, err := list(ctx, shelf)
	errs := []error{err}
	for _, bucket := range buckets {
		if !bucket.Dir {
			continue
		}
		apps, err := list(ctx, shelf.At(bucket.Path))
		errs = append(errs, err)
		for _, app := range apps {
			if _, err := id.ParseApp(path.Base(app.Path)); err == nil && app.Dir && app.Modified.Before(since) {
				errs = append(errs, removeIfStale(ctx, shelf.At(app.Path), since))
			}
		}
	}
	return errors.Join(errs...)
}

func removeIfStale(ctx context.Context, dir storage.Path, since time.Time) error {
	files, err := list(ctx, dir)
	if err != nil || slices.ContainsFunc(files, func(f storage.Info) bool { return f.Modified.After(since) }) {
		return err
	}
	return dir.FS.RemoveAll(ctx, dir.Path)
}
