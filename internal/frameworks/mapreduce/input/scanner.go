package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

const (
	firstBufferBytes = 4 << 10
	readBufferBytes  = 256 << 10
)

// Scanner cuts a stream into records. A line ends with LF, CRLF or CR, as in
// Hadoop, or with the stream.
type Scanner struct {
	in        io.Reader
	delimiter []byte // in place of a line end
	maxBytes  int

	buf      []byte
	pos      int   // buf[pos:] is unread
	base     int64 // where buf starts in the stream
	searched int   // no record ends in buf[pos:searched]
	// lf and cr are each where the next such byte is, or len(buf). They are stale
	// once pos has passed them, so a file without CRs is searched for one once a buffer.
	lf, cr  int
	err     error // of the stream
	tooLong *TooLongError
}

// TooLongError is a record past a Scanner's limit.
type TooLongError struct {
	Offset   int64
	MaxBytes int
}

func (e *TooLongError) Error() string {
	return fmt.Sprintf("the line at byte %d is longer than %d bytes, a sixteenth of the task's memory; raise mapreduce.map.memory.mb and mapreduce.reduce.memory.mb", e.Offset, e.MaxBytes)
}

// NewScanner returns a Scanner of lines of at most maxBytes.
func NewScanner(in io.Reader, maxBytes int) *Scanner {
	return &Scanner{in: in, maxBytes: maxBytes, lf: -1, cr: -1}
}

// Next returns a line without its end, valid until the next call.
func (s *Scanner) Next() ([]byte, bool) {
	for {
		end, next := s.find()
		if end-s.pos > s.maxBytes {
			s.tooLong = &TooLongError{s.offset(), s.maxBytes}
			return nil, false
		}
		if next < 0 {
			if s.fill() {
				continue
			}
			if s.Err() != nil || s.pos == len(s.buf) {
				return nil, false
			}
			if end, next = s.find(); next < 0 {
				end, next = len(s.buf), len(s.buf)
			}
		}
		line := s.buf[s.pos:end:end]
		s.pos = next
		return line, true
	}
}

// Err says why Next returned false, unless the stream had ended.
func (s *Scanner) Err() error {
	if s.tooLong != nil {
		return s.tooLong
	}
	if errors.Is(s.err, io.EOF) {
		return nil
	}
	return s.err
}

func (s *Scanner) offset() int64 { return s.base + int64(s.pos) }

// find returns where the record ends and where the next starts. If that takes
// more of the stream, next is -1, and the record is known to reach end.
func (s *Scanner) find() (end, next int) {
	from := max(s.pos, s.searched)
	if len(s.delimiter) > 0 {
		if i := bytes.Index(s.buf[from:], s.delimiter); i >= 0 {
			return from + i, from + i + len(s.delimiter)
		}
		s.searched = max(from, len(s.buf)-len(s.delimiter)+1)
		return s.searched, -1
	}
	if s.lf < from {
		s.lf = s.index(from, '\n')
	}
	if s.cr < from {
		s.cr = s.index(from, '\r')
	}
	switch {
	case s.lf < s.cr:
		return s.lf, s.lf + 1
	case s.cr+1 < len(s.buf) && s.lf == s.cr+1:
		return s.cr, s.cr + 2
	case s.cr+1 < len(s.buf), s.cr < len(s.buf) && s.err != nil:
		return s.cr, s.cr + 1
	}
	s.searched = s.cr
	return s.cr, -1
}

func (s *Scanner) index(from int, c byte) int {
	if i := bytes.IndexByte(s.buf[from:], c); i >= 0 {
		return from + i
	}
	return len(s.buf)
}

// skip passes the rest of a record without holding it. It gives up past an offset.
func (s *Scanner) skip(limit int64) {
	s.tooLong = nil
	for s.offset() < limit {
		end, next := s.find()
		if next >= 0 {
			s.pos = next
			return
		}
		s.pos = end
		if !s.fill() {
			s.pos = len(s.buf)
			return
		}
	}
}

// fixed returns the next n bytes, or as many as there are.
func (s *Scanner) fixed(n int) []byte {
	data := s.peek(n)
	s.pos += len(data)
	return data
}

func (s *Scanner) peek(n int) []byte {
	for len(s.buf)-s.pos < n {
		if !s.fill() {
			break
		}
	}
	end := min(s.pos+n, len(s.buf))
	return s.buf[s.pos:end:end]
}

// fill reads more, and reports whether there was any. The buffer starts small, for
// the sake of small files, and grows past readBufferBytes only for a long record.
func (s *Scanner) fill() bool {
	if s.err != nil {
		return false
	}
	if unread := s.buf[s.pos:]; len(s.buf) == cap(s.buf) {
		if cap(s.buf) < readBufferBytes || len(unread) > cap(s.buf)/2 && cap(s.buf) < s.maxBytes+readBufferBytes {
			s.buf = make([]byte, 0, min(max(4*cap(s.buf), firstBufferBytes), s.maxBytes+readBufferBytes+len(s.delimiter)))
		}
		s.buf = append(s.buf[:0], unread...)
		s.base, s.searched, s.pos = s.offset(), s.searched-s.pos, 0
	}
	s.lf, s.cr = -1, -1
	n := 0
	for n == 0 && s.err == nil {
		n, s.err = s.in.Read(s.buf[len(s.buf):cap(s.buf)])
	}
	s.buf = s.buf[:len(s.buf)+n]
	return n > 0
}
