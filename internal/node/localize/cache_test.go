package localize

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/disk"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// rig is a cache over the real sources, whose downloads are counted and can be held back.
type rig struct {
	*testing.T
	*Cache
	Origins
	config  Config
	log     bytes.Buffer
	sources string

	gate             chan struct{} // nil lets downloads through
	started, aborted atomic.Int32
	containers       int64
}

func newRig(t *testing.T, budgetEntries int64) *rig {
	r := &rig{T: t, Origins: Origins{Storage: conf.New(), Limits: roomy}, sources: nodetest.OpenDir(t)}
	r.config = Config{
		Source: r, Layout: disk.NewLayout([]string{nodetest.OpenDir(t), nodetest.OpenDir(t)}, []string{"/logs"}), HoldsDir: t.TempDir(),
		Boot: "first", BudgetBytes: budgetEntries * minChargeBytes, Fetches: 1, Log: slog.New(slog.NewTextHandler(&r.log, nil)),
	}
	r.restart()
	return r
}

func (r *rig) Download(ctx context.Context, o Order, home string) (int64, error) {
	if r.started.Add(1); r.gate != nil {
		select {
		case <-r.gate:
		case <-ctx.Done():
			r.aborted.Add(1)
		}
	}
	return r.Origins.Download(ctx, o, home)
}

// restart gives the old cache no warning, as a SIGKILL does.
func (r *rig) restart(adopted ...id.Container) {
	var err error
	r.Cache, err = Open(r.config, adopted)
	nodetest.Must(r, err)
}

func (r *rig) file(name string, scope protocol.Visibility) protocol.File {
	path := filepath.Join(r.sources, name)
	nodetest.Must(r, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(name), 0o644), os.Chmod(path, 0o644)))
	file := describe(r, path, protocol.Plain)
	file.Visibility = scope
	return file
}

func appOf(n int32) id.App { return id.App{Cluster: 1, Seq: n} }

func (r *rig) container(user string, app int32) Claimant {
	r.containers++
	return Claimant{ID: id.Container{Attempt: id.Attempt{App: appOf(app), Seq: 1}, Seq: r.containers}, User: user}
}

func (r *rig) hold(who Claimant, file protocol.File) string {
	r.Helper()
	paths, err := r.Fetch(context.Background(), who, []protocol.File{file})
	nodetest.Must(r, err)
	return paths[0]
}

// use runs a container to its end.
func (r *rig) use(user string, app int32, file protocol.File) string {
	r.Helper()
	who := r.container(user, app)
	defer r.Release(who.ID)
	return r.hold(who, file)
}

func (r *rig) wantDownloads(n int32) {
	if r.Helper(); r.started.Load() != n {
		r.Fatalf("%d downloads, want %d", r.started.Load(), n)
	}
}

// wantCached wants exactly these files on the disks, and a record for each.
func (r *rig) wantCached(want ...string) {
	r.Helper()
	r.Close() // a download makes room after it has woken its containers
	var got []string
	homes := r.homes()
	for _, home := range homes {
		files, _ := os.ReadDir(home)
		if _, err := os.Stat(home + recordSuffix); err == nil && len(files) == 1 {
			got = append(got, files[0].Name())
		}
	}
	if slices.Sort(got); !slices.Equal(got, want) || len(homes) != len(want) {
		r.Fatalf("the cache holds %q in %d folders, want %q", got, len(homes), want)
	}
}

func TestScopes(t *testing.T) {
	for _, test := range []struct {
		name      string
		scope     protocol.Visibility
		downloads int32 // for two containers of ann's first application, her second, and bob's
		folder    string
	}{
		{"a", protocol.Public, 1, "filecache"},
		{"a", protocol.Private, 2, "usercache/ann/filecache"},
		{"a", protocol.Application, 3, "usercache/ann/appcache/filecache"},
	} {
		r := newRig(t, 10)
		file := r.file(test.name, test.scope)
		path := r.use("ann", 1, file)
		if !slices.ContainsFunc(r.config.Layout.Local, func(local string) bool { return within(filepath.Join(local, test.folder), path) }) {
			t.Errorf("%s is not in %s", path, test.folder)
		}
		r.use("ann", 1, file)
		r.use("ann", 2, file)
		r.use("bob", 3, file)
		r.wantDownloads(test.downloads)
		r.Drop(appOf(1))
		if _, err := os.Stat(path); (err == nil) == (test.scope == protocol.Application) {
			t.Errorf("%s after its application: %v", path, err)
		}
	}
}

func TestWhatCannotBeSharedGoesWithItsApplication(t *testing.T) {
	r := newRig(t, 10)
	folder := describe(t, filepath.Dir(r.file("folder/a", protocol.Public).Source.Path), protocol.Plain)
	folder.Visibility = protocol.Public
	r.use("ann", 7, folder)
	r.use("ann", 7, r.file(".sparkStaging/application_1_0007/libs", protocol.Private))
	r.use("ann", 7, r.file(".staging/job_1_0007/jar", protocol.Private))
	r.use("ann", 7, r.file(".sparkStaging/application_1_00077/another's", protocol.Private))
	r.Drop(appOf(7))
	r.wantCached("another's")
}

func TestACachedFileIsNotServedForAChangedSource(t *testing.T) {
	r := newRig(t, 10)
	file := r.file("a", protocol.Public)
	r.use("ann", 1, file)
	nodetest.Must(t, os.WriteFile(file.Source.Path, []byte("other"), 0))
	nodetest.Must(t, os.Chtimes(file.Source.Path, time.Time{}, file.Modified.Add(time.Second)))
	if _, err := r.Fetch(t.Context(), r.container("bob", 2), []protocol.File{file}); !strings.Contains(fmt.Sprint(err), "changed on its source") {
		t.Fatal(err)
	}
	nodetest.Must(t, os.Chtimes(file.Source.Path, time.Time{}, file.Modified))
	if first, second := nodetest.Read(t, r.use("ann", 1, file)), nodetest.Read(t, r.use("bob", 2, file)); first != "a" || second != "other" {
		t.Fatalf("under one name and time, the applications got %q and %q", first, second)
	}
}

func TestDownloadsAreSharedBoundedAndCancelled(t *testing.T) {
	r := newRig(t, 10)
	a, b := r.file("a", protocol.Private), r.file("b", protocol.Private)
	synctest.Test(t, func(t *testing.T) {
		r.gate = make(chan struct{})
		var containers sync.WaitGroup
		want := func(app int32, file protocol.File, wantErr error) (kill func()) {
			ctx, kill := context.WithCancel(t.Context())
			who := r.container("ann", app)
			containers.Go(func() {
				if _, err := r.Fetch(ctx, who, []protocol.File{file}); !errors.Is(err, wantErr) {
					t.Errorf("got %v, want %v", err, wantErr)
				}
			})
			synctest.Wait()
			return kill
		}
		expect := func(started, aborted int32) {
			t.Helper()
			if synctest.Wait(); r.started.Load() != started || r.aborted.Load() != aborted {
				t.Fatalf("%d started and %d aborted, want %d and %d", r.started.Load(), r.aborted.Load(), started, aborted)
			}
		}
		first, last := want(1, a, context.Canceled), want(2, a, context.Canceled)
		first()
		expect(1, 0)
		last()
		expect(1, 1)
		r.wantCached()

		starter := want(1, a, context.Canceled)
		for range 20 {
			want(2, a, nil)
		}
		want(1, b, nil) // which waits for its application's one slot
		starter()
		expect(2, 1)
		close(r.gate)
		containers.Wait()
		expect(3, 1)
		r.wantCached("a", "b")
	})
}

func TestEviction(t *testing.T) {
	r := newRig(t, 3)
	files := map[string]protocol.File{}
	for name := range strings.FieldsSeq("held proven a b c d e") {
		files[name] = r.file(name, protocol.Private)
	}
	synctest.Test(t, func(t *testing.T) {
		use := func(app int32, names ...string) {
			for _, name := range names {
				time.Sleep(time.Minute)
				r.use("ann", app, files[name])
			}
		}
		holder := r.container("ann", 1)
		r.hold(holder, files["held"])
		use(1, "a", "b", "a", "c")
		r.wantCached("a", "c", "held")
		use(1, "proven")
		use(2, "proven", "d", "e")
		r.wantCached("e", "held", "proven")
		time.Sleep(provenLead)
		use(2, "a", "b")
		r.wantCached("a", "b", "held")

		r.use("ann", 1, r.file("own", protocol.Application))
		if freed := r.Evict(); freed != 2*(1+blockBytes) {
			t.Errorf("freed %d bytes", freed)
		}
		r.wantCached("held", "own")
		r.Release(holder.ID)
		r.Drop(appOf(1))
		r.Evict()
		r.wantCached()
	})
	if left, _ := os.ReadDir(r.config.HoldsDir); len(left) > 0 || r.sharedBytes != 0 || len(r.entries)+len(r.holds) > 0 {
		t.Errorf("left: %v, %d bytes, %v, %v", left, r.sharedBytes, r.entries, r.holds)
	}
}

func TestALostOrUnusableCopyIsFetchedAgain(t *testing.T) {
	r := newRig(t, 10)
	file, layout := r.file("a", protocol.Public), r.config.Layout
	layout.SetUsable(layout.Local[:1], layout.Logs)
	holder := r.container("ann", 1)
	first := r.hold(holder, file)
	layout.SetUsable(layout.Local[1:], layout.Logs)
	second := r.use("ann", 1, file)
	if !within(layout.Local[0], first) || !within(layout.Local[1], second) {
		t.Fatalf("got %s and %s", first, second)
	}
	r.wantCached("a", "a")
	r.Release(holder.ID)
	nodetest.Must(t, os.Remove(second))
	nodetest.Read(t, r.use("ann", 1, file))
	r.wantCached("a")
	layout.SetUsable(nil, layout.Logs)
	if _, err := r.Fetch(t.Context(), holder, []protocol.File{file}); !errors.Is(err, disk.ErrNoFolder) {
		t.Fatal(err)
	}
}

func TestADiskThatHangsIsNotTouchedForAContainerElsewhere(t *testing.T) {
	r := newRig(t, 10)
	file, layout := r.file("a", protocol.Public), r.config.Layout
	layout.SetUsable(layout.Local[:1], layout.Logs)
	first := r.use("ann", 1, file)
	layout.SetUsable(layout.Local[1:], layout.Logs)
	layout.SetHung(layout.Local[:1])
	if second := r.use("ann", 1, file); second == first {
		t.Error("it was given the copy on that disk")
	}
	nodetest.Read(t, first)
}

func TestAnApplicationsOwnFilesCanBeMeasured(t *testing.T) {
	r := newRig(t, 10)
	holder := r.container("ann", 1)
	own := r.hold(holder, r.file("own", protocol.Application))
	r.hold(holder, r.file("shared", protocol.Private))
	app := holder.ID.App()
	if got := r.Own(app, r.config.Layout.Local); len(got) != 1 || got[0] != filepath.Dir(own) || r.Own(app, []string{"/elsewhere"}) != nil {
		t.Errorf("got %q for %s", got, own)
	}
}

func TestRestart(t *testing.T) {
	r := newRig(t, 10)
	held, idle, own := r.file("held", protocol.Private), r.file("idle", protocol.Public), r.file("own", protocol.Application)
	survivor := r.container("ann", 1)
	_, err := r.Fetch(t.Context(), survivor, []protocol.File{held, own})
	nodetest.Must(t, err)
	r.hold(r.container("ann", 2), idle)
	r.use("ann", 2, r.file("of an ended application", protocol.Application))
	nodetest.Must(t, os.Remove(filepath.Dir(r.use("ann", 2, r.file("half done", protocol.Public)))+recordSuffix))

	r.restart(survivor.ID)
	r.wantCached("held", "idle", "own")
	r.use("bob", 3, idle)
	r.use("ann", 1, own)
	r.wantDownloads(5)
	r.Evict()
	r.wantCached("held", "own")
	r.Release(survivor.ID)
	r.Drop(appOf(1))
	r.wantCached("held")

	r.config.Boot = "second"
	r.restart()
	r.wantCached()
	if left, _ := os.ReadDir(r.config.HoldsDir); len(left) > 0 || r.log.Len() > 0 {
		t.Errorf("left %v, and logged %q", left, &r.log)
	}
}

// The fixture is a cache as format 1 left it, with one entry of a later format and one that is damaged.
func TestFormat1(t *testing.T) {
	r := newRig(t, 10)
	local := r.config.Layout.Local[0]
	nodetest.Must(t, os.CopyFS(local, os.DirFS("testdata/format1/local")))
	survivor := r.container("ann", 1)
	holds := strings.ReplaceAll(nodetest.Read(t, "testdata/format1/holds.json"), "/local", local)
	nodetest.Must(t, os.WriteFile(r.holdsFile(survivor.ID), []byte(holds), 0o600))
	r.restart(survivor.ID)
	r.wantCached("damaged", "newer", "own", "private", "public")
	if log := r.log.String(); !strings.Contains(log, "has format 2, but this release reads format 1") || !strings.Contains(log, "is damaged") {
		t.Errorf("logged %q", log)
	}
	own := protocol.File{Source: url.URL{Scheme: "file", Path: "/gone/own"}, Kind: protocol.Plain, Modified: time.UnixMilli(1700000000000)}
	if text := nodetest.Read(t, r.use("ann", 1, own)); text != "own\n" {
		t.Errorf("got %q", text)
	}
	r.Evict()
	r.wantCached("damaged", "newer", "own", "private")
}
