package input

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"

	"golang.org/x/text/encoding/unicode"

	"github.com/bobbin-cluster/bobbin/internal/storage"
)

const minWindowBytes = 8 << 20 // what zstd's format asks every reader to allow

var utf8Mark = []byte("\uFEFF")

// Format says what a record is.
type Format struct {
	Settings
	RecordBytes int // the size of every record, or 0 for lines
	MaxBytes    int // of a line
}

// Reader reads the records of one Part.
type Reader struct {
	format  Format
	at      storage.Path
	file    counting
	closers []io.Closer
	scanner *Scanner
	start   int64 // of the last record
	end     int64 // records that start here or later are another part's
	partEnd int64
	err     error
}

// Open starts on a part of a file.
func Open(ctx context.Context, mounts *storage.Mounts, part Part, f Format) (*Reader, error) {
	at, err := mounts.Resolve(ctx, part.Location)
	if err != nil {
		return nil, err
	}
	end := part.Offset + part.SizeBytes
	r := &Reader{format: f, at: at, end: end, partEnd: end, scanner: NewScanner(&bytes.Buffer{}, 0)}
	switch {
	case part.SizeBytes == 0:
	case part.Offset == 0:
		err = r.openAtStart(ctx)
	default:
		err = r.openWithin(ctx, part.Offset)
	}
	if err != nil {
		r.Close()
		return nil, r.named(err)
	}
	return r, nil
}

func (r *Reader) openAtStart(ctx context.Context) error {
	if err := r.openFile(ctx, 0); err != nil {
		return err
	}
	if decompress := codecOf(r.at.Path); decompress != nil {
		plain, err := decompress(&r.file, max(2*r.format.MaxBytes, minWindowBytes))
		if err != nil {
			return err
		}
		r.closers = append(r.closers, plain)
		r.scan(plain, 0)
		r.end = math.MaxInt64
	}
	if r.format.RecordBytes > 0 {
		return nil
	}
	switch s, head := r.scanner, r.scanner.peek(len(utf8Mark)); {
	case bytes.Equal(head, utf8Mark):
		s.fixed(len(utf8Mark))
		r.end = max(r.end, s.offset()+1) // the first line starts with its mark
	case isUTF16(head) && s.Err() == nil:
		decoder := unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder()
		r.scan(decoder.Reader(io.MultiReader(bytes.NewReader(s.buf), s.in)), 0)
		r.end = math.MaxInt64
	}
	return nil
}

// isUTF16 reports whether a file starts with that encoding's byte order mark. Its
// first part then reads all of it.
func isUTF16(head []byte) bool {
	return bytes.HasPrefix(head, []byte{0xff, 0xfe}) || bytes.HasPrefix(head, []byte{0xfe, 0xff})
}

func (r *Reader) openWithin(ctx context.Context, offset int64) error {
	if size := int64(r.format.RecordBytes); size > 0 {
		if offset = (offset + size - 1) / size * size; offset >= r.end {
			r.scanner.base = offset
			return nil
		}
		return r.openFile(ctx, offset)
	}
	if whole, err := r.startsAsUTF16(ctx); err != nil || whole {
		r.scanner.base = r.end
		return err
	}
	// A record starts at offset only if the end of another comes just before it.
	if err := r.openFile(ctx, max(offset-int64(max(len(r.format.Delimiter), 1)), 0)); err != nil {
		return err
	}
	r.scanner.skip(r.end)
	return nil
}

func (r *Reader) startsAsUTF16(ctx context.Context) (bool, error) {
	file, err := r.at.FS.Open(ctx, r.at.Path, 0)
	if err != nil {
		return false, err
	}
	defer file.Close()
	head := make([]byte, 2)
	_, err = io.ReadFull(file, head)
	return isUTF16(head), err
}

func (r *Reader) openFile(ctx context.Context, offset int64) error {
	file, err := r.at.FS.Open(ctx, r.at.Path, offset)
	if err != nil {
		return err
	}
	r.closers = append(r.closers, file)
	r.file = counting{in: file, first: offset}
	r.scan(&r.file, offset)
	return nil
}

func (r *Reader) scan(in io.Reader, offset int64) {
	r.scanner = NewScanner(in, r.format.MaxBytes)
	r.scanner.delimiter, r.scanner.base = r.format.Delimiter, offset
}

// Next returns a record, which is valid until the next call.
func (r *Reader) Next() ([]byte, bool) {
	s := r.scanner
	for r.start = s.offset(); r.start < r.end; r.start = s.offset() {
		if size := r.format.RecordBytes; size > 0 {
			record := s.fixed(size)
			if len(record) == size {
				return record, true
			}
			if r.finish(); r.err == nil && len(record) > 0 {
				r.err = fmt.Errorf("it ends %d bytes into a record, but each must have %d", len(record), size)
			}
			break
		}
		line, ok := s.Next()
		switch {
		case ok && s.offset()-r.start < r.format.SkipBytes:
			return line, true
		case ok:
		case s.tooLong != nil && r.format.SkipBytes <= int64(s.maxBytes):
			s.skip(r.end)
		default:
			r.finish()
			return nil, false
		}
	}
	return nil, false
}

// finish notes why the stream gave out before the part did.
func (r *Reader) finish() {
	r.end, r.err = 0, r.scanner.Err()
	if r.err == nil && r.file.first+r.file.read < r.partEnd {
		r.err = fmt.Errorf("it is shorter than the %d bytes that it had when the job started", r.partEnd)
	}
}

// Offset returns where the last record starts, in the file once decompressed.
func (r *Reader) Offset() int64 { return r.start }

// BytesRead returns how much of the stored file the records so far took up.
func (r *Reader) BytesRead() int64 {
	if r.scanner.in == &r.file {
		return r.scanner.offset() - r.file.first
	}
	return r.file.read
}

// Err says why Next returned false, unless the part had ended. It names the file.
func (r *Reader) Err() error {
	if r.err == nil {
		return nil
	}
	return r.named(r.err)
}

func (r *Reader) named(err error) error {
	if Compressed(r.at.Path) && r.scanner.tooLong == nil && r.file.in != nil && !r.file.failed {
		return fmt.Errorf("input %s is damaged, or not compressed as its name says: %w", r.at, err)
	}
	return fmt.Errorf("input %s: %w", r.at, err)
}

// Close closes the file.
func (r *Reader) Close() {
	for _, c := range r.closers {
		c.Close()
	}
}

type counting struct {
	in          io.Reader
	first, read int64
	failed      bool
}

func (c *counting) Read(p []byte) (int, error) {
	n, err := c.in.Read(p)
	c.read += int64(n)
	c.failed = err != nil && err != io.EOF
	return n, err
}
