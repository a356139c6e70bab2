package tfile

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/flate"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
)

// Bounds on what a file may make its reader hold.
const (
	maxSections     = 64
	maxSectionBytes = 64 << 20
)

// Source reads a file from an offset to its end.
type Source func(offset int64) (io.ReadCloser, error)

// Reader reads a complete file.
type Reader struct {
	source      Source
	sections    map[string]section
	compression Compression
	blocks      []region
}

type section struct {
	region
	compression Compression
}

// Open reads the tables of a file.
func Open(source Source, sizeBytes int64) (*Reader, error) {
	r := &Reader{source: source, sections: map[string]section{}}
	end := sizeBytes - int64(trailerBytes)
	trailer, err := r.load(section{region{offset: end, storedBytes: int64(trailerBytes)}, None})
	switch {
	case err != nil:
		return nil, err
	case !bytes.HasSuffix(trailer, []byte(magic)):
		return nil, ErrDamaged
	case string(trailer[8:10]) != version[:2]:
		return nil, ErrNewer
	}
	start := int64(binary.BigEndian.Uint64(trailer))
	d := decode(r.load(section{region{offset: start, storedBytes: end - start}, None}))
	for range d.count(maxSections) {
		name, compression := d.text(), Compression(d.text())
		r.sections[name] = section{d.region(sizeBytes), compression}
	}
	if d.err != nil {
		return nil, d.err
	}
	d = decode(r.Section(blocksSection))
	r.compression = Compression(d.text())
	for n := d.count(sizeBytes); n > 0 && d.err == nil; n-- {
		r.blocks = append(r.blocks, d.region(sizeBytes))
	}
	return r, d.err
}

func decode(data []byte, err error) *decoder {
	return &decoder{Reader: bufio.NewReader(bytes.NewReader(data)), err: err}
}

// Section returns a named section, or nil if the file has none such.
func (r *Reader) Section(name string) ([]byte, error) {
	s, ok := r.sections[sectionPrefix+name]
	if !ok {
		return nil, nil
	}
	return r.load(s)
}

func (r *Reader) load(s section) ([]byte, error) {
	if s.offset < int64(len(magic)) || s.storedBytes < 0 || s.storedBytes > maxSectionBytes {
		return nil, ErrDamaged
	}
	file, err := r.source(s.offset)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	stored := &io.LimitedReader{R: file, N: s.storedBytes}
	raw, err := s.compression.inflate(stored)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(raw, maxSectionBytes))
	if err == nil && stored.N > 0 {
		err = ErrDamaged
	}
	return data, err
}

func (c Compression) inflate(stored io.Reader) (io.Reader, error) {
	switch c {
	case None:
		return stored, nil
	case Zlib:
		raw, err := zlib.NewReader(stored)
		return inflater{raw}, damage(err)
	}
	return nil, fmt.Errorf("it is compressed with %q, and Bobbin reads only %s and %s", c, None, Zlib)
}

type inflater struct{ io.Reader }

func (i inflater) Read(p []byte) (int, error) {
	n, err := i.Reader.Read(p)
	return n, damage(err)
}

// damage tells the faults of a compressed stream from those of its source.
func damage(err error) error {
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	if corrupt || errors.Is(err, zlib.ErrHeader) || errors.Is(err, zlib.ErrChecksum) || errors.Is(err, io.ErrUnexpectedEOF) {
		return ErrDamaged
	}
	return err
}

// Scan shows each record to visit, which may read as much of the value as it
// likes, until that returns an error.
func (r *Reader) Scan(visit func(key []byte, value io.Reader) error) error {
	offset := int64(len(magic))
	file, err := r.source(offset)
	if err != nil {
		return err
	}
	defer file.Close()
	for _, block := range r.blocks {
		if block.offset != offset {
			return ErrDamaged
		}
		stored := &io.LimitedReader{R: file, N: block.storedBytes}
		raw, err := r.compression.inflate(stored)
		if err != nil {
			return err
		}
		if err := scanBlock(&decoder{Reader: bufio.NewReaderSize(raw, 32<<10)}, visit); err != nil {
			return err
		}
		offset += block.storedBytes - stored.N
	}
	return nil
}

func scanBlock(d *decoder, visit func(key []byte, value io.Reader) error) error {
	for {
		if _, err := d.Peek(1); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		key, value := d.text(), &chunks{from: d}
		if d.err != nil {
			return d.err
		}
		if err := visit([]byte(key), value); err != nil {
			return err
		}
		if _, err := io.Copy(io.Discard, value); err != nil {
			return err
		}
	}
}

// chunks reads a value.
type chunks struct {
	from      *decoder
	leftBytes int64 // of this chunk
	last      bool
}

func (c *chunks) Read(p []byte) (int, error) {
	if c.leftBytes == 0 && !c.last {
		size := c.from.int()
		if c.leftBytes, c.last = max(size, -size), size >= 0; size == math.MinInt64 {
			c.from.fail(ErrDamaged)
		}
	}
	if c.leftBytes == 0 || c.from.err != nil {
		return 0, cmp.Or(c.from.err, io.EOF)
	}
	n, err := c.from.Read(p[:min(int64(len(p)), c.leftBytes)])
	if c.leftBytes -= int64(n); n == 0 {
		c.from.fail(err)
	}
	return n, c.from.err
}
