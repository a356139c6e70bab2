// Package sorter sorts and merges more records than fit in memory.
//
// Everything here is stable: records with equal keys come out in the order in
// which they went in. Nothing is allocated for a record.
package sorter

import (
	"encoding/binary"
	"math"
)

// Record is a key and its value. They are stored after their lengths, which are
// varints, in memory as on disk.
type Record struct {
	raw            []byte
	keyAt, valueAt uint32 // with int, a Record would be too large for the compiler to keep in registers
}

// Key returns the key.
func (r Record) Key() []byte { return r.raw[r.keyAt:r.valueAt:r.valueAt] }

// Value returns the value.
func (r Record) Value() []byte { return r.raw[r.valueAt:] }

// Source yields records in order. Each is valid until the next call of Next.
type Source interface {
	Next() (Record, bool)
	// Err says why Next returned false, unless the records had run out.
	Err() error
}

const maxHeaderBytes = 2 * binary.MaxVarintLen32

func appendRecord(dst, key, value []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(key)))
	dst = binary.AppendUvarint(dst, uint64(len(value)))
	return append(append(dst, key...), value...)
}

// parse returns the record that b starts with, unless b ends before it does.
func parse(b []byte) (Record, bool) {
	var keyAt, valueAt, end int
	if len(b) >= 2 && b[0]|b[1] < 0x80 {
		keyAt, valueAt = 2, 2+int(b[0])
		end = valueAt + int(b[1])
	} else {
		keyBytes, n := binary.Uvarint(b)
		if n <= 0 {
			return Record{}, false
		}
		valueBytes, m := binary.Uvarint(b[n:])
		if m <= 0 || keyBytes|valueBytes > math.MaxInt32 {
			return Record{}, false
		}
		keyAt, valueAt = n+m, n+m+int(keyBytes)
		end = valueAt + int(valueBytes)
	}
	if end > len(b) {
		return Record{}, false
	}
	return Record{b[:end:end], uint32(keyAt), uint32(valueAt)}, true
}

// A prefix is a number that orders keys as their first bytes do: prefixBytes of
// them, padded with zeros, and then their count, or unfinished if there are more.
// So keys with the same prefix are equal, unless it is unfinished.
type prefix uint64

const (
	prefixBytes = 7
	unfinished  = prefixBytes + 1
)

func prefixOf(key []byte) prefix {
	if len(key) > prefixBytes {
		return prefix(binary.BigEndian.Uint64(key))&^0xff | unfinished
	}
	p := prefix(len(key))
	for i, c := range key {
		p |= prefix(c) << (56 - 8*uint(i))
	}
	return p
}

func (p prefix) decides() bool { return byte(p) != unfinished }
