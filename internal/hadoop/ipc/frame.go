package ipc

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// The preamble is the magic, the version, a service class and the authentication.
const (
	magic    = "hrpc"
	version  = 9
	authNone = 0
	authSASL = 0xdf
)

// Negative call ids mark the frames that are not calls.
const (
	invalidID = -1
	contextID = -3
	pingID    = -4
	saslID    = -33
)

const (
	defaultMaxFrameBytes   = 128 << 20 // Hadoop's ipc.maximum.data.length
	maxHandshakeFrameBytes = 32 << 10
	// readBufferBytes is what an idle connection holds. A heartbeat fits, and
	// larger frames are read past the buffer.
	readBufferBytes = 2 << 10
	lengthBytes     = 4
)

var errMalformed = errors.New("malformed frame")

// readFrame reads a length and that many bytes.
func readFrame(r *bufio.Reader, limitBytes int) ([]byte, error) {
	size, err := frameSize(r, limitBytes)
	if err != nil {
		return nil, err
	}
	return readBody(r, size)
}

func frameSize(r *bufio.Reader, limitBytes int) (int, error) {
	prefix, err := r.Peek(lengthBytes)
	if err != nil {
		return 0, err
	}
	claimed := binary.BigEndian.Uint32(prefix)
	if int64(claimed) > int64(limitBytes) {
		return 0, fmt.Errorf("%w: %d bytes are over the limit of %d", errMalformed, claimed, limitBytes)
	}
	_, _ = r.Discard(lengthBytes) // they are buffered
	return int(claimed), nil
}

// readBody takes memory for the bytes that arrive, not for the size that the peer claims.
func readBody(r *bufio.Reader, size int) ([]byte, error) {
	const firstChunkBytes = 4 << 10
	frame := []byte{}
	for len(frame) < size {
		have := len(frame)
		chunk := min(size-have, max(3*have, firstChunkBytes))
		frame = slices.Grow(frame, chunk)[:have+chunk]
		if _, err := io.ReadFull(r, frame[have:]); err != nil {
			return nil, err
		}
	}
	return frame, nil
}

// nextPart splits off the first of a frame's length-prefixed messages.
func nextPart(frame []byte) (part, rest []byte, err error) {
	part, n := protowire.ConsumeBytes(frame)
	if n < 0 {
		return nil, nil, fmt.Errorf("%w: a message is cut short", errMalformed)
	}
	return part, frame[n:], nil
}

// decodePart reads the first of a frame's messages into m.
func decodePart(frame []byte, m proto.Message) (rest []byte, err error) {
	part, rest, err := nextPart(frame)
	if err != nil {
		return nil, err
	}
	if err := proto.Unmarshal(part, m); err != nil {
		return nil, fmt.Errorf("%w: %w", errMalformed, err)
	}
	return rest, nil
}

// outFrame is an encoded frame, ready for a single write.
type outFrame struct {
	bytes []byte
}

var outFrames = sync.Pool{New: func() any { return new(outFrame) }}

// encodeFrame returns the frame that holds the messages. Release it after use.
func encodeFrame(limitBytes int, messages ...proto.Message) (*outFrame, error) {
	f := outFrames.Get().(*outFrame)
	f.bytes = append(f.bytes[:0], make([]byte, lengthBytes)...)
	for _, m := range messages {
		size := proto.Size(m)
		f.bytes = protowire.AppendVarint(f.bytes, uint64(size))
		if total := len(f.bytes) - lengthBytes + size; total > limitBytes {
			return nil, fmt.Errorf("%d bytes are over the limit of %d", total, limitBytes)
		}
		var err error
		if f.bytes, err = (proto.MarshalOptions{UseCachedSize: true}).MarshalAppend(f.bytes, m); err != nil {
			return nil, err
		}
	}
	binary.BigEndian.PutUint32(f.bytes, uint32(len(f.bytes)-lengthBytes))
	return f, nil
}

func (f *outFrame) release() {
	const maxKeptBytes = 1 << 20
	if cap(f.bytes) <= maxKeptBytes {
		outFrames.Put(f)
	}
}

// writeFrame sends one frame of a handshake.
func writeFrame(w io.Writer, messages ...proto.Message) error {
	f, err := encodeFrame(maxHandshakeFrameBytes, messages...)
	if err != nil {
		return err
	}
	defer f.release()
	_, err = w.Write(f.bytes)
	return err
}
