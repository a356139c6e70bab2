// Package writable reads and writes Hadoop's variable-length integers, which
// are not protobuf's varints.
//
// A value from -112 to 127 is one byte. Any other is a byte that gives its sign
// and length, then its magnitude in big-endian order.
package writable

import "math/bits"

const (
	smallest = -112 // that fits in one byte; the lengths of positive values lie below it
	negative = -120 // the lengths of negative values lie below it
)

// AppendVInt appends the encoding of v to b.
func AppendVInt(b []byte, v int64) []byte {
	if smallest <= v && v <= 127 {
		return append(b, byte(v))
	}
	base := smallest
	if v < 0 {
		v, base = ^v, negative
	}
	size := (bits.Len64(uint64(v)) + 7) / 8
	b = append(b, byte(base-size))
	for shift := 8 * (size - 1); shift >= 0; shift -= 8 {
		b = append(b, byte(v>>shift))
	}
	return b
}

// VInt decodes the integer at the start of b, and returns how many bytes it
// took: 0 if b ends too soon.
func VInt(b []byte) (v int64, n int) {
	if len(b) == 0 {
		return 0, 0
	}
	first := int(int8(b[0]))
	if first >= smallest {
		return int64(first), 1
	}
	size, flip := smallest-first, int64(0)
	if first < negative {
		size, flip = negative-first, -1
	}
	if len(b) <= size {
		return 0, 0
	}
	for _, digit := range b[1 : 1+size] {
		v = v<<8 | int64(digit)
	}
	return v ^ flip, 1 + size
}
