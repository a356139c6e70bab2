package sorter

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
)

// A run is sorted records, stored. Its first byte is the format's version. Its
// trailer is two big-endian 32-bit numbers: the size of its largest record, which
// tells a merge what memory it needs, and the CRC-32C of all that came before.
const (
	runVersion   = 1
	trailerBytes = 8
	emptyBytes   = 1 + trailerBytes

	chunkBytes = 256 << 10 // of a read or a write: it stays in the cache
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	errDamaged = errors.New("sorted records are damaged: their checksum is wrong")
)

// Run says where a run is: in memory, in an open file, or in a named one.
type Run struct {
	data []byte
	file io.ReaderAt
	path string

	offset, sizeBytes int64
	largestBytes      int
}

// Writer writes runs, one after another.
type Writer struct {
	out     io.Writer
	buf     []byte
	summed  int   // bytes of buf that are in crc, or in an earlier run
	flushed int64 // bytes that have left buf
	records int64 // in all the runs

	run Run
	crc uint32
}

func (w *Writer) begin() {
	w.run, w.crc = Run{offset: w.flushed + int64(len(w.buf))}, 0
	w.buf = append(w.buf, runVersion)
}

// Add writes a record. Its key must not be less than the last.
func (w *Writer) Add(key, value []byte) error {
	before := len(w.buf)
	w.buf = appendRecord(w.buf, key, value)
	return w.added(len(w.buf) - before)
}

func (w *Writer) addAll(src Source) error {
	for r, ok := src.Next(); ok; r, ok = src.Next() {
		w.buf = append(w.buf, r.raw...)
		if err := w.added(len(r.raw)); err != nil {
			return err
		}
	}
	return src.Err()
}

func (w *Writer) added(sizeBytes int) error {
	w.records++
	w.run.largestBytes = max(w.run.largestBytes, sizeBytes)
	if len(w.buf) < chunkBytes {
		return nil
	}
	return w.flush()
}

func (w *Writer) end() Run {
	w.buf = binary.BigEndian.AppendUint32(w.buf, uint32(w.run.largestBytes))
	w.buf = binary.BigEndian.AppendUint32(w.buf, crc32.Update(w.crc, castagnoli, w.buf[w.summed:]))
	w.summed = len(w.buf)
	w.run.sizeBytes = w.flushed + int64(len(w.buf)) - w.run.offset
	return w.run
}

func (w *Writer) flush() error {
	w.crc = crc32.Update(w.crc, castagnoli, w.buf[w.summed:])
	_, err := w.out.Write(w.buf)
	w.flushed += int64(len(w.buf))
	w.buf, w.summed = w.buf[:0], 0
	return err
}

// scanner reads a run's bytes between its version and its trailer, and checks the rest.
type scanner struct {
	in   io.Reader
	left int64
	crc  uint32
}

func scan(in io.Reader, sizeBytes int64) (scanner, error) {
	if sizeBytes < emptyBytes {
		return scanner{}, errDamaged
	}
	s := scanner{in: in, left: sizeBytes - trailerBytes}
	version, err := s.read(make([]byte, 1))
	if err == nil && version[0] != runVersion {
		err = fmt.Errorf("sorted records are damaged, or from another version of Bobbin: their format is %d, not %d", version[0], runVersion)
	}
	return s, err
}

// read fills buf, or as much of it as there is left for.
func (s *scanner) read(buf []byte) ([]byte, error) {
	buf = buf[:min(int64(len(buf)), s.left)]
	if err := readFull(s.in, buf); err != nil {
		return nil, err
	}
	s.left -= int64(len(buf))
	s.crc = crc32.Update(s.crc, castagnoli, buf)
	return buf, nil
}

func (s *scanner) finish() (trailer []byte, err error) {
	trailer = make([]byte, trailerBytes)
	if err := readFull(s.in, trailer); err != nil {
		return nil, err
	}
	if crc32.Update(s.crc, castagnoli, trailer[:4]) != binary.BigEndian.Uint32(trailer[4:]) {
		return nil, errDamaged
	}
	return trailer, nil
}

func readFull(in io.Reader, buf []byte) error {
	_, err := io.ReadFull(in, buf)
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
