// Package tfile reads and writes Hadoop's TFile, the container of its aggregated
// logs: unsorted records in blocks that may be compressed, then named sections,
// then a table of those.
package tfile

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
)

// Compression is the name that a file gives to the encoding of its blocks.
type Compression string

// Hadoop's third, lzo, needs a library that it does not ship.
const (
	None Compression = "none"
	Zlib Compression = "gz"
)

// Why a file cannot be read.
var (
	ErrDamaged = errors.New("it is damaged, or is no TFile")
	ErrNewer   = errors.New("its format is newer than this Bobbin reads")
)

const (
	magic = "\xd1\x11\xd3\x68\x91\xb5\xd7\xb6\x39\xdf\x41\x40\x92\xba\xe1\x50"
	// version is 1.0, of the blocks' layout and of the records' alike. Only its first half breaks readers.
	version      = "\x00\x01\x00\x00"
	trailerBytes = 8 + len(version) + len(magic)

	sectionPrefix  = "data:"
	blocksSection  = "BCFile.index"
	summarySection = "TFile.meta"
	keysSection    = "TFile.index"

	maxKeyBytes = 64 << 10
)

// region is where a block or a section lies.
type region struct{ offset, storedBytes, rawBytes int64 }

func (r region) append(b []byte) []byte {
	return appendInt(appendInt(appendInt(b, r.offset), r.storedBytes), r.rawBytes)
}

// shortForms are the encodings of a number whose first byte holds its top bits,
// from -span up to span, about a bias. The nth is followed by n+1 more bytes.
var shortForms = [...]struct{ bias, span int64 }{{-52, 20}, {-88, 16}, {-112, 8}}

// appendInt writes TFile's own kind of varint, which is not that of Hadoop's Writables.
func appendInt(b []byte, n int64) []byte {
	if -32 <= n && n < 128 {
		return append(b, byte(n))
	}
	whole := binary.BigEndian.AppendUint64(nil, uint64(n))
	for i, form := range shortForms {
		if top := n >> (8 * (i + 1)); -form.span <= top && top < form.span {
			return append(append(b, byte(top+form.bias)), whole[7-i:]...)
		}
	}
	size := bits.Len64(uint64(max(n, ^n)))/8 + 1
	return append(append(b, byte(size-129)), whole[8-size:]...)
}

func appendText(b []byte, text string) []byte { return append(appendInt(b, int64(len(text))), text...) }

// decoder keeps its first error, and gives zeros from then on.
type decoder struct {
	*bufio.Reader
	err error
}

func (d *decoder) fail(err error) {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = ErrDamaged
	}
	if d.err == nil {
		d.err = err
	}
}

func (d *decoder) signedByte() int64 {
	b, err := d.ReadByte()
	d.fail(err)
	return int64(int8(b))
}

func (d *decoder) int() int64 {
	n, more := d.signedByte(), int64(0)
	for i, form := range shortForms {
		if top := n - form.bias; -form.span <= top && top < form.span {
			n, more = top, int64(i+1)
			break
		}
	}
	if more == 0 && n < -32 {
		if more = n + 128; more > 7 {
			d.fail(ErrDamaged)
		}
		n = d.signedByte()
	}
	for range more {
		n = n<<8 | d.signedByte()&0xff
	}
	if d.err != nil {
		return 0
	}
	return n
}

// count reads a number from 0 to limit.
func (d *decoder) count(limit int64) int64 {
	n := d.int()
	if n < 0 || n > limit {
		d.fail(ErrDamaged)
		return 0
	}
	return n
}

func (d *decoder) text() string {
	text := make([]byte, d.count(maxKeyBytes))
	_, err := io.ReadFull(d, text)
	d.fail(err)
	return string(text)
}

func (d *decoder) region(fileBytes int64) region {
	return region{offset: d.count(fileBytes), storedBytes: d.count(fileBytes), rawBytes: d.int()}
}
