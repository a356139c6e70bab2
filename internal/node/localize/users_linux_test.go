package localize

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/node/account"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// They share a group, as users often do.
var accounts = map[string]*account.Account{"ann": {UID: 7001, GID: 7100}, "bob": {UID: 7002, GID: 7100}}

func (r *rig) fetchAs(user string, app int32, file protocol.File) (string, error) {
	who := r.container(user, app)
	who.Account = accounts[user]
	paths, err := r.Fetch(r.Context(), who, []protocol.File{file})
	if err != nil {
		return "", err
	}
	return paths[0], nil
}

func canRead(user, path string) bool {
	return accounts[user].Do(func() error {
		_, err := os.ReadFile(path)
		return err
	}) == nil
}

func TestEntriesAreReadOnlyAndForTheirUsers(t *testing.T) {
	nodetest.NeedRoot(t)
	r := newRig(t, 10)
	source := filepath.Join(r.sources, "a.zip")
	nodetest.Must(t, errors.Join(os.WriteFile(source, zipOf(t, "lib/a=1"), 0o644), os.Chmod(source, 0o644)))
	defer syscall.Umask(syscall.Umask(0o077))
	for _, scope := range []protocol.Visibility{protocol.Public, protocol.Private, protocol.Application} {
		file := describe(t, source, protocol.Archive)
		file.Visibility = scope
		top, err := r.fetchAs("ann", 1, file)
		nodetest.Must(t, err)
		inner := filepath.Join(top, "lib/a")
		if !canRead("ann", inner) || canRead("bob", inner) != (scope == protocol.Public) {
			t.Errorf("%s: ann reads it: %t; bob: %t", inner, canRead("ann", inner), canRead("bob", inner))
		}
		for path := inner; !slices.Contains(r.config.Layout.Local, path); path = filepath.Dir(path) {
			_ = accounts["ann"].Do(func() error {
				if os.Chmod(path, 0o777) == nil || os.Rename(path, path+"x") == nil || os.Truncate(path, 0) == nil || os.Mkdir(path+"/x", 0o700) == nil {
					t.Errorf("ann can alter %s", path)
				}
				return nil
			})
		}
	}
}

func TestSourcesAreReadWithTheUsersRights(t *testing.T) {
	nodetest.NeedRoot(t)
	r := newRig(t, 10)
	secret, hidden := r.file("secret", protocol.Public), r.file("anns/open", protocol.Public)
	for _, path := range []string{secret.Source.Path, filepath.Dir(hidden.Source.Path)} {
		nodetest.Must(t, errors.Join(os.Chown(path, 7001, 7100), os.Chmod(path, 0o700)))
	}
	for _, file := range []protocol.File{secret, hidden} {
		if path, err := r.fetchAs("ann", 1, file); err != nil || !canRead("ann", path) || canRead("bob", path) {
			t.Errorf("ann's own %s, called PUBLIC, is at %q: %v", file.Source.Path, path, err)
		}
	}

	folder := describe(t, filepath.Dir(r.file("folder/a", protocol.Private).Source.Path), protocol.Plain)
	nodetest.Must(t, errors.Join(os.Chmod(folder.Source.Path, 0o755), os.Symlink(secret.Source.Path, folder.Source.Path+"/link")))
	open, err := os.Open(hidden.Source.Path)
	nodetest.Must(t, err)
	defer open.Close()
	for _, path := range []string{secret.Source.Path, hidden.Source.Path, folder.Source.Path, fmt.Sprint("/proc/self/fd/", open.Fd()), "/proc/self/maps"} {
		for _, scope := range []protocol.Visibility{protocol.Public, protocol.Private, protocol.Application} {
			file := describe(t, path, protocol.Plain)
			file.Visibility = scope
			if _, err := r.fetchAs("bob", 2, file); !errors.Is(err, fs.ErrPermission) {
				t.Errorf("bob asked for %s in scope %d: %v", path, scope, err)
			}
		}
	}
}

func TestAsOrdinaryUser(t *testing.T) { nodetest.AsOrdinaryUser(t, "Kinds|Scopes|Eviction|Restart") }
