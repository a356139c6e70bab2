//go:build compat

package compat

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/disk"
	"github.com/bobbin-cluster/bobbin/internal/node/localize"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/storage/storagetest"
)

// testLocalization starts containers with files from a store.
func testLocalization(t *testing.T, s *store) {
	members := fstest.MapFS{"lib/a": {Data: []byte("packed ")}, "b": {Data: []byte("too ")}}
	var zipped, tarred bytes.Buffer
	z, w := zip.NewWriter(&zipped), tar.NewWriter(&tarred)
	must(t, errors.Join(z.AddFS(members), z.Close(), w.AddFS(members), w.Close()))
	staged := storagetest.Folder{T: t, Dir: s.path(t, s.url+"/staged 100%")}
	staged.Write("script", []byte(`cat zip/lib/a tar/b folder/deep/c > "$1"`))
	staged.Write("a.jar", zipped.Bytes())
	staged.Write("a.tar", tarred.Bytes())
	staged.Write("folder/deep/c", []byte("loose"))
	describe := func(link, name string, unpack bool) client.File {
		at, info := staged.Dir.Join(name).URL(), staged.Stat(name)
		return client.File{Name: link, URL: at.String(), Unpack: unpack, SizeBytes: info.SizeBytes, Modified: info.Modified}
	}

	c := up(t, "--conf", s.conf)
	cluster, err := client.Open(client.Config{ConfDir: c.conf})
	must(t, err)
	defer cluster.Close()
	output := filepath.Join(t.TempDir(), "output")
	// The master never registers, so each application fails; its diagnostics say how.
	start := func(files ...client.File) string {
		app, err := cluster.Submit(t.Context(), client.Application{
			Master:     client.Command{Args: []string{"sh", "script", output}, Files: files},
			MasterSize: client.Resources{MemoryMB: 128}, MaxAttempts: 1,
		})
		must(t, err)
		report, err := cluster.Wait(t.Context(), app)
		must(t, err)
		return report.Diagnostics
	}
	script := describe("script", "script", false)
	said := start(script, describe("zip", "a.jar", true), describe("tar", "a.tar", true), describe("folder", "folder", false))
	if got, err := os.ReadFile(output); string(got) != "packed too loose" {
		t.Errorf("the container found %q, %v\n%s", got, err, said)
	}
	script.Modified = script.Modified.Add(-time.Millisecond)
	wantText(t, start(script), "changed on its source file system")
	script.URL += "-absent"
	wantText(t, start(script), "script-absent", "does not exist")

	// Only Java's clients ask for a pattern.
	cache, _ := openCache(t, c.conf)
	home, err := fetch(t, cache, username(t), 1, protocol.File{Source: staged.Dir.Join("a.jar").URL(), Kind: protocol.Pattern, Pattern: "lib/.*"})
	must(t, err)
	if found, _ := filepath.Glob(filepath.Join(home, "*")); len(found) != 2 || filepath.Base(found[0]) != "a.jar" || filepath.Base(found[1]) != "lib" {
		t.Errorf("want the jar and its lib, got %v", found)
	}
}

func openCache(t *testing.T, confDir string) (cache *localize.Cache, local string) {
	config, err := conf.Load(confDir)
	must(t, err)
	local = t.TempDir()
	cache, err = localize.Open(localize.Config{
		Source: localize.Origins{Storage: config, Limits: localize.Limits{MaxBytes: 1 << 20, MaxFiles: 10, MaxExpansion: 1}},
		Layout: disk.NewLayout([]string{local}, []string{local}), HoldsDir: t.TempDir(), Fetches: 1, Log: slog.Default(),
	}, nil)
	must(t, err)
	t.Cleanup(cache.Close)
	return cache, local
}

func fetch(t *testing.T, cache *localize.Cache, user string, app int32, file protocol.File) (string, error) {
	container := id.NewContainer(id.Attempt{App: id.App{Cluster: 1, Seq: app}, Seq: 1}, 0, 1)
	paths, err := cache.Fetch(t.Context(), localize.Claimant{ID: container, User: user}, []protocol.File{file})
	return strings.Join(paths, ""), err
}

// testLocalizationAsUser wants a node to have no more rights than a container's
// user, and to share a file between users only if HDFS lets everybody read it.
func testLocalizationAsUser(t *testing.T, h *hdfsCluster) {
	cache, local := openCache(t, h.conf)
	called := func(umask string) protocol.File {
		folder := storagetest.Folder{T: t, Dir: h.path(t, "/umask"+umask, "fs.permissions.umask-mode", umask)}
		folder.Write("a", []byte("text"))
		return protocol.File{Source: folder.Dir.Join("a").URL(), Visibility: protocol.Public, Modified: folder.Stat("a").Modified}
	}
	open, private := called("022"), called("077")
	first, err := fetch(t, cache, username(t), 1, open)
	must(t, err)
	if second, err := fetch(t, cache, "stranger", 2, open); second != first || !strings.HasPrefix(first, local+"/filecache/") {
		t.Errorf("one PUBLIC file is at %s and at %s: %v", first, second, err)
	}
	if own, err := fetch(t, cache, username(t), 3, private); !strings.HasPrefix(own, local+"/usercache/") {
		t.Errorf("a file that is only called PUBLIC is at %q: %v", own, err)
	}
	_, err = fetch(t, cache, "stranger", 4, private)
	wantError(t, err, "permission denied for the user stranger")
}
