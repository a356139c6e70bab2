package localize

import (
	"archive/tar"
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
)

// untar goes by the content to see whether it is compressed, since names often
// lie. It reads in to its end, where a source may have a checksum of its own.
func (f folder) untar(in io.Reader) error {
	buffered := bufio.NewReaderSize(in, 64<<10)
	var stream io.Reader = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return err
		}
		stream = unzipped
	}
	if err := f.addTarred(tar.NewReader(stream)); err != nil {
		return err
	}
	// gzip checks its sum past the tar's padding. Other bytes after that are ignored, as gzip itself ignores them.
	if _, err := io.CopyN(io.Discard, stream, chunkBytes); errors.Is(err, gzip.ErrChecksum) {
		return err
	}
	if _, err := io.CopyN(io.Discard, in, chunkBytes); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func (f folder) addTarred(r *tar.Reader) error {
	for {
		h, err := r.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err = cmp.Or(err, f.ctx.Err()); err != nil {
			return err
		}
		if h.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		m := member{name: h.Name, mode: h.FileInfo().Mode(), sizeBytes: h.Size, modified: h.ModTime, link: h.Linkname, hard: h.Typeflag == tar.TypeLink}
		if err := f.add(m, func(b blank) error { return b.close(b.fill(f.ctx, r)) }); err != nil {
			return inEntry(h.Name, err)
		}
	}
}

func inEntry(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("entry %.200q: %w", name, err)
}
