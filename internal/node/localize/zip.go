package localize

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"math"
	"regexp"
	"runtime"
	"sync/atomic"

	"github.com/klauspost/compress/zip"
	"golang.org/x/sync/errgroup"
)

const (
	maxLinkBytes = 4096
	// maxIndexBytes bounds the list of a zip's entries, which is held in memory.
	maxIndexBytes = 64 << 20
	maxUnzippers  = 8
)

func (f folder) unjarAndKeep(jar io.ReaderAt, c content) error {
	wanted, err := regexp.Compile("^(?:" + cmp.Or(c.pattern, ".*") + ")$")
	if err != nil {
		return fmt.Errorf("its pattern is not understood: %w", err)
	}
	if err := f.unzip(jar, c.sizeBytes, wanted); err != nil {
		return err
	}
	return f.write(c.name, io.NewSectionReader(jar, 0, c.sizeBytes), c.sizeBytes, c.modified)
}

// rationed refuses to read more than it has left.
type rationed struct {
	io.ReaderAt
	leftBytes atomic.Int64
}

func (r *rationed) ReadAt(p []byte, offset int64) (int, error) {
	if r.leftBytes.Add(-int64(len(p))) < 0 {
		return 0, fmt.Errorf("the list of its entries takes more than %d MiB: split it, or make it a tar", maxIndexBytes>>20)
	}
	return r.ReaderAt.ReadAt(p, offset)
}

// unzip makes the entries one after another, since a later one may depend on an
// earlier one or replace it, and fills the files side by side.
func (f folder) unzip(file io.ReaderAt, sizeBytes int64, wanted *regexp.Regexp) error {
	source := &rationed{ReaderAt: file}
	source.leftBytes.Store(maxIndexBytes)
	r, err := zip.NewReader(source, sizeBytes)
	if err != nil {
		return err
	}
	source.leftBytes.Store(math.MaxInt64)

	var fillers *errgroup.Group
	fillers, f.ctx = errgroup.WithContext(f.ctx)
	fillers.SetLimit(min(runtime.GOMAXPROCS(0), maxUnzippers))
	for _, entry := range r.File {
		if wanted != nil && !wanted.MatchString(entry.Name) {
			continue
		}
		if err := f.addZipped(entry, fillers); err != nil {
			return cmp.Or(fillers.Wait(), inEntry(entry.Name, err))
		}
	}
	return fillers.Wait()
}

func (f folder) addZipped(entry *zip.File, fillers *errgroup.Group) error {
	m := member{name: entry.Name, mode: entry.Mode(), sizeBytes: int64(entry.UncompressedSize64), modified: entry.Modified}
	if m.mode&fs.ModeSymlink != 0 {
		in, err := entry.Open()
		if err != nil {
			return err
		}
		defer in.Close()
		target, err := io.ReadAll(io.LimitReader(in, maxLinkBytes))
		if err != nil {
			return err
		}
		m.link = string(target)
	}
	return f.add(m, func(b blank) error {
		fillers.Go(func() error { return inEntry(entry.Name, b.close(inflate(f.ctx, b, entry))) })
		return nil
	})
}

func inflate(ctx context.Context, b blank, entry *zip.File) error {
	in, err := entry.Open()
	if err != nil {
		return err
	}
	defer in.Close()
	return b.fill(ctx, in)
}
