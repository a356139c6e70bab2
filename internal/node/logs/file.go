package logs

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// A log is capped by punching a hole in its middle, which leaves the offsets of
// its writers and readers valid. A marker in the file, at a power of two, says
// where the gap ends. So it needs no room on a full disk, is never out of step
// after a crash, and goes with the file when that is renamed or started afresh.
const (
	markerFormat = 1
	markerStart  = "\n[bobbin gap in %v, format "
	markerEnd    = "%d: dropped up to byte %019d]\n"

	minHeadBytes = blockBytes
	// copiedTailBytes bounds the tail that is kept where no hole can be punched.
	copiedTailBytes = 4 << 20
)

// gap is the stretch of a log that was dropped.
type gap struct{ from, to int64 }

func (g gap) bytes() int64 { return g.to - g.from }

// file is an open log, as it was when it was opened.
type file struct {
	*os.File
	container id.Container
	info      fs.FileInfo
	gap       gap
}

func (f *file) marker(to int64) []byte {
	return fmt.Appendf(nil, markerStart+markerEnd, f.container, markerFormat, to)
}

func (f *file) findGap() error {
	if f.info.Size() <= minHeadBytes {
		return nil
	}
	start, text := fmt.Appendf(nil, markerStart, f.container), f.marker(0)
	for at := int64(minHeadBytes); 0 < at && at < f.info.Size(); at *= 2 {
		n, _ := f.ReadAt(text, at) // a read that follows meets any failure
		rest, ok := bytes.CutPrefix(text[:n], start)
		if !ok {
			continue
		}
		var format, to int64
		switch _, err := fmt.Sscanf(string(rest), markerEnd, &format, &to); {
		case format > markerFormat:
			return fmt.Errorf("it was capped in format %d, and this Bobbin reads up to %d", format, markerFormat)
		case err != nil || to <= at:
			return fmt.Errorf("the mark of its gap, at byte %d, is damaged", at)
		}
		f.gap = gap{at, min(to, f.info.Size())}
		break
	}
	return nil
}

// read returns what follows an offset, up to the gap.
func (f *file) read(offset, limitBytes int64) (protocol.LogChunk, error) {
	end := f.info.Size()
	switch {
	case offset > end:
		return f.read(0, limitBytes)
	case offset < f.gap.from:
		end = f.gap.from
	default:
		offset = max(offset, f.gap.to)
	}
	data := make([]byte, min(end-offset, limitBytes))
	n, err := f.ReadAt(data, offset)
	if errors.Is(err, io.EOF) { // it was cut short meanwhile
		err = nil
	}
	return protocol.LogChunk{Offset: offset, Data: data[:n]}, err
}

// excerpt is a log from some offset on, as people read it: with a notice in place of the gap.
type excerpt struct {
	io.Reader
	sizeBytes    int64
	droppedBytes int64
	end          int64 // in the file
}

// excerpt holds up to limitBytes on each side of the gap.
func (f *file) excerpt(offset, limitBytes int64) excerpt {
	e := excerpt{end: offset}
	var parts []io.Reader
	take := func(upTo int64) {
		n := max(min(upTo-e.end, limitBytes), 0)
		parts = append(parts, io.NewSectionReader(f, e.end, n))
		e.end, e.sizeBytes = e.end+n, e.sizeBytes+n
	}
	if take(f.gap.from); f.gap.from <= e.end && e.end < f.gap.to {
		e.droppedBytes, e.end = f.gap.to-e.end, f.gap.to
		notice := protocol.GapNotice(e.droppedBytes)
		parts, e.sizeBytes = append(parts, strings.NewReader(notice)), e.sizeBytes+int64(len(notice))
	}
	if e.end >= f.gap.to {
		take(f.info.Size())
	}
	e.Reader = io.MultiReader(parts...)
	return e
}

// cut drops all but a head and a tail of about keepBytes together. It spares all
// from the offset unread on. If exact, it does nothing that could lose a byte
// that is being written.
func (f *file) cut(keepBytes, unread int64, exact bool, punch punchFunc) error {
	g := gap{from: minHeadBytes}
	for g.from <= keepBytes/4 && g.from != f.gap.from {
		g.from *= 2
	}
	size, markerBytes := f.info.Size(), int64(len(f.marker(0)))
	g.to = max(min(size-max(keepBytes-g.from, blockBytes), unread), f.gap.to)
	if g == f.gap || g.bytes() < 2*markerBytes {
		return nil
	}
	switch err := punch(f.File, g.to-1, 1); { // before the marker, to learn which way it will be
	case errors.Is(err, errors.ErrUnsupported):
		if g.to = max(g.to, size-copiedTailBytes); exact || g.to > max(unread, f.gap.to) {
			return nil
		}
		return f.cutByCopy(g)
	case err != nil:
		return err
	}
	// The marker comes first, so that no crash leaves a hole without one.
	if _, err := f.WriteAt(f.marker(g.to), g.from); err != nil {
		return err
	}
	return punch(f.File, g.from+markerBytes, g.bytes()-markerBytes)
}

// punchFunc frees a stretch of a file, which then reads as zeros.
type punchFunc func(f *os.File, offset, sizeBytes int64) error

// cutByCopy truncates the file, and writes its tail back where it was. What the
// container writes in between is lost.
func (f *file) cutByCopy(g gap) error {
	marker := f.marker(g.to)
	if _, err := f.WriteAt(marker, g.from); err != nil {
		return err
	}
	tail, err := io.ReadAll(io.NewSectionReader(f, g.to, 2*copiedTailBytes))
	if err != nil {
		return err
	}
	if err := f.Truncate(g.from + int64(len(marker))); err != nil {
		return err
	}
	_, err = f.WriteAt(tail, g.to)
	return err
}
