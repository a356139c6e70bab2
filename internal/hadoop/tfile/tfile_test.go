package tfile

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func TestNumbers(t *testing.T) {
	for n, want := range map[int64]string{
		0: "00", 127: "7f", -32: "e0", 128: "cc80", -33: "cbdf", 5119: "dfff", 5120: "a81400", -1 << 20: "980000",
		1 << 20: "90100000", 1 << 27: "8308000000", 1 << 31: "840080000000", math.MinInt64: "878000000000000000",
	} {
		if got := hex.EncodeToString(appendInt(nil, n)); got != want {
			t.Errorf("%d is written %s, want %s", n, got, want)
		}
	}
	for shift := range 63 {
		for _, n := range []int64{1 << shift, 1<<shift - 1, -1 << shift, -1<<shift - 1} {
			if d := decode(appendInt(nil, n), nil); d.int() != n || d.err != nil || d.Buffered() > 0 {
				t.Errorf("%d does not come back", n)
			}
		}
	}
}

func written(t *testing.T, compression Compression, values [][]byte) []byte {
	var file bytes.Buffer
	w := NewWriter(&file, compression)
	for i, value := range values {
		if err := w.Append([]byte(strconv.Itoa(i)), func(to io.Writer) error { _, err := to.Write(value); return err }); err != nil {
			t.Fatal(err)
		}
	}
	if w.Section("mine", []byte("note")); w.Close() != nil {
		t.Fatal("the file could not be closed")
	}
	return file.Bytes()
}

func read(file []byte) (values [][]byte, err error) {
	r, err := Open(func(offset int64) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(file[offset:])), nil }, int64(len(file)))
	if err != nil {
		return nil, err
	}
	err = r.Scan(func(_ []byte, value io.Reader) error {
		data, err := io.ReadAll(value)
		values = append(values, data)
		return err
	})
	note, noteErr := r.Section("mine")
	return append(values, note), errors.Join(err, noteErr)
}

func TestRecordsComeBack(t *testing.T) {
	large := make([]byte, 3*chunkBytes+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(large)
	for _, compression := range []Compression{None, Zlib} {
		for _, values := range [][][]byte{nil, {{}}, {large}, {large[:5], large, {}, large[:blockBytes], large[:200]}} {
			got, err := read(written(t, compression, values))
			if err != nil || !slices.EqualFunc(got, append(values, []byte("note")), bytes.Equal) {
				t.Errorf("%s: %d of %d values, %v", compression, len(got)-1, len(values), err)
			}
		}
	}
}

func TestDamageIsRefused(t *testing.T) {
	values := [][]byte{[]byte("first"), []byte("second")}
	file := written(t, Zlib, values)
	for i := range file {
		if _, err := read(file[:i]); !errors.Is(err, ErrDamaged) {
			t.Errorf("cut at %d: %v", i, err)
		}
		for bit := range 8 {
			file[i] ^= 1 << bit
			if got, err := read(file); err == nil && len(got) > 1 && !slices.EqualFunc(got[:len(got)-1], values, bytes.Equal) {
				t.Errorf("bit %d of byte %d gives %q", bit, i, got)
			}
			file[i] ^= 1 << bit
		}
	}
	file[len(file)-len(magic)-3]++
	if _, err := read(file); !errors.Is(err, ErrNewer) {
		t.Errorf("version 2: %v", err)
	}
}
