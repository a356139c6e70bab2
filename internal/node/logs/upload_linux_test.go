package logs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/logarchive"
	"github.com/bobbin-cluster/bobbin/internal/node/account"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
)

func archiving(root string) func(*Settings) {
	return func(s *Settings) { s.Archive.Enabled, s.Archive.Root = true, "file://"+root }
}

// archived returns the files of each part, as "name=text".
func (s *Store) archived(t *testing.T) (parts [][]string, last logarchive.Notes) {
	t.Helper()
	nodetest.Must(t, s.asDaemon(t.Context(), "ada", func(a logarchive.Archive) error {
		all, err := a.Folder("ada", testApp).Parts(t.Context())
		for _, p := range all {
			var files []string
			last, err = p.Read(t.Context(), logarchive.Visitor{Container: func(id.Container) bool { return true }, File: func(_ id.Container, f logarchive.File) error {
				text, err := io.ReadAll(f.Contents)
				files = append(files, f.Name+"="+string(text))
				return err
			}})
			nodetest.Must(t, err)
			parts = append(parts, files)
		}
		return err
	}))
	return parts, last
}

func (s *Store) roll(t *testing.T) { s.upload(t.Context(), s.apps[testApp]) }

func TestUploadsRollOnWithoutRepeats(t *testing.T) {
	s, n := newStore(t, archiving(t.TempDir()))
	n.run(t, s, nth(1), "short")
	c := n.begin(t, s, Container{ID: nth(2)})
	write(t, s.path(c, "log"), "one")
	s.roll(t)
	s.roll(t) // with nothing new

	add(t, s.path(c, "log"), "two")
	nodetest.Must(t, os.Rename(s.path(c, "log"), s.path(c, "log.1")))
	write(t, s.path(c, "log"), "three")
	before := nodetest.Read(t, s.progressPath(testApp))
	s.roll(t)
	write(t, s.progressPath(testApp), before) // as if the daemon had died before it could note that

	s.saveAll()
	s = reopen(t, s.config, map[id.App]string{testApp: "ada"}, Container{ID: c})
	s.roll(t)
	write(t, s.path(c, "log"), "started afresh")
	n.end(s, c)
	s.EndApp(testApp)
	s.Close()
	parts, last := s.archived(t)
	want := [][]string{{"stdout=short", "log=one"}, {"log=three", "log.1=two"}, {"log=started afresh"}}
	if !slices.EqualFunc(parts, want, slices.Equal) || !last.Last || last.Number != 3 || last.Containers != 2 {
		t.Errorf("got %q and %+v", parts, last)
	}
}

func TestUploadsMarkWhatTheCapTook(t *testing.T) {
	s, n := newStore(t, archiving(t.TempDir()))
	s.config.Archive.MaxParts = 2
	c := n.begin(t, s, Container{ID: nth(1)})
	for _, text := range []string{"", numbered[:5*minCapBytes], numbered[5*minCapBytes:]} {
		add(t, s.path(c, "a"), text)
		s.tick(c)
		s.roll(t)
	}
	parts, last := s.archived(t)
	if len(parts) != 2 || len(last.Losses) != 1 || wantEnds(t, parts[0][0][2:]+parts[1][0][2:], numbered) != 2 {
		t.Errorf("got %d parts, and %+v", len(parts), last)
	}
}

func TestUploadsOutlastAnOutage(t *testing.T) {
	obstacle := filepath.Join(t.TempDir(), "mount")
	write(t, obstacle, "not a folder")
	s, n := newStore(t, archiving(obstacle+"/logs"))
	s.config.Retain = 0
	n.run(t, s, nth(1), "text")
	s.EndApp(testApp)
	s.roll(t)
	if s.retain(time.Now()); !s.holds(nth(1)) || s.apps[testApp].failures != 1 {
		t.Fatal("logs that the archive lacks were removed")
	}
	s.saveAll()
	s = reopen(t, s.config, nil)
	s.Keep(t.Context())
	t.Cleanup(s.Close)
	nodetest.Must(t, os.Remove(obstacle))
	nodetest.Eventually(t, "the local logs go", func() bool { return !s.holds(nth(1)) })
	if parts, _ := s.archived(t); len(parts) != 1 || parts[0][0] != "stdout=text" {
		t.Errorf("got %q", parts)
	}
}

func TestTheArchiveIsPrivateToEachUser(t *testing.T) {
	nodetest.NeedRoot(t)
	root := filepath.Join(nodetest.OpenDir(t), "logs")
	ada, bob := &account.Account{UID: 7001, GID: 7001}, &account.Account{UID: 7002, GID: 7001}
	s, n := newStore(t, archiving(root))
	n.owner = ada
	n.run(t, s, nth(1), "text")
	s.roll(t)
	files, _ := filepath.Glob(root + "/ada/*/*/*/*")
	read := func() error { _, err := os.ReadFile(files[0]); return err }
	if len(files) != 1 || ada.Do(read) != nil || !errors.Is(bob.Do(read), fs.ErrPermission) {
		t.Errorf("%q is not ada's alone", files)
	}

	nodetest.Must(t, errors.Join(os.RemoveAll(root+"/ada"), bob.Do(func() error { return errors.Join(os.Mkdir(root+"/ada", 0), os.Chmod(root+"/ada", 0o777)) })))
	n.run(t, s, nth(2), "more")
	if s.roll(t); len(names(root+"/ada")) > 0 {
		t.Error("ada's logs went into a folder of bob's")
	}
}
