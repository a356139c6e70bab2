package field

import "google.golang.org/protobuf/encoding/protowire"

// Field holds a number or bytes, by its type.
type Field struct {
	Number protowire.Number
	Int    int64
	Bytes  []byte
}

// Reader takes messages apart.
type Reader struct {
	Failed bool // one was malformed
}

// Next takes the first field off a message, and reports whether there was one.
func (r *Reader) Next(message *[]byte, f *Field) bool {
	// Most fields start with two single bytes: a tag, and a small number or length.
	if m := *message; len(m) >= 2 && m[0] >= 1<<3 && m[0]|m[1] < 0x80 {
		number, kind := protowire.DecodeTag(uint64(m[0]))
		switch end := 2 + int(m[1]); {
		case kind == protowire.VarintType:
			*f, *message = Field{Number: number, Int: int64(m[1])}, m[2:]
			return true
		case kind == protowire.BytesType && end <= len(m):
			*f, *message = Field{Number: number, Bytes: m[2:end]}, m[end:]
			return true
		}
	}
	return len(*message) > 0 && r.nextOfAnySize(message, f)
}

func (r *Reader) nextOfAnySize(message *[]byte, f *Field) bool {
	number, kind, tagSize := protowire.ConsumeTag(*message)
	if tagSize < 0 {
		r.Failed = true
		return false
	}
	*f = Field{Number: number}
	rest := (*message)[tagSize:]
	var size int
	switch kind {
	case protowire.VarintType:
		var value uint64
		value, size = protowire.ConsumeVarint(rest)
		f.Int = int64(value)
	case protowire.BytesType:
		f.Bytes, size = protowire.ConsumeBytes(rest)
	default:
		size = protowire.ConsumeFieldValue(number, kind, rest)
	}
	if size < 0 {
		r.Failed = true
		return false
	}
	*message = rest[size:]
	return true
}

// Pair returns the two fields of a message that have these numbers.
func (r *Reader) Pair(message []byte, first, second protowire.Number) (a, b Field) {
	for f := (Field{}); r.Next(&message, &f); {
		switch f.Number {
		case first:
			a = f
		case second:
			b = f
		default:
		}
	}
	return a, b
}
