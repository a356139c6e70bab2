package localize

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// An entry is written "name=text", "name->symbolic", "name=>hard" or "name/".

func tarOf(t *testing.T, entries ...string) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, entry := range entries {
		h, text := &tar.Header{Name: entry, Typeflag: tar.TypeDir}, ""
		if name, target, ok := strings.Cut(entry, "->"); ok {
			h = &tar.Header{Name: name, Linkname: target, Typeflag: tar.TypeSymlink}
		} else if name, target, ok := strings.Cut(entry, "=>"); ok {
			h = &tar.Header{Name: name, Linkname: target, Typeflag: tar.TypeLink}
		} else if name, content, ok := strings.Cut(entry, "="); ok {
			h, text = &tar.Header{Name: name, Size: int64(len(content)), Mode: 0o4777}, content
		}
		nodetest.Must(t, w.WriteHeader(h))
		_, err := io.WriteString(w, text)
		nodetest.Must(t, err)
	}
	nodetest.Must(t, w.Close())
	return out.Bytes()
}

func zipOf(t *testing.T, entries ...string) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, entry := range entries {
		name, text, _ := strings.Cut(entry, "=")
		h := &zip.FileHeader{Name: name}
		if name, target, ok := strings.Cut(entry, "->"); ok {
			h.Name, text = name, target
			h.SetMode(fs.ModeSymlink)
		}
		content, err := w.CreateHeader(h)
		nodetest.Must(t, err)
		_, err = io.WriteString(content, text)
		nodetest.Must(t, err)
	}
	nodetest.Must(t, w.Close())
	return out.Bytes()
}

func gzipped(t *testing.T, data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write(data)
	nodetest.Must(t, errors.Join(err, w.Close()))
	return out.Bytes()
}

func stage(t *testing.T, name string, kind protocol.FileKind, data []byte) protocol.File {
	path := filepath.Join(t.TempDir(), name)
	nodetest.Must(t, os.WriteFile(path, data, 0o600))
	return describe(t, path, kind)
}

func describe(t *testing.T, path string, kind protocol.FileKind) protocol.File {
	info, err := os.Stat(path)
	nodetest.Must(t, err)
	return protocol.File{Name: "link", Source: url.URL{Scheme: "file", Path: path}, Kind: kind, Modified: info.ModTime()}
}

func fetchInto(t *testing.T, dir string, file protocol.File) (string, error) {
	paths, err := NewCache(From(conf.New()), 2).Fetch(t.Context(), id.App{}, "ann", dir, []protocol.File{file})
	return paths[0], err
}

// contents maps each file beneath top to its text, and each link to "->" and its target.
func contents(t *testing.T, top string) map[string]string {
	found := map[string]string{}
	nodetest.Must(t, filepath.Walk(top, func(path string, info fs.FileInfo, err error) error {
		nodetest.Must(t, err)
		name, _ := filepath.Rel(top, path)
		if target, err := os.Readlink(path); err == nil {
			found[name] = "->" + target
		} else if !info.IsDir() {
			found[name] = nodetest.Read(t, path)
		}
		return nil
	}))
	return found
}

func TestKinds(t *testing.T) {
	python := []string{"./bin/", "bin/python->/usr/bin/python3", "lib/a=old", "lib64->lib", "lib64/b=through", "lib/a=new", "/rooted=r"}
	unpacked := map[string]string{"bin/python": "->/usr/bin/python3", "lib/a": "new", "lib/b": "through", "lib64": "->lib", "rooted": "r"}
	jar := zipOf(t, "lib/x.jar=x", "classes/A=a", "Main=m", "not/lib/y=y")
	pattern := stage(t, "job.jar", protocol.Pattern, jar)
	pattern.Pattern = "(?:classes/|lib/).*"
	tree := t.TempDir()
	nodetest.Must(t, errors.Join(os.Mkdir(tree+"/sub", 0o700), os.WriteFile(tree+"/sub/f", []byte("f"), 0o600), os.Symlink("sub/f", tree+"/l")))

	for _, test := range []struct {
		file protocol.File
		want map[string]string
	}{
		{stage(t, "env.tar", protocol.Archive, tarOf(t, python...)), unpacked},
		{stage(t, "env.TAR.GZ", protocol.Archive, gzipped(t, tarOf(t, python...))), unpacked},
		{stage(t, "mislabelled.tgz", protocol.Pattern, tarOf(t, python...)), unpacked},
		{stage(t, "env.zip", protocol.Archive, zipOf(t, python...)), unpacked},
		{stage(t, "padded.tgz", protocol.Archive, append(gzipped(t, tarOf(t, "a=1", "d/b=>./a")), 0, 0, 0)), map[string]string{"a": "1", "d/b": "1"}},
		{stage(t, "a.jar", protocol.Archive, zipOf(t, "a=1")), map[string]string{"a": "1"}},
		{pattern, map[string]string{"lib/x.jar": "x", "classes/A": "a", "job.jar": string(jar)}},
		{stage(t, "pyspark.zip", protocol.Plain, jar), map[string]string{".": string(jar)}},
		{stage(t, "other.7z", protocol.Archive, []byte("7z")), map[string]string{".": "7z"}},
		{describe(t, tree, protocol.Plain), map[string]string{"sub/f": "f", "l": "f"}},
	} {
		path, err := fetchInto(t, t.TempDir(), test.file)
		if err != nil {
			t.Error(err)
		} else if got := contents(t, path); !maps.Equal(got, test.want) {
			t.Errorf("%s\n got %q\nwant %q", test.file.Source.Path, got, test.want)
		}
	}
}

func TestArchivesStayInTheirFolder(t *testing.T) {
	outside := t.TempDir()
	victim := filepath.Join(outside, "victim")
	nodetest.Must(t, os.WriteFile(victim, []byte("intact"), 0o600))
	for _, test := range []struct {
		entries []string
		refused bool
	}{
		{[]string{"../../../victim=x"}, true},
		{[]string{"a/../../sibling=x"}, true},
		{[]string{"out->" + outside, "out/victim=x"}, true},
		{[]string{"out->../../..", "out/new/"}, true},
		{[]string{"a->.", "b->a/..", "b/sibling=x"}, true},
		{[]string{"out->" + outside, "h=>out/victim"}, true},
		{[]string{"h=>../../../victim"}, true},
		{[]string{"v->" + victim, "v=x"}, false},
		{[]string{victim + "=x"}, false},
	} {
		files := []protocol.File{stage(t, "a.tar", protocol.Archive, tarOf(t, test.entries...))}
		if !strings.Contains(strings.Join(test.entries, " "), "=>") {
			files = append(files, stage(t, "a.zip", protocol.Archive, zipOf(t, test.entries...)))
		}
		for _, file := range files {
			cache := filepath.Join(outside, "cache")
			if _, err := fetchInto(t, cache, file); (err != nil) != test.refused {
				t.Errorf("%q: %v", test.entries, err)
			} else if err == nil {
				nodetest.Must(t, os.RemoveAll(cache))
			}
			if got := contents(t, outside); !maps.Equal(got, map[string]string{"victim": "intact"}) {
				t.Fatalf("%q left %q", test.entries, got)
			}
		}
	}
}

func TestBadSourcesNameTheirCause(t *testing.T) {
	changed := stage(t, "a", protocol.Plain, nil)
	changed.Modified = changed.Modified.Add(-time.Millisecond)
	whole := gzipped(t, tarOf(t, "a="+strings.Repeat("text", 1000)))
	badSum := bytes.Clone(whole)
	badSum[len(badSum)-6]++
	dir, loop := t.TempDir(), t.TempDir()
	nodetest.Must(t, errors.Join(syscall.Mkfifo(dir+"/fifo", 0o600), os.Symlink(".", loop+"/self")))
	for want, file := range map[string]protocol.File{
		"changed on its source": changed,
		"no such file":          {Source: url.URL{Path: dir + "/missing"}},
		"no file system for":    {Source: url.URL{Scheme: "gopher", Path: "/a"}},
		"not a valid zip":       stage(t, "a.zip", protocol.Archive, []byte("text")),
		"unexpected EOF":        stage(t, "a.tgz", protocol.Archive, whole[:len(whole)/2]),
		"invalid checksum":      stage(t, "a.tgz", protocol.Archive, badSum),
		"neither a file":        describe(t, dir+"/fifo", protocol.Plain),
		"folder that holds it":  describe(t, loop, protocol.Plain),
	} {
		if _, err := fetchInto(t, t.TempDir(), file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// gated is a source whose files open only once the gate does.
type gated struct {
	gate           chan struct{}
	opens, aborted atomic.Int32
}

func (g *gated) download(ctx context.Context, user string, file protocol.File, home string) (string, error) {
	g.opens.Add(1)
	select {
	case <-g.gate:
		return From(conf.New())(ctx, user, file, home)
	case <-ctx.Done():
		g.aborted.Add(1)
		return "", ctx.Err()
	}
}

func TestFetchesAreSharedBoundedAndCancelled(t *testing.T) {
	dir := t.TempDir()
	a, b := stage(t, "a", protocol.Plain, nil), stage(t, "b", protocol.Plain, nil)
	synctest.Test(t, func(t *testing.T) {
		source := &gated{gate: make(chan struct{})}
		cache := NewCache(source.download, 1)
		var containers sync.WaitGroup
		want := func(file protocol.File, wantErr error) (kill func()) {
			ctx, kill := context.WithCancel(t.Context())
			containers.Go(func() {
				if _, err := cache.Fetch(ctx, id.App{}, "ann", dir, []protocol.File{file}); !errors.Is(err, wantErr) {
					t.Errorf("got %v, want %v", err, wantErr)
				}
			})
			synctest.Wait()
			return kill
		}
		expect := func(opens, aborted int32) {
			t.Helper()
			if synctest.Wait(); source.opens.Load() != opens || source.aborted.Load() != aborted {
				t.Fatalf("%d opens and %d aborted, want %d and %d", source.opens.Load(), source.aborted.Load(), opens, aborted)
			}
		}
		want(a, context.Canceled)()
		expect(1, 1)
		killFirst := want(a, context.Canceled)
		want(a, nil)
		want(b, nil)
		killFirst()
		expect(2, 1)
		close(source.gate)
		containers.Wait()
		want(a, nil)
		expect(3, 1)
		cache.Drop(id.App{})
		want(a, nil)
		expect(4, 1)
	})
}
