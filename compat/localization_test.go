//go:build compat

package compat

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
	"time"

	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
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
	config, err := conf.Load(c.conf)
	must(t, err)
	home := t.TempDir()
	_, err = localize.From(config)(t.Context(), username(t), protocol.File{Source: staged.Dir.Join("a.jar").URL(), Kind: protocol.Pattern, Pattern: "lib/.*"}, home)
	must(t, err)
	if found, _ := filepath.Glob(filepath.Join(home, "a.jar", "*")); len(found) != 2 || filepath.Base(found[0]) != "a.jar" || filepath.Base(found[1]) != "lib" {
		t.Errorf("want the jar and its lib, got %v", found)
	}
}

// testLocalizationAsUser wants a node to have no more rights than a container's user.
func testLocalizationAsUser(t *testing.T, h *hdfsCluster) {
	private := storagetest.Folder{T: t, Dir: h.path(t, "/private", "fs.permissions.umask-mode", "077")}
	private.Write("a", nil)
	config, err := conf.Load(h.conf)
	must(t, err)
	_, err = localize.From(config)(t.Context(), "stranger", protocol.File{Source: private.Dir.Join("a").URL()}, t.TempDir())
	wantError(t, err, "permission denied for the user stranger")
}
