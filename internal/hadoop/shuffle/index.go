package shuffle

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
)

// MaxPartitions bounds an index, and so a job's reducers.
const MaxPartitions = 1 << 20

const (
	// SegmentBytes is what a Segment takes, in an index and in memory.
	SegmentBytes  = 24
	checksumBytes = 8
)

// Segment says where one partition is in a [DataFile].
type Segment struct {
	Offset      int64
	RawBytes    int64 // once it is decompressed
	StoredBytes int64
}

// WriteIndex writes an [IndexFile], which has a segment for each reducer.
func WriteIndex(w io.Writer, index []Segment) error {
	b := make([]byte, 0, len(index)*SegmentBytes+checksumBytes)
	for _, s := range index {
		for _, v := range [...]int64{s.Offset, s.RawBytes, s.StoredBytes} {
			b = binary.BigEndian.AppendUint64(b, uint64(v))
		}
	}
	_, err := w.Write(binary.BigEndian.AppendUint64(b, uint64(crc32.ChecksumIEEE(b))))
	return err
}

// ReadIndex is the inverse of [WriteIndex].
func ReadIndex(r io.Reader) ([]Segment, error) {
	const maxBytes = MaxPartitions*SegmentBytes + checksumBytes
	b, err := io.ReadAll(io.LimitReader(r, maxBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(b) > maxBytes:
		return nil, fmt.Errorf("the index has more than %d partitions", MaxPartitions)
	case len(b)%SegmentBytes != checksumBytes:
		return nil, fmt.Errorf("the index is damaged: it ends after %d bytes", len(b))
	}
	b, checksum := b[:len(b)-checksumBytes], b[len(b)-checksumBytes:]
	if binary.BigEndian.Uint64(checksum) != uint64(crc32.ChecksumIEEE(b)) {
		return nil, errors.New("the index is damaged: its checksum is wrong")
	}
	index := make([]Segment, len(b)/SegmentBytes)
	for i := range index {
		field := func(n int) int64 { return int64(binary.BigEndian.Uint64(b[i*SegmentBytes+n*8:])) }
		s := Segment{Offset: field(0), RawBytes: field(1), StoredBytes: field(2)}
		if min(s.Offset, s.RawBytes, s.StoredBytes) < 0 {
			return nil, fmt.Errorf("the index is damaged: partition %d has a negative offset or size", i)
		}
		index[i] = s
	}
	return index, nil
}
