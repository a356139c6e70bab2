// Package field writes and reads protobuf messages one field at a time.
//
// It is for the few messages that are sent for every container. The generated
// code builds a dozen objects for each, which is more than half of what a busy
// manager does. Tests hold each message that is made here against that code.
package field

import (
	"encoding/binary"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// Writer appends fields to a message. Write them in the order of their numbers,
// as Java does: Hadoop encodes a token's identifier again before it checks it.
type Writer struct{ buf []byte }

// head writes a tag, and a number or a length.
func (w *Writer) head(n protowire.Number, kind protowire.Type, v uint64) {
	w.buf = binary.AppendUvarint(binary.AppendUvarint(w.buf, protowire.EncodeTag(n, kind)), v)
}

// Int writes an integer of any size, or an enum.
func (w *Writer) Int(n protowire.Number, v int64) { w.head(n, protowire.VarintType, uint64(v)) }

// Text writes a string.
func (w *Writer) Text(n protowire.Number, s string) {
	w.head(n, protowire.BytesType, uint64(len(s)))
	w.buf = append(w.buf, s...)
}

// Bytes writes bytes.
func (w *Writer) Bytes(n protowire.Number, b []byte) {
	w.head(n, protowire.BytesType, uint64(len(b)))
	w.buf = append(w.buf, b...)
}

// Nested writes a message, and returns its bytes, which hold until the next write.
func (w *Writer) Nested(n protowire.Number, write func()) []byte {
	// Most lengths fit one byte. A longer one moves the message.
	w.head(n, protowire.BytesType, 0)
	start := len(w.buf)
	write()
	size := len(w.buf) - start
	if more := protowire.SizeVarint(uint64(size)) - 1; more > 0 {
		w.buf = slices.Grow(w.buf, more)[:len(w.buf)+more]
		copy(w.buf[start+more:], w.buf[start:])
	}
	binary.PutUvarint(w.buf[start-1:], uint64(size))
	return w.buf[len(w.buf)-size:]
}

// Message returns what write writes.
func Message(write func(*Writer)) []byte {
	var w Writer
	write(&w)
	return w.buf
}

// Messages returns a message for each value, or nil for none. They share a few buffers.
func Messages[T any](values []T, write func(*Writer, *T)) [][]byte {
	const firstBytes, mostBytes = 256, 32 << 10
	if len(values) == 0 {
		return nil
	}
	messages, w := make([][]byte, len(values)), Writer{make([]byte, 0, firstBytes)}
	for i := range values {
		write(&w, &values[i])
		size := len(w.buf)
		if messages[i], w.buf = w.buf[:size:size], w.buf[size:]; cap(w.buf) < size {
			w.buf = make([]byte, 0, min((size+size/8)*(len(values)-1-i), mostBytes))
		}
	}
	return messages
}
