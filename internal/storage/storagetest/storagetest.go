// Package storagetest checks that a file system keeps the promises of [storage.FS].
package storagetest

import (
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/storage"
)

// largeBytes is more than two parts of an upload to S3.
const largeBytes = 17<<20 + 123

// Run runs the suite beneath a folder that it may fill.
func Run(t *testing.T, top storage.Path) {
	for name, test := range map[string]func(Folder){
		"files": files, "large": large, "names": names, "folders": folders, "absent": absent, "clashes": clashes,
		"rename": rename, "remove": remove, "cancel": cancel, "crowd": crowd, "glob": glob,
	} {
		t.Run(name, func(t *testing.T) {
			f := Folder{t, top.Join(name)}
			f.must(f.Dir.FS.MkdirAll(t.Context(), f.at("")))
			test(f)
		})
	}
}

// Folder works on the files beneath a path, and fails its test on any error.
type Folder struct {
	T   *testing.T
	Dir storage.Path
}

// Write writes a file.
func (f Folder) Write(name string, data []byte) {
	f.T.Helper()
	f.must(f.write(name, data))
}

// Read reads a file from an offset.
func (f Folder) Read(name string, offset int64) []byte {
	f.T.Helper()
	r, err := f.Dir.FS.Open(f.T.Context(), f.at(name), offset)
	f.must(err)
	data, err := io.ReadAll(r)
	f.must(errors.Join(err, r.Close()))
	return data
}

// Stat describes a file or folder.
func (f Folder) Stat(name string) storage.Info {
	f.T.Helper()
	info, err := f.Dir.FS.Stat(f.T.Context(), f.at(name))
	f.must(err)
	return info
}

// Noise returns bytes that are the same on every run.
func Noise(sizeBytes int) []byte {
	data := make([]byte, sizeBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // it never fails
	return data
}

func (f Folder) at(name string) string { return f.Dir.Join(name).Path }

func (f Folder) write(name string, data []byte) error {
	w, err := f.Dir.FS.Create(f.T.Context(), f.at(name))
	if err != nil {
		return err
	}
	_, err = w.Write(data)
	return errors.Join(err, w.Close())
}

// touch writes files that hold their own names.
func (f Folder) touch(names ...string) {
	f.T.Helper()
	for _, name := range names {
		f.Write(name, []byte(name))
	}
}

func (f Folder) must(err error) {
	f.T.Helper()
	if err != nil {
		f.T.Fatal(err)
	}
}

// fails wants an error that names the file, and matches want unless that is nil.
func (f Folder) fails(err, want error, name string) {
	f.T.Helper()
	if err == nil || want != nil && !errors.Is(err, want) || !strings.Contains(err.Error(), f.at(name)) {
		f.T.Errorf("got %v, want an error (%v) that names %s", err, want, f.at(name))
	}
}

// relative names what infos describe, with a slash after each folder.
func (f Folder) relative(infos []storage.Info) (names []string) {
	for _, info := range infos {
		name := strings.TrimPrefix(info.Path, f.at("")+"/")
		if info.Dir {
			name += "/"
		}
		names = append(names, name)
	}
	return names
}

func (f Folder) wantList(dir string, want ...string) {
	f.T.Helper()
	infos, err := f.Dir.FS.List(f.T.Context(), f.at(dir))
	f.must(err)
	if got := f.relative(infos); !slices.Equal(got, want) {
		f.T.Errorf("%s holds %q, want %q", f.at(dir), got, want)
	}
}

func (f Folder) wantText(name string, offset int64, want string) {
	f.T.Helper()
	if got := f.Read(name, offset); string(got) != want {
		f.T.Errorf("%s holds %q from %d, want %q", name, got, offset, want)
	}
}
