package storage_test

import (
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/storage"
	"github.com/bobbin-cluster/bobbin/internal/storage/storagetest"
)

// resolve connects to nothing.
func resolve(t *testing.T, defaultFS, location string) (storage.Path, error) {
	config := conf.New()
	config.Set("fs.defaultFS", defaultFS)
	config.Set("fs.s3a.endpoint", "http://127.0.0.1:1")
	config.Set("fs.s3a.access.key", "key")
	config.Set("fs.s3a.secret.key", "hush")
	mounts := storage.NewMounts(config, "ann")
	t.Cleanup(func() { mounts.Close() })
	return mounts.Resolve(t.Context(), location)
}

func localFolder(t *testing.T) storage.Path {
	dir, err := resolve(t, "", t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// The compatibility tests run the same suite on HDFS and S3.
func TestLocal(t *testing.T) { storagetest.Run(t, localFolder(t)) }

func TestLocalLinksAndPipes(t *testing.T) {
	dir := localFolder(t)
	t.Chdir(dir.Path)
	if err := errors.Join(os.Symlink(".", "link"), os.Symlink("nowhere", "dangling"), syscall.Mkfifo("pipe", 0o600)); err != nil {
		t.Fatal(err)
	}
	if infos, err := dir.FS.List(t.Context(), dir.Path); err != nil || len(infos) != 2 || !infos[0].Dir {
		t.Errorf("got %+v, %v; want the linked folder and the pipe", infos, err)
	}
	if _, err := dir.FS.Open(t.Context(), dir.Join("pipe").Path, 0); err == nil || !strings.Contains(err.Error(), "it is a pipe") {
		t.Errorf("got %v", err)
	}
}

func TestLocalSync(t *testing.T) {
	dir := localFolder(t)
	file, piece := dir.Join("large").Path, strings.Repeat("0123456789", 500_000)
	w, err := dir.FS.Create(t.Context(), file)
	if err != nil {
		t.Fatal(err)
	}
	_, first := w.Write([]byte(piece))
	_, second := w.Write([]byte(piece)) // starts the write-back
	err = errors.Join(first, second, w.Close(), syscall.Mkfifo(dir.Join("pipe").Path, 0o600))
	for _, name := range []string{"large", "pipe", "."} {
		err = errors.Join(err, dir.FS.Sync(t.Context(), dir.Join(name).Path))
	}
	if data, _ := os.ReadFile(file); err != nil || string(data) != piece+piece {
		t.Errorf("the file has %d bytes; error %v", len(data), err)
	}
	if err := dir.FS.Sync(t.Context(), dir.Join("absent").Path); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestResolve(t *testing.T) {
	t.Chdir("/")
	for _, test := range []struct{ defaultFS, location, want string }{
		{"", "a/../b//c/", "file:///b/c"},
		{"", "file:/a", "file:///a"},
		{"", "FILE://localhost/a%20b#c?d", "file:///a%20b#c?d"},
		{"", "at 12:00", "file:///at 12:00"},
		{"", "a/b:/c", "file:///a/b:/c"},
		{"", "hdfs://nn", "hdfs://nn/"},
		{"", "s3a://bucket/a/{b,c}*", "s3a://bucket/a/{b,c}*"},
		{" hdfs://nn:9000/ ", "a", "hdfs://nn:9000/user/ann/a"},
		{"hdfs://nn:9000", "/a", "hdfs://nn:9000/a"},
		{"hdfs://nn:9000", "hdfs:///a", "hdfs://nn:9000/a"},
		{"hdfs://nn:9000", "hdfs://[::1]:1/a", "hdfs://[::1]:1/a"},
		{"hdfs://nn:9000", "file:///a", "file:///a"},
		{"nn:9000", "/a", "hdfs://nn:9000/a"},
		{"s3a://bucket", ".", "s3a://bucket/user/ann"},
	} {
		for _, location := range []string{test.location, test.want} {
			if got, err := resolve(t, test.defaultFS, location); err != nil || got.String() != test.want {
				t.Errorf("%q on %q is %v, %v; want %s", location, test.defaultFS, got, err, test.want)
			}
		}
	}
}

func TestBadLocationsNameTheRemedy(t *testing.T) {
	for location, want := range map[string]string{
		"":                          "give a path",
		"file://tmp/a":              "three slashes",
		"hdfs:///a":                 "fs.defaultFS",
		"s3a:///a":                  "s3a://BUCKET",
		"s3://bucket/a":             "s3a://",
		"s3a://key:hush@bucket/a":   "may not hold",
		"s3a://key:hush/x@bucket/a": "may not hold",
		"s3://key:hush/x@bucket/a":  "may not hold",
	} {
		if _, err := resolve(t, "", location); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%q: got %v, want %q", location, err, want)
		}
	}
}
