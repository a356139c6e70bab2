// Package output commits a job's output folder.
//
// Each attempt writes a draft in a folder of its own, inside a hidden work folder
// beside the output. Only the master moves drafts, so no task can touch the output.
//
// Where a folder can be renamed in one step, the chosen drafts are gathered, and
// the output appears whole. There each master starts by renaming the work folder,
// so that one which was deposed has nothing left to commit. Elsewhere the drafts
// move into the output one by one, none replacing a file, and _SUCCESS comes last.
package output

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/bobbin-cluster/bobbin/internal/storage"
)

const (
	success = "_SUCCESS"
	// movers bounds the drafts that move at once, since each may be a copy.
	movers = 16
)

// Folder is a job's output, as one of its masters sees it.
type Folder struct {
	Final  storage.Path
	Job    string // a name that no other job has
	Master int    // from 1
}

// Draft is the output of one attempt.
type Draft struct {
	Attempt string
	Part    string // the name of its file; any beside it are committed too
}

// CheckAbsent refuses an output folder that exists.
func CheckAbsent(ctx context.Context, final storage.Path) error {
	there, err := exists(ctx, final)
	if there {
		return errExists(final)
	}
	return err
}

func errExists(final storage.Path) error {
	return fmt.Errorf("the output directory %v already exists: remove it, or name another", final)
}

func exists(ctx context.Context, p storage.Path) (bool, error) {
	_, err := p.FS.Stat(ctx, p.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

func (f Folder) atomic() bool { return f.Final.FS.AtomicRename() }

// work returns a master's work folder. Its name keeps it out of any job's input.
func (f Folder) work(master int) storage.Path {
	if !f.atomic() {
		master = 1
	}
	return f.Final.Join("..", fmt.Sprintf("_%s.%d", f.Job, master))
}

// target returns the folder that drafts move to.
func (f Folder) target() storage.Path {
	if f.atomic() {
		return f.work(f.Master).Join("ready")
	}
	return f.Final
}

// DraftDir returns the folder in which an attempt writes.
func (f Folder) DraftDir(attempt string) storage.Path { return f.work(f.Master).Join(attempt) }

// Seal makes all that is in a draft's folder outlast a power cut. An attempt does
// this before it reports success, since any later master may commit the draft unread.
func Seal(ctx context.Context, dir storage.Path) error {
	files, err := dir.FS.List(ctx, dir.Path)
	for _, file := range files {
		switch {
		case err != nil:
		case file.Dir:
			err = Seal(ctx, dir.At(file.Path))
		default:
			err = dir.FS.Sync(ctx, file.Path)
		}
	}
	if err != nil {
		return err
	}
	return dir.FS.Sync(ctx, dir.Path)
}

// Open takes the work folder from the last master that had it, or else makes it.
func (f Folder) Open(ctx context.Context) error {
	own := f.work(f.Master)
	for earlier := f.Master - 1; earlier > 0 && f.atomic(); earlier-- {
		if err := own.FS.Rename(ctx, f.work(earlier).Path, own.Path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return own.FS.MkdirAll(ctx, own.Path)
}

// Has reports whether a draft that an earlier master chose can still be committed.
func (f Folder) Has(ctx context.Context, d Draft) (bool, error) {
	if there, err := exists(ctx, f.DraftDir(d.Attempt).Join(d.Part)); there || err != nil {
		return there, err
	}
	return exists(ctx, f.target().Join(d.Part))
}

// Prepare does all of the commit that leaves the output folder absent.
func (f Folder) Prepare(ctx context.Context, drafts []Draft) error {
	if err := CheckAbsent(ctx, f.Final); err != nil || !f.atomic() {
		return err
	}
	// The mark goes first: making it late could bring back a folder that a
	// successor had taken, with nothing else in it.
	if err := f.mark(ctx); err != nil {
		return err
	}
	if err := f.gather(ctx, drafts); err != nil {
		return err
	}
	return f.Final.FS.Sync(ctx, f.target().Path)
}

// Publish makes the output folder, after a Prepare by this master or an earlier one.
func (f Folder) Publish(ctx context.Context, drafts []Draft) error {
	if f.atomic() {
		err := f.Final.FS.Rename(ctx, f.target().Path, f.Final.Path)
		if errors.Is(err, fs.ErrExist) {
			return errExists(f.Final)
		} else if err != nil {
			return err
		}
		return f.Final.FS.Sync(ctx, f.Final.Join("..").Path)
	}
	if err := f.Final.FS.MkdirAll(ctx, f.Final.Path); err != nil {
		return err
	}
	if err := f.gather(ctx, drafts); err != nil {
		return err
	}
	return f.mark(ctx)
}

// Published reports whether a Publish that may have begun has ended.
func (f Folder) Published(ctx context.Context) (bool, error) {
	for master := f.Master; master > 0 && f.atomic(); master-- {
		if waiting, err := exists(ctx, f.work(master).Join("ready")); waiting || err != nil {
			return false, err
		}
	}
	return exists(ctx, f.Final.Join(success))
}

// Unpublish removes what a Publish that did not end has left in the output folder.
func (f Folder) Unpublish(ctx context.Context) error {
	if done, err := f.Published(ctx); done || err != nil || f.atomic() {
		return err
	}
	return f.Final.FS.RemoveAll(ctx, f.Final.Path)
}

// Clean removes the work folders of this master and those before it.
func (f Folder) Clean(ctx context.Context) (err error) {
	for master := f.Master; master > 0; master-- {
		err = errors.Join(err, f.Final.FS.RemoveAll(ctx, f.work(master).Path))
	}
	return err
}

func (f Folder) mark(ctx context.Context) error {
	w, err := f.Final.FS.Create(ctx, f.target().Join(success).Path)
	if err != nil {
		return err
	}
	return w.Close()
}

// gather moves the drafts that have not moved yet, and checks that all have arrived.
func (f Folder) gather(ctx context.Context, drafts []Draft) error {
	moving, movingCtx := errgroup.WithContext(ctx)
	moving.SetLimit(movers)
	for _, d := range drafts {
		moving.Go(func() error { return f.move(movingCtx, f.DraftDir(d.Attempt), f.target(), d.Part) })
	}
	if err := moving.Wait(); err != nil || len(drafts) == 0 {
		return err
	}
	arrived, err := f.Final.FS.List(ctx, f.target().Path)
	if err != nil {
		return err
	}
	names := make([]string, len(arrived))
	for i, file := range arrived {
		names[i] = path.Base(file.Path)
	}
	for _, d := range drafts {
		if _, found := slices.BinarySearch(names, d.Part); !found {
			return fmt.Errorf("%v has vanished since its task wrote it", f.DraftDir(d.Attempt).Join(d.Part))
		}
	}
	return nil
}

// move empties a folder of a draft into another. As in Hadoop, drafts may each
// add files to a folder of the same name.
func (f Folder) move(ctx context.Context, from, to storage.Path, part string) error {
	files, err := from.FS.List(ctx, from.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, file := range files {
		name := path.Base(file.Path)
		switch err = from.FS.Rename(ctx, file.Path, to.Join(name).Path); {
		case !errors.Is(err, fs.ErrExist):
		case file.Dir:
			if err = f.move(ctx, from.At(file.Path), to.Join(name), ""); err == nil {
				err = to.FS.Sync(ctx, to.Join(name).Path)
			}
		case name == part || !f.atomic():
			// An earlier master may have moved another attempt's part, or have been
			// cut short between a copy and its removal.
			err = nil
		default:
			err = fmt.Errorf("two tasks wrote a file named %s; put $mapreduce_task_id in its name: %w", name, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
