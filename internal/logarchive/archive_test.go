package logarchive

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/tfile"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/storage"
)

var (
	app       = id.App{Cluster: 1, Seq: 10007}
	container = id.NewContainer(id.Attempt{App: app, Seq: 1}, 0, 2)
	part      = Part{Node: id.Node{Host: "my_host", Port: 4000}, Stamp: 1700000000000}
)

const (
	partPath = "ada/bucket-logs-tfile/0007/application_1_10007/my_host_4000_1700000000000"
	oddName  = "sub/é€😀.log"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, root string) Archive {
	settings := ReadSettings(conf.New().Reader())
	settings.Root = root
	a, err := Open(t.Context(), storage.NewMounts(conf.New(), "ada"), settings)
	must(t, err)
	return a
}

func write(t *testing.T, f Folder, p Part, sizeBytes int64) error {
	return f.Write(t.Context(), p, tfile.None, func(w *Writer) (Notes, error) {
		return Notes{Number: 2, Last: true, Containers: 1, Losses: []Loss{{Container: container.String(), File: "stdout", Bytes: 9}}}, w.Container(container, func(add AddFile) error {
			return errors.Join(add("stdout", sizeBytes, strings.NewReader("hello\n")), add(oddName, 0, strings.NewReader("")))
		})
	})
}

func read(t *testing.T, root string) (files []string, notes Notes, err error) {
	parts, err := open(t, root).Folder("ada", app).Parts(t.Context())
	if err != nil || len(parts) != 1 || parts[0].Node != part.Node || parts[0].Stamp != part.Stamp {
		t.Fatalf("found %+v, %v", parts, err)
	}
	notes, err = parts[0].Read(t.Context(), Visitor{Container: func(c id.Container) bool { return c == container }, File: func(_ id.Container, f File) error {
		text, err := io.ReadAll(f.Contents)
		files = append(files, f.Name+"="+string(text))
		return err
	}})
	return files, notes, err
}

func TestFormat1IsReadAndWritten(t *testing.T) {
	root := t.TempDir()
	must(t, write(t, open(t, root).Folder("ada", app), part, 6))
	for _, root := range []string{root, "testdata/format1"} {
		files, notes, err := read(t, root)
		if err != nil || !slices.Equal(files, []string{"stdout=hello\n", oddName + "="}) || notes.Number != 2 || !notes.Last || notes.Losses[0].Bytes != 9 {
			t.Errorf("%s: %q, %+v, %v", root, files, notes, err)
		}
	}
}

func TestANewerOrDamagedPartIsRefused(t *testing.T) {
	good, err := os.ReadFile("testdata/format1/" + partPath)
	must(t, err)
	for _, c := range []struct {
		from, to string
		want     error
	}{
		{`"format":1`, `"format":2`, tfile.ErrNewer},
		{"VERSION\xfc\x00\x00\x00\x01", "VERSION\xfc\x00\x00\x00\x02", tfile.ErrNewer},
		{"hello", "jello", tfile.ErrDamaged},
		{"hello", "hell", tfile.ErrDamaged},
		{"\x016", "\x019", tfile.ErrDamaged},
	} {
		root := t.TempDir()
		path := filepath.Join(root, partPath)
		must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, bytes.Replace(good, []byte(c.from), []byte(c.to), 1), 0o600)))
		if _, _, err := read(t, root); !errors.Is(err, c.want) || !strings.Contains(err.Error(), path) {
			t.Errorf("with %q: %v", c.to, err)
		}
	}
}

func TestAFailedPartLeavesNothing(t *testing.T) {
	f := open(t, t.TempDir()).Folder("ada", app)
	err := write(t, f, part, 7)
	if left, _ := os.ReadDir(f.Path.Path); err == nil || len(left) > 0 {
		t.Errorf("got %v, leaving %v", err, left)
	}
}

func TestSweepsTakeTurnsAndSpareWhatIsNew(t *testing.T) {
	a, users := open(t, t.TempDir()), []string{"..", "a/b%"}
	stale, fresh, old := a.Folder(users[0], app), a.Folder(users[1], app), time.Now().Add(-time.Hour)
	for _, f := range []Folder{stale, fresh} {
		must(t, errors.Join(write(t, f, part, 6), write(t, f, Part{Node: part.Node}, 6), os.Chtimes(f.Path.Path, old, old), os.Chtimes(f.Join(part.Name()).Path, old, old)))
	}
	must(t, os.Chtimes(stale.Join(Part{Node: part.Node}.Name()).Path, old, old))
	first, err := a.ClaimSweep(t.Context(), time.Hour)
	if second, _ := a.ClaimSweep(t.Context(), time.Hour); !first || second || err != nil {
		t.Errorf("the claims gave %v and %v, %v", first, second, err)
	}
	if found, err := a.Users(t.Context()); !slices.Equal(found, users) {
		t.Fatalf("the users are %q, %v", found, err)
	}
	for i, f := range []Folder{stale, fresh} {
		must(t, a.Sweep(t.Context(), users[i], old.Add(time.Minute)))
		if parts, _ := f.Parts(t.Context()); len(parts) != 2*i {
			t.Errorf("%v has %d parts", f, len(parts))
		}
	}
}
