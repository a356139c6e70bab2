package input

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/storage"
)

var mounts = storage.NewMounts(conf.New(), "tester")

func put(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func textIn(paths string, splitBytes int) Format {
	c := conf.New()
	c.Set(PathsKey, paths)
	c.Set(maxSplitKey, fmt.Sprint(splitBytes))
	return Format{Settings: LoadSettings(c.Reader()), MaxBytes: 1 << 20}
}

func readAll(t *testing.T, f Format) ([]string, error) {
	layout, err := Plan(t.Context(), mounts, f.Settings)
	if err != nil {
		return nil, err
	}
	return readLayout(t, layout, f)
}

func readLayout(t *testing.T, layout Layout, f Format) (records []string, err error) {
	for _, split := range layout.Splits {
		for _, part := range split.Parts {
			r, err := Open(t.Context(), mounts, part, f)
			if err != nil {
				return nil, err
			}
			for record, ok := r.Next(); ok; record, ok = r.Next() {
				records = append(records, string(record))
			}
			if r.Close(); r.Err() != nil {
				return nil, r.Err()
			}
		}
	}
	return records, nil
}

func wantRecords(t *testing.T, f Format, want ...string) {
	t.Helper()
	if got, err := readAll(t, f); err != nil || !slices.Equal(got, want) {
		t.Fatalf("%v in splits of %d: got %.60q, %v; want %.60q", f.Paths, f.MaxSplitBytes, got, err, want)
	}
}

func wantError(t *testing.T, f Format, want ...string) {
	t.Helper()
	_, err := readAll(t, f)
	for _, piece := range want {
		if err == nil || !strings.Contains(err.Error(), piece) {
			t.Errorf("%v: got %v, want %q", f.Paths, err, piece)
		}
	}
}

var lineEnd = regexp.MustCompile("\r\n|\r|\n")

func modelRecords(text, delimiter string) []string {
	text = strings.TrimPrefix(text, "\uFEFF")
	records := lineEnd.Split(text, -1)
	if delimiter != "" {
		records = strings.Split(text, delimiter)
	}
	if last := len(records) - 1; records[last] == "" {
		return records[:last]
	}
	return records
}

func TestSplitSizeChangesNothing(t *testing.T) {
	dir := t.TempDir()
	pieces := []string{"\n", "\r", "\r\n", "a", "b", "ab", "\x00", "\xe9", "\uFEFF"}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var text string
		for range random.IntN(16) {
			text += pieces[random.IntN(len(pieces))]
		}
		delimiter := []string{"", "", "", "ab", "\n\n", "\r\n", "aba"}[random.IntN(7)]
		path := put(t, dir, fmt.Sprint("seed", seed), text)
		for _, splitBytes := range []int{1, 2, 3, 5, 8, 100} {
			f := textIn(path, splitBytes)
			f.Delimiter = []byte(delimiter)
			wantRecords(t, f, modelRecords(text, delimiter)...)
		}
	}
}

func TestScannerAcrossBuffers(t *testing.T) {
	for seed := range uint64(24) {
		random := rand.New(rand.NewPCG(seed, 0))
		var text strings.Builder
		for range 200 {
			text.WriteString(strings.Repeat("x", random.IntN(1<<random.IntN(8+int(seed)/4))) + []string{"\n", "\r", "\r\n"}[random.IntN(3)])
		}
		var in io.Reader = strings.NewReader(text.String())
		in = []io.Reader{in, iotest.OneByteReader(in), iotest.DataErrReader(in)}[seed%3]
		s := NewScanner(in, 1<<13)
		s.delimiter = []byte([]string{"", "x\r"}[seed%2])
		s.maxBytes <<= 4 * len(s.delimiter)
		var got []string
		for line, ok := s.Next(); ok; line, ok = s.Next() {
			got = append(got, string(line))
		}
		if !slices.Equal(got, modelRecords(text.String(), string(s.delimiter))) || s.Err() != nil {
			t.Fatalf("seed %d: wrong records; error %v", seed, s.Err())
		}
	}
}

func TestLongLines(t *testing.T) {
	longest := strings.Repeat("x", 1<<20)
	dir := t.TempDir()
	for _, splitBytes := range []int{100_000, 1 << 30} {
		wantRecords(t, textIn(put(t, dir, "fits", "a\n"+longest+"\r\n"+longest), splitBytes), "a", longest, longest)

		f := textIn(put(t, dir, "over", "a\n"+longest+longest+"\r\nbb\nccc\n"), splitBytes)
		wantError(t, f, "over: the line at byte 2 is longer than 1048576 bytes", "mapreduce.map.memory.mb")
		f.SkipBytes = 4
		wantRecords(t, f, "a", "bb")
	}
}

func TestUTF16(t *testing.T) {
	dir := t.TempDir()
	for _, splitBytes := range []int{1, 3, 100} {
		wantRecords(t, textIn(put(t, dir, "little", "\xff\xfe\xe9\x00\r\x00\n\x00\n\x01"), splitBytes), "é", "Ċ")
		wantRecords(t, textIn(put(t, dir, "big", "\xfe\xff\x00\xe9\x00\n\x01\n"), splitBytes), "é", "Ċ")
	}
}

func TestCompressed(t *testing.T) {
	var gz bytes.Buffer
	w := gzip.NewWriter(&gz)
	w.Name, w.Comment = "a", "b"
	if _, err := io.WriteString(w, "one\ntwo\n"); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	var deflated bytes.Buffer
	z := zlib.NewWriter(&deflated)
	if _, err := io.WriteString(z, "one\ntwo\n"); err != nil || z.Close() != nil {
		t.Fatal(err)
	}
	encoder, _ := zstd.NewWriter(nil)
	bz, _ := hex.DecodeString("425a6839314159265359a7142b77000002c180001002018480200021800c0238f51b8bb9229c2848538a15bb80")
	dir := t.TempDir()
	for name, data := range map[string]string{"a.gz": gz.String(), "a.zst": string(encoder.EncodeAll([]byte("one\ntwo\n"), nil)), "a.bz2": string(bz), "a.deflate": deflated.String()} {
		wantRecords(t, textIn(put(t, dir, name, data+data), 1), "one", "two", "one", "two")
		wantRecords(t, textIn(put(t, dir, name, ""), 1))
		wantShrinkingNoticed(t, put(t, dir, name, data+data), len(data))
		for cut := 1; cut < len(data); cut++ {
			wantError(t, textIn(put(t, dir, name, data[:cut]), 100), filepath.Join(dir, name)+" is damaged")
			wantError(t, textIn(put(t, dir, name, data+data[:cut]), 100), filepath.Join(dir, name)+" is damaged")
		}
		middle := len(data) * 2 / 3
		wantError(t, textIn(put(t, dir, name, data[:middle]+string([]byte{^data[middle]})+data[middle+1:]), 100), name+" is damaged")
		wantError(t, textIn(put(t, dir, name, "plain text, in truth\n"), 100), name+" is damaged")
	}
	wantError(t, textIn(put(t, dir, "a.snappy", "x"), 100), "cannot decompress .snappy")
}

func TestFileThatShrank(t *testing.T) {
	wantShrinkingNoticed(t, put(t, t.TempDir(), "a", "one\ntwo\n"), 4)
	wantShrinkingNoticed(t, put(t, t.TempDir(), "utf16", "\xff\xfea\x00\n\x00b\x00"), 6)
}

func wantShrinkingNoticed(t *testing.T, path string, toBytes int) {
	t.Helper()
	f := textIn(path, 1000)
	layout, err := Plan(t.Context(), mounts, f.Settings)
	if err := errors.Join(err, os.Truncate(path, int64(toBytes))); err != nil {
		t.Fatal(err)
	}
	if _, err := readLayout(t, layout, f); err == nil || !strings.Contains(err.Error(), fmt.Sprintf("shorter than the %d bytes", layout.TotalBytes)) {
		t.Errorf("%s: got %v", path, err)
	}
}

// A shell's <(command) is a pipe, whose size is 0 whatever it holds.
func TestPipeIsNotTakenForAnEmptyFile(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	wantError(t, textIn(pipe, 100), pipe, "it is a pipe")
	wantRecords(t, textIn(os.DevNull, 100))
}

func TestPaths(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"a/2", "a/1", "a/_SUCCESS", "a/.crc", "a/_logs/x", "b/1", "b/sub/2", "odd/r[1]", "odd/x,y z"} {
		put(t, dir, name, name)
	}
	t.Chdir(dir)
	wantRecords(t, textIn("a", 100), "a/1", "a/2")
	wantRecords(t, textIn("a/*", 100), "a/1", "a/2")
	wantRecords(t, textIn("a/2,{a,b}/1", 100), "a/2", "a/1", "b/1")
	wantRecords(t, textIn(`odd/r[1],odd/x\,y z,a/_SUCCESS`, 100), "odd/r[1]", "odd/x,y z", "a/_SUCCESS")
	wantError(t, textIn("a,missing", 100), "does not exist", "missing")
	wantError(t, textIn("a/*.txt", 100), "matches 0 files")
	wantError(t, textIn("a/_*", 100), "matches 0 files")

	f := textIn("b", 100)
	wantError(t, f, "b/sub", recursiveKey)
	f.IgnoreFolders = true
	wantRecords(t, f, "b/1")
	f.Recursive = true
	wantRecords(t, f, "b/1", "b/sub/2")
}

func TestSmallFilesAreCombinedInOrder(t *testing.T) {
	dir := t.TempDir()
	var names []string
	for i := range 2000 {
		names = append(names, fmt.Sprintf("%04d", i))
		put(t, dir, names[i], names[i])
	}
	f := textIn(dir, 32<<20)
	layout, err := Plan(t.Context(), mounts, f.Settings)
	if err != nil || len(layout.Splits) != 4 || layout.Uncombined != 2000 || layout.TotalBytes != 8000 {
		t.Errorf("%d splits of %d, with %d bytes; error %v", len(layout.Splits), layout.Uncombined, layout.TotalBytes, err)
	}
	wantRecords(t, f, names...)
}

func TestHosts(t *testing.T) {
	at, err := mounts.Resolve(t.Context(), "/f")
	if err != nil {
		t.Fatal(err)
	}
	var d divider
	d.addLarge(file{Info: storage.Info{SizeBytes: 205}, at: at, blocks: []storage.Block{
		{Offset: 0, SizeBytes: 100, Hosts: []string{"b", "a"}, Racks: []string{"/2", "/1"}},
		{Offset: 100, SizeBytes: 100, Hosts: []string{"c"}},
		{Offset: 200, SizeBytes: 5, Hosts: []string{"d"}},
	}}, 100, true)
	if got, want := fmt.Sprint(d.splits), fmt.Sprintf("[{[{%s 0 100}] [a b] [/1 /2]} {[{%[1]s 100 105}] [c] []}]", at); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
