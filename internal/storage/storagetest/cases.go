package storagetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bobbin-cluster/bobbin/internal/storage"
)

func files(f Folder) {
	f.Write("a", []byte("a longer text that is replaced"))
	f.Write("a", []byte("hello"))
	f.Write("empty", nil)
	for offset, want := range []string{"hello", "ello", "llo", "lo", "o", "", ""} {
		f.wantText("a", int64(offset), want)
	}
	f.wantText("empty", 0, "")
	f.wantText("empty", 1, "")

	info := f.Stat("a")
	if info.Path != f.at("a") || info.Dir || info.SizeBytes != 5 || info.BlockBytes <= 0 || time.Since(info.Modified).Abs() > time.Hour {
		f.T.Errorf("Stat gave %+v", info)
	}
	// A node refuses a file whose time differs from the one that a client saw.
	listed, err := f.Dir.FS.List(f.T.Context(), f.at(""))
	f.must(err)
	if a := listed[0]; !a.Modified.Equal(info.Modified) || a.SizeBytes != info.SizeBytes || a.BlockBytes != info.BlockBytes {
		f.T.Errorf("List gave %+v, and Stat %+v", a, info)
	}
}

func large(f Folder) {
	data := Noise(largeBytes)
	w, err := f.Dir.FS.Create(f.T.Context(), f.at("a"))
	f.must(err)
	for piece := range slices.Chunk(data, 1<<20-7) {
		_, err := w.Write(piece)
		f.must(err)
	}
	f.must(w.Close())
	f.must(w.Close())
	f.must(f.Dir.FS.Rename(f.T.Context(), f.at("a"), f.at("b")))
	for _, offset := range []int64{0, 16<<20 - 1, 16 << 20, largeBytes - 1, largeBytes} {
		if !bytes.Equal(f.Read("b", offset), data[offset:]) {
			f.T.Errorf("it differs when read from %d", offset)
		}
	}

	blocks, err := f.Dir.FS.Blocks(f.T.Context(), f.Stat("b"))
	f.must(err)
	var end int64
	for _, block := range blocks {
		if block.Offset != end || len(block.Hosts) == 0 {
			f.T.Errorf("%+v follows offset %d", block, end)
		}
		end += block.SizeBytes
	}
	if blocks != nil && end != largeBytes {
		f.T.Errorf("its blocks end at %d", end)
	}
}

func names(f Folder) {
	odd := []string{" a", "a b", "a#b", "a%20b", "a&b=c", "a+b", "a;b", "a<b>", "a?b", "naïve 日本語"}
	f.touch(odd...)
	f.wantList("", odd...)
	for _, name := range odd {
		f.must(f.Dir.FS.Rename(f.T.Context(), f.at(name), f.at(name+".moved")))
		f.wantText(name+".moved", 0, name)
		f.must(f.Dir.FS.RemoveAll(f.T.Context(), f.at(name+".moved")))
	}
	f.wantList("")
}

func folders(f Folder) {
	for range 2 {
		f.must(f.Dir.FS.MkdirAll(f.T.Context(), f.at("made/deep")))
	}
	f.touch("a/b/c", "a-b", "a.b", "B")
	f.wantList("", "B", "a/", "a-b", "a.b", "made/")
	f.wantList("made/deep")
	for _, name := range []string{"made", "made/deep", "a", "a/b"} {
		if !f.Stat(name).Dir {
			f.T.Errorf("%s is not a folder", name)
		}
	}
	if root, err := f.Dir.FS.Stat(f.T.Context(), "/"); err != nil || !root.Dir {
		f.T.Errorf("the root is %+v, %v", root, err)
	}
}

func absent(f Folder) {
	ctx := f.T.Context()
	f.touch("file", "nothing-like-it")
	for _, name := range []string{"nothing", "nothing/below", "file/below"} {
		_, err := f.Dir.FS.Stat(ctx, f.at(name))
		f.fails(err, fs.ErrNotExist, name)
	}
	_, err := f.Dir.FS.List(ctx, f.at("nothing"))
	f.fails(err, fs.ErrNotExist, "nothing")
	_, err = f.Dir.FS.Open(ctx, f.at("nothing"), 0)
	f.fails(err, fs.ErrNotExist, "nothing")
	f.fails(f.Dir.FS.Rename(ctx, f.at("nothing"), f.at("other")), fs.ErrNotExist, "nothing")
	f.fails(f.Dir.FS.Rename(ctx, f.at("file"), f.at("nothing/file")), fs.ErrNotExist, "nothing/file")
	f.must(f.Dir.FS.RemoveAll(ctx, f.at("nothing")))
	f.wantList("", "file", "nothing-like-it")
}

func clashes(f Folder) {
	ctx := f.T.Context()
	f.touch("file", "dir/a")
	_, err := f.Dir.FS.List(ctx, f.at("file"))
	f.fails(err, syscall.ENOTDIR, "file")
	_, err = f.Dir.FS.Open(ctx, f.at("dir"), 0)
	f.fails(err, syscall.EISDIR, "dir")
	f.fails(f.write("dir", nil), syscall.EISDIR, "dir")
	f.fails(f.write("file/a", nil), syscall.ENOTDIR, "file")
	f.fails(f.Dir.FS.MkdirAll(ctx, f.at("file")), syscall.ENOTDIR, "file")
	f.fails(f.Dir.FS.MkdirAll(ctx, f.at("file/a/b")), syscall.ENOTDIR, "file")
	f.wantList("", "dir/", "file")
	f.wantText("file", 0, "file")
}

func rename(f Folder) {
	ctx := f.T.Context()
	f.touch("from/a", "from/sub/b", "from-not", "lone/c")
	f.must(f.Dir.FS.MkdirAll(ctx, f.at("from/hollow")))
	f.must(f.Dir.FS.MkdirAll(ctx, f.at("empty")))
	for _, move := range [][2]string{{"from/a", "from-not"}, {"from/a", "empty"}, {"from", "empty"}, {"from", "lone"}} {
		f.fails(f.Dir.FS.Rename(ctx, f.at(move[0]), f.at(move[1])), fs.ErrExist, move[1])
	}
	f.fails(f.Dir.FS.Rename(ctx, f.at("from"), f.at("from/sub/in")), nil, "from")

	f.must(f.Dir.FS.Rename(ctx, f.at("from"), f.at("to")))
	f.must(f.Dir.FS.Rename(ctx, f.at("lone/c"), f.at("empty/c")))
	f.wantList("", "empty/", "from-not", "lone/", "to/")
	f.wantList("to", "to/a", "to/hollow/", "to/sub/")
	f.wantList("lone")
	f.wantText("to/sub/b", 0, "from/sub/b")
	f.wantText("from-not", 0, "from-not")
	f.wantText("empty/c", 0, "lone/c")
}

func remove(f Folder) {
	ctx := f.T.Context()
	f.touch("a/b/c", "a/d", "a-not", "lone/e")
	f.must(f.Dir.FS.MkdirAll(ctx, f.at("a/hollow")))
	f.must(f.Dir.FS.RemoveAll(ctx, f.at("a")))
	f.must(f.Dir.FS.RemoveAll(ctx, f.at("lone/e")))
	f.wantList("", "a-not", "lone/")
}

func cancel(f Folder) {
	for _, sizeBytes := range []int{0, 100, largeBytes} {
		ctx, giveUp := context.WithCancel(f.T.Context())
		w, err := f.Dir.FS.Create(ctx, f.at("a"))
		f.must(err)
		_, err = w.Write(Noise(sizeBytes))
		f.must(err)
		giveUp()
		if _, err := w.Write([]byte("more")); !errors.Is(err, context.Canceled) {
			f.T.Errorf("Write gave %v", err)
		}
		if err := w.Close(); !errors.Is(err, context.Canceled) {
			f.T.Errorf("Close gave %v", err)
		}
		f.wantList("")
	}
}

// crowd writes at once more files than a server lists in one answer.
func crowd(f Folder) {
	var writers errgroup.Group
	writers.SetLimit(8)
	var want []string
	for i := range 1010 {
		name := fmt.Sprintf("many/%04d", i)
		want = append(want, name)
		writers.Go(func() error { return f.write(name, nil) })
	}
	f.must(writers.Wait())
	f.wantList("many", want...)
	f.must(f.Dir.FS.RemoveAll(f.T.Context(), f.at("many")))
	f.wantList("")
}

func glob(f Folder) {
	f.touch("a1", "a2", "b1", "c*", "d/x", "d/y", "e/x", "f [old]/x", "g{h}")
	for pattern, want := range map[string]string{
		"a1":          "a1",
		"d":           "d/",
		"a*":          "a1,a2",
		"?1":          "a1,b1",
		"[a-b]1":      "a1,b1",
		"[^a]1":       "b1",
		"[!a]1":       "b1",
		`c\*`:         "c*",
		`g\{h\}`:      "g{h}",
		"*/x":         "d/x,e/x,f [old]/x",
		"f [old]/*":   "f [old]/x",
		"{b1,d/y,zz}": "b1,d/y",
		"{a{1,2},a*}": "a1,a2",
		"[{,a]2":      "a2",
	} {
		found, err := storage.Glob(f.T.Context(), f.Dir.Join(pattern))
		if got := strings.Join(f.relative(found), ","); got != want || err != nil {
			f.T.Errorf("%s matches %q, %v; want %q", pattern, got, err, want)
		}
	}
	for _, pattern := range []string{"zz", "z*", "zz/*", "a1/*", "a1/x"} {
		_, err := storage.Glob(f.T.Context(), f.Dir.Join(pattern))
		f.fails(err, fs.ErrNotExist, pattern)
	}
	for _, pattern := range []string{"[a", "{a", strings.Repeat("{a,b}", 40)} {
		_, err := storage.Glob(f.T.Context(), f.Dir.Join(pattern))
		if f.fails(err, nil, pattern); errors.Is(err, fs.ErrNotExist) {
			f.T.Errorf("%s: %v", pattern, err)
		}
	}
}
