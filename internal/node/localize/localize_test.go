package localize

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
	"github.com/bobbin-cluster/bobbin/internal/parcel"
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

func describe(t testing.TB, path string, kind protocol.FileKind) protocol.File {
	info, err := os.Stat(path)
	nodetest.Must(t, err)
	return protocol.File{Name: "link", Source: url.URL{Scheme: "file", Path: path}, Kind: kind, Modified: info.ModTime()}
}

var roomy = Limits{MaxBytes: 1 << 40, MaxFiles: 1 << 20, MaxExpansion: 100}

func download(t testing.TB, from Origins, dir string, file protocol.File) (string, error) {
	nodetest.Must(t, os.MkdirAll(dir, 0o700))
	o := Order{File: file, User: "ann"}
	_, err := from.Download(t.Context(), o, dir)
	return filepath.Join(dir, o.name()), err
}

func fetchInto(t testing.TB, dir string, file protocol.File) (string, error) {
	return download(t, Origins{Storage: conf.New(), Limits: roomy}, dir, file)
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
			}
			nodetest.Must(t, os.RemoveAll(cache))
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
	badZip := bytes.Replace(zipOf(t, "a=text"), []byte("text"), []byte("test"), 1)
	dir, loop := t.TempDir(), t.TempDir()
	nodetest.Must(t, errors.Join(syscall.Mkfifo(dir+"/fifo", 0o600), os.Symlink(".", loop+"/self")))
	for want, file := range map[string]protocol.File{
		"changed on its source": changed,
		"no such file":          {Source: url.URL{Path: dir + "/missing"}},
		"no file system for":    {Source: url.URL{Scheme: "gopher", Path: "/a"}},
		"not a valid zip":       stage(t, "a.zip", protocol.Archive, []byte("text")),
		"unexpected EOF":        stage(t, "a.tgz", protocol.Archive, whole[:len(whole)/2]),
		"invalid checksum":      stage(t, "a.tgz", protocol.Archive, badSum),
		"checksum error":        stage(t, "a.zip", protocol.Archive, badZip),
		"neither a file":        describe(t, dir+"/fifo", protocol.Plain),
		"folder that holds it":  describe(t, loop, protocol.Plain),
	} {
		if _, err := fetchInto(t, t.TempDir(), file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestUnpackingIsBounded(t *testing.T) {
	zeros := "z=" + strings.Repeat("\x00", 1<<20)
	// It claims its size in its header, so the test need not make the rest.
	var bomb bytes.Buffer
	nodetest.Must(t, tar.NewWriter(&bomb).WriteHeader(&tar.Header{Name: "z", Size: harmlessBytes + 1}))
	var liar bytes.Buffer
	w := zip.NewWriter(&liar)
	raw, err := w.CreateRaw(&zip.FileHeader{Name: "z", CompressedSize64: 1 << 20, UncompressedSize64: 1})
	nodetest.Must(t, err)
	_, err = raw.Write(make([]byte, 1<<20))
	nodetest.Must(t, errors.Join(err, w.Close()))

	small, few := roomy, roomy
	small.MaxBytes, few.MaxFiles = 1<<20, 3
	for _, test := range []struct {
		limits  Limits
		name    string
		data    []byte
		refusal string
	}{
		{small, "a.tgz", gzipped(t, tarOf(t, zeros)), ""},
		{small, "a.tgz", gzipped(t, tarOf(t, zeros, "b=1")), MaxSizeKey},
		{small, "a.zip", zipOf(t, "b=1", zeros), MaxSizeKey},
		{small, "plain", []byte(zeros), MaxSizeKey},
		{small, "a.zip", liar.Bytes(), "not a valid zip"},
		{few, "a.zip", zipOf(t, "a=", "b="), ""},
		{few, "a.zip", zipOf(t, "a=", "b=", "c->a"), MaxFilesKey},
		{few, "a.tar", tarOf(t, "a/b/c/"), MaxFilesKey},
		{roomy, "a.tgz", gzipped(t, bomb.Bytes()), MaxExpansionKey},
	} {
		dir := t.TempDir()
		_, err := download(t, Origins{Limits: test.limits}, dir, stage(t, test.name, protocol.Archive, test.data))
		if (err == nil) != (test.refusal == "") || !strings.Contains(fmt.Sprint(err), test.refusal) {
			t.Errorf("%s: got %v, want %q", test.name, err, test.refusal)
		}
		written := 0
		for _, text := range contents(t, dir) {
			written += len(text)
		}
		if written > 1<<20 {
			t.Errorf("%s wrote %d bytes", test.name, written)
		}
	}
}

// meddler calls a function when a fetch first looks at its context, which is in the midst of the copy.
type meddler struct {
	context.Context
	meddle func()
}

func (m *meddler) Err() error {
	if meddle := m.meddle; meddle != nil {
		m.meddle = nil
		meddle()
	}
	return nil
}

func TestASourceThatChangesDuringTheCopyIsRefused(t *testing.T) {
	for _, text := range []string{"new", "longer", ""} {
		file := stage(t, "a", protocol.Plain, []byte("old"))
		ctx := &meddler{t.Context(), func() {
			nodetest.Must(t, errors.Join(os.WriteFile(file.Source.Path, []byte(text), 0), os.Chtimes(file.Source.Path, time.Time{}, file.Modified.Add(time.Second))))
		}}
		if _, err := (Origins{Limits: roomy}).Download(ctx, Order{File: file}, t.TempDir()); !strings.Contains(fmt.Sprint(err), "changed on its source") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestParcelsAreCheckedAgainstTheirDigests(t *testing.T) {
	long := strings.Repeat("0123456789", parcel.ChunkBytes/4)
	tree := t.TempDir()
	nodetest.Must(t, errors.Join(os.Mkdir(tree+"/sub", 0o700), os.WriteFile(tree+"/sub/f", []byte(long), 0o600), os.Symlink("sub/f", tree+"/l")))
	for _, test := range []struct {
		file protocol.File
		want map[string]string
	}{
		{stage(t, "a b#?%", protocol.Plain, []byte(long)), map[string]string{".": long}},
		{stage(t, "empty", protocol.Plain, nil), map[string]string{".": ""}},
		{stage(t, "a.zip", protocol.Archive, zipOf(t, "a="+long)), map[string]string{"a": long}},
		{stage(t, "a.tar", protocol.Archive, append(tarOf(t, "a=1"), make([]byte, 2*parcel.ChunkBytes)...)), map[string]string{"a": "1"}},
		{describe(t, tree, protocol.Plain), map[string]string{"sub/f": long, "l": long}},
	} {
		p, err := parcel.Pack(test.file.Source.Path, 1<<30)
		nodetest.Must(t, err)
		var held bytes.Buffer
		nodetest.Must(t, p.Content(&held))
		from := Origins{Limits: roomy, Parcels: func(_ context.Context, _ parcel.Owner, _ parcel.Digest, offset int64) ([]byte, int64, error) {
			rest := held.Bytes()[offset:]
			return rest[:min(len(rest), parcel.ChunkBytes)], int64(held.Len()), nil
		}}
		test.file.Source = p.URL()
		path, err := download(t, from, t.TempDir(), test.file)
		if nodetest.Must(t, err); !maps.Equal(contents(t, path), test.want) {
			t.Errorf("%s did not arrive as it was", p.Name)
		}
		held.WriteByte(0)
		if _, err := download(t, from, t.TempDir(), test.file); !errors.Is(err, errDigest) {
			t.Errorf("%s with a byte more: %v", p.Name, err)
		}
	}
}
