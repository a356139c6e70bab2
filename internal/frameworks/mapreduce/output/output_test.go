package output

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/storage"
)

// stepwise is the local disk, committed to as an object store is.
type stepwise struct{ storage.Local }

func (stepwise) AtomicRename() bool { return false }

type rig struct {
	*testing.T
	dir    string
	fs     storage.FS
	drafts []Draft
}

func both(t *testing.T, test func(r rig)) {
	for name, fsys := range map[string]storage.FS{"atomic": storage.Local{}, "stepwise": stepwise{}} {
		t.Run(name, func(t *testing.T) {
			test(rig{T: t, dir: t.TempDir(), fs: fsys, drafts: []Draft{{"a0", "part-0"}, {"b0", "part-1"}}})
		})
	}
}

func (r rig) must(err error) {
	if r.Helper(); err != nil {
		r.Fatal(err)
	}
}

func (r rig) master(n int) Folder {
	f := Folder{Final: storage.Path{FS: r.fs, Path: filepath.Join(r.dir, "out")}, Job: "job", Master: n}
	r.must(f.Open(r.Context()))
	return f
}

// write has attempts write their own names.
func (r rig) write(f Folder, drafts ...Draft) {
	for _, d := range drafts {
		r.must(os.MkdirAll(f.DraftDir(d.Attempt).Path, 0o755))
		r.must(os.WriteFile(f.DraftDir(d.Attempt).Join(d.Part).Path, []byte(d.Attempt), 0o644))
	}
}

func (r rig) commit(f Folder, drafts []Draft) error {
	if err := f.Prepare(r.Context(), drafts); err != nil {
		return err
	}
	return f.Publish(r.Context(), drafts)
}

func (r rig) wantFiles(want map[string]string) {
	r.Helper()
	got := map[string]string{}
	r.must(fs.WalkDir(os.DirFS(r.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var data []byte
			data, err = os.ReadFile(filepath.Join(r.dir, name))
			got[name] = string(data)
		}
		return err
	}))
	if !maps.Equal(got, want) {
		r.Fatalf("got %v, want %v", got, want)
	}
}

var committed = map[string]string{"out/part-0": "a0", "out/part-1": "b0", "out/_SUCCESS": ""}

func TestOnlyChosenDraftsAreCommitted(t *testing.T) {
	both(t, func(r rig) {
		f := r.master(1)
		r.write(f, append(r.drafts, Draft{"a1", "part-0"})...)
		r.must(r.commit(f, r.drafts))
		r.write(f, Draft{"b1", "part-1"}, Draft{"b0", "part-1"}) // strays
		r.must(f.Unpublish(r.Context()))
		r.must(f.Clean(r.Context()))
		r.wantFiles(committed)
	})
}

func TestAnExistingFolderIsRefusedAndKept(t *testing.T) {
	both(t, func(r rig) {
		f := r.master(1)
		r.write(f, r.drafts...)
		r.must(os.Mkdir(f.Final.Path, 0o755))
		if err := r.commit(f, r.drafts); err == nil || !strings.Contains(err.Error(), "already exists") {
			r.Fatal(err)
		}
		r.must(f.Clean(r.Context()))
		r.must(os.Remove(f.Final.Path))
	})
}

func TestAVanishedDraftIsNeverASuccess(t *testing.T) {
	both(t, func(r rig) {
		f := r.master(1)
		r.write(f, r.drafts[0])
		if err := r.commit(f, r.drafts); err == nil || !strings.Contains(err.Error(), "part-1 has vanished") {
			r.Fatal(err)
		}
		r.must(f.Unpublish(r.Context()))
		r.must(f.Clean(r.Context()))
		r.wantFiles(map[string]string{})
	})
}

func TestASuccessorFinishesTheCommit(t *testing.T) {
	both(t, func(r rig) {
		first := r.master(1)
		r.write(first, r.drafts...)
		r.must(os.MkdirAll(first.target().Path, 0o755))
		r.must(first.gather(r.Context(), r.drafts[:1]))
		third := r.master(3) // the second never got this far
		for _, d := range r.drafts {
			if has, err := third.Has(r.Context(), d); !has {
				r.Fatalf("%v is lost: %v", d, err)
			}
		}
		if third.atomic() {
			r.must(third.Prepare(r.Context(), r.drafts))
		}
		if done, err := third.Published(r.Context()); done || err != nil {
			r.Fatalf("published too soon: %v", err)
		}
		r.must(third.Publish(r.Context(), r.drafts))
		if done, err := third.Published(r.Context()); !done {
			r.Fatalf("not published: %v", err)
		}
		r.must(third.Clean(r.Context()))
		r.wantFiles(committed)
	})
}

func TestADeposedMasterChangesNothing(t *testing.T) {
	both(t, func(r rig) {
		first := r.master(1)
		theirs := []Draft{{"a9", "part-0"}, {"b9", "part-1"}}
		r.write(first, theirs[0])
		second := r.master(2)
		r.write(first, theirs[1])
		if first.atomic() && r.commit(first, theirs) == nil {
			r.Fatal("it committed what its successor had taken")
		}
		r.write(second, r.drafts...)
		r.must(r.commit(second, r.drafts))
		_ = first.Publish(r.Context(), theirs) // whether it notices is no matter
		r.must(first.Unpublish(r.Context()))
		r.must(second.Clean(r.Context()))
		r.wantFiles(committed)
	})
}

func TestDraftsShareFolders(t *testing.T) {
	both(t, func(r rig) {
		f := r.master(1)
		r.write(f, append(r.drafts, Draft{"a0/side/deep", "a"}, Draft{"b0/side/deep", "b"})...)
		r.must(r.commit(f, r.drafts))
		r.must(f.Clean(r.Context()))
		want := maps.Clone(committed)
		want["out/side/deep/a"], want["out/side/deep/b"] = "a0/side/deep", "b0/side/deep"
		r.wantFiles(want)
	})
}

// watched is the local disk, with a list of what was synced.
type watched struct {
	storage.Local
	synced *[]string
}

func (w watched) Sync(ctx context.Context, path string) error {
	*w.synced = append(*w.synced, filepath.Base(path))
	return w.Local.Sync(ctx, path)
}

func TestDataIsSyncedBeforeItsNames(t *testing.T) {
	var synced []string
	r := rig{T: t, dir: t.TempDir(), fs: watched{synced: &synced}, drafts: []Draft{{"a0", "part-0"}}}
	f := r.master(1)
	r.write(f, r.drafts[0], Draft{"a0/side", "file"})
	r.must(Seal(r.Context(), f.DraftDir("a0")))
	r.must(r.commit(f, r.drafts))
	if want := []string{"part-0", "file", "side", "a0", "ready", filepath.Base(r.dir)}; !slices.Equal(synced, want) {
		t.Errorf("got %q, want %q", synced, want)
	}
}
