package sorter

import (
	"io"
	"os"
)

// cursor is a place in a run.
type cursor struct {
	record Record
	unread []byte

	// These are for a run on disk.
	buf     []byte
	scanner scanner
	opened  *os.File
}

// bufferBytes returns the memory that reading a run takes.
func (r Run) bufferBytes() int {
	if r.data != nil {
		return 0
	}
	return max(r.largestBytes, int(min(r.sizeBytes, chunkBytes/2)))
}

func (c *cursor) open(run Run, buf []byte) (err error) {
	if run.data != nil {
		c.unread = run.data
		return nil
	}
	file := run.file
	if file == nil {
		if c.opened, err = os.Open(run.path); err != nil {
			return err
		}
		file = c.opened
	}
	c.buf = buf
	c.scanner, err = scan(io.NewSectionReader(file, run.offset, run.sizeBytes), run.sizeBytes)
	return err
}

// advance moves to the next record. It is not called again once there is none.
func (c *cursor) advance() (ok bool, err error) {
	for {
		if c.record, ok = parse(c.unread); ok {
			c.unread = c.unread[len(c.record.raw):]
			return true, nil
		}
		if c.scanner.left == 0 || len(c.unread) == len(c.buf) {
			return false, c.finish()
		}
		kept := copy(c.buf, c.unread)
		more, err := c.scanner.read(c.buf[kept:])
		if err != nil {
			return false, err
		}
		c.unread = c.buf[:kept+len(more)]
	}
}

func (c *cursor) finish() (err error) {
	if len(c.unread) > 0 {
		return errDamaged
	}
	if c.buf != nil {
		_, err = c.scanner.finish()
	}
	return err
}
