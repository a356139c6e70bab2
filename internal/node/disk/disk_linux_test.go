package disk

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/account"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
)

var container = id.NewContainer(id.Attempt{App: id.App{Cluster: 1, Seq: 1}, Seq: 1}, 0, 1)

func TestRemovalUnlocksFoldersAndFollowsNoLink(t *testing.T) {
	layout, outside := Layout{Local: []string{t.TempDir(), t.TempDir()}}, t.TempDir()
	kept := filepath.Join(outside, container.String())
	work := layout.WorkDir("ada", container)
	app := filepath.Dir(work)
	nodetest.Must(t, errors.Join(
		os.Mkdir(kept, 0o500), os.MkdirAll(work+"/a/b", 0o700), os.Symlink(kept, work+"/a/b/link"),
		os.Chmod(work+"/a/b", 0o500), os.Chmod(work+"/a", 0), os.Chmod(work, 0), os.Chmod(app, 0),
	))
	nodetest.Must(t, RemoveWorkDir(work))
	nodetest.Must(t, os.Remove(app)) // it is empty

	nodetest.Must(t, os.Symlink(outside, app))
	if RemoveWorkDir(work) == nil {
		t.Error("a link in place of the application's folder was followed")
	}
	nodetest.Must(t, layout.RemoveApp("ada", container.App()))
	if info, err := os.Stat(kept); err != nil || info.Mode().Perm() != 0o500 {
		t.Errorf("what lay outside was changed: %v", err)
	}
}

func TestAppsAreFoundUnderAnyUser(t *testing.T) {
	for _, user := range []string{"ada", "", "..", "a/b", "50%", "a+b c", "zoë"} {
		layout := Layout{Local: []string{t.TempDir()}}
		nodetest.Must(t, os.MkdirAll(layout.WorkDir(user, container), 0o700))
		if got := maps.Collect(layout.Apps()); !maps.Equal(got, map[id.App]string{container.App(): user}) {
			t.Errorf("for %q found %v", user, got)
		}
	}
}

func TestAsOrdinaryUser(t *testing.T) { nodetest.AsOrdinaryUser(t, "Removal") }

func TestNewContainersGoToUsableFolders(t *testing.T) {
	layout := NewLayout([]string{"/a", "/b"}, []string{"/logs"})
	copied := layout
	layout.SetUsable([]string{"/a"}, layout.Logs)
	now, err := copied.Usable()
	if err != nil || !strings.HasPrefix(now.WorkDir("ada", container), "/a/") || len(copied.AppDirs("ada", container.App())) != 2 {
		t.Errorf("got %v, %v", now, err)
	}
	layout.SetUsable(layout.Local, nil)
	if _, err := copied.Usable(); !errors.Is(err, ErrNoFolder) {
		t.Errorf("with no log folder: %v", err)
	}
}

func TestUsersFoldersArePrivateAndCannotBeSwapped(t *testing.T) {
	nodetest.NeedRoot(t)
	layout := NewLayout([]string{nodetest.OpenDir(t)}, []string{nodetest.OpenDir(t)})
	defer syscall.Umask(syscall.Umask(0o077))
	ada, bob := &account.Account{UID: 7001, GID: 7001}, &account.Account{UID: 7002, GID: 7002}
	logs, err := layout.MakeLogDir(container, ada)
	nodetest.Must(t, errors.Join(err, layout.MakeApp("ada", container.App(), ada)))
	app := layout.AppDirs("ada", container.App())[0]
	for _, dir := range []string{app, logs} {
		if bob.Do(func() error { return os.Chdir(dir) }) == nil || ada.Do(func() error { return os.Rename(dir, dir+"x") }) == nil {
			t.Errorf("%s is not safe", dir)
		}
		nodetest.Must(t, ada.Do(func() error {
			return errors.Join(os.MkdirAll(dir+"/a/b", 0o700), os.Chmod(dir+"/a", 0), os.Chmod(dir, 0))
		}))
		nodetest.Must(t, RemoveOwned(dir))
	}
}

func TestAFolderThatHangsIsLeftAlone(t *testing.T) {
	layout := NewLayout([]string{t.TempDir(), t.TempDir()}, nil)
	nodetest.Must(t, layout.MakeApp("ada", container.App(), nil))
	dirs := layout.AppDirs("ada", container.App())
	layout.SetHung(layout.Local[:1])
	nodetest.Must(t, layout.RemoveApp("ada", container.App()))
	_, hung := os.Stat(dirs[0])
	if _, sound := os.Stat(dirs[1]); hung != nil || sound == nil {
		t.Errorf("on the disk that hangs: %v; on the other: %v", hung, sound)
	}
}
