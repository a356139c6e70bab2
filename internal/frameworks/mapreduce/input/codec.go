package input

import (
	"bufio"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/bobbin-cluster/bobbin/internal/storage"
)

// A codec decompresses a whole file, looking back no more than windowBytes.
type codec func(in io.Reader, windowBytes int) (io.ReadCloser, error)

// codecOf goes by a file's name, as Hadoop does. It returns nil for plain files.
func codecOf(name string) codec {
	switch strings.ToLower(path.Ext(name)) {
	case ".gz":
		return func(in io.Reader, _ int) (io.ReadCloser, error) { return openMembers(in, new(gzipMember).open) }
	case ".deflate":
		return func(in io.Reader, _ int) (io.ReadCloser, error) { return openMembers(in, openZlib) }
	case ".bz2":
		return func(in io.Reader, _ int) (io.ReadCloser, error) {
			return io.NopCloser(bzip2.NewReader(buffered(in))), nil
		}
	case ".zst":
		return func(in io.Reader, windowBytes int) (io.ReadCloser, error) {
			d, err := zstd.NewReader(buffered(in), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(uint64(windowBytes)))
			if err != nil {
				return nil, err
			}
			return d.IOReadCloser(), nil
		}
	}
	return nil
}

// members reads compressed streams that follow one another, as cat leaves them.
// The libraries stop after the first, or take one that is cut within its header for the end.
type members struct {
	in      *bufio.Reader
	open    func(*bufio.Reader) (io.Reader, error)
	current io.Reader // nil between two
}

func openMembers(in io.Reader, open func(*bufio.Reader) (io.Reader, error)) (io.ReadCloser, error) {
	return io.NopCloser(&members{in: buffered(in), open: open}), nil
}

func (m *members) Read(p []byte) (int, error) {
	if m.current == nil {
		if _, err := m.in.Peek(1); err != nil {
			return 0, err
		}
		next, err := m.open(m.in)
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			return 0, err
		}
		m.current = next
	}
	n, err := m.current.Read(p)
	if errors.Is(err, io.EOF) {
		m.current, err = nil, nil
	}
	return n, err
}

// gzipMember keeps its buffers, since a file may have a member for each record.
type gzipMember struct{ reader gzip.Reader }

func (g *gzipMember) open(in *bufio.Reader) (io.Reader, error) {
	err := g.reader.Reset(in)
	g.reader.Multistream(false)
	return &g.reader, err
}

func openZlib(in *bufio.Reader) (io.Reader, error) { return zlib.NewReader(in) }

func buffered(in io.Reader) *bufio.Reader { return bufio.NewReaderSize(in, 32<<10) }

// checkReadable refuses files that would otherwise be taken for text, and give nonsense.
func checkReadable(at storage.Path) error {
	switch ext := strings.ToLower(path.Ext(at.Path)); ext {
	case ".snappy", ".lz4", ".lzo", ".lzo_deflate", ".xz", ".zip":
		return fmt.Errorf("input %s: Bobbin cannot decompress %s files; it reads .gz, .bz2, .zst and .deflate", at, ext)
	}
	return nil
}

// Compressed reports whether a file can only be read from its start.
func Compressed(location string) bool { return codecOf(location) != nil }
