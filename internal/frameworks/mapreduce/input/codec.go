package input

import (
	"bufio"
	"compress/bzip2"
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
		return func(in io.Reader, _ int) (io.ReadCloser, error) { return gzip.NewReader(buffered(in)) }
	case ".deflate":
		return func(in io.Reader, _ int) (io.ReadCloser, error) { return zlib.NewReader(buffered(in)) }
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

func buffered(in io.Reader) io.Reader { return bufio.NewReaderSize(in, 32<<10) }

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
