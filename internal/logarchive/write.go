package logarchive

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"slices"
	"strconv"
	"unicode/utf16"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/tfile"
	"github.com/bobbin-cluster/bobbin/internal/id"
)

// The keys of the records that come before the containers'.
const (
	versionKey = "VERSION"
	aclKey     = "APPLICATION_ACL"
	ownerKey   = "APPLICATION_OWNER"

	recordsVersion = 1
)

// Writer takes the contents of a part.
type Writer struct {
	file     *tfile.Writer
	checksum hash.Hash32
}

// AddFile adds a log file, or a stretch of one, of exactly this size.
type AddFile func(name string, sizeBytes int64, contents io.Reader) error

// Container adds a container, with the files that fill adds.
func (w *Writer) Container(container id.Container, fill func(AddFile) error) error {
	return w.record(container.String(), func(value io.Writer) error {
		return fill(func(name string, sizeBytes int64, contents io.Reader) error {
			_, err := value.Write(appendUTF(appendUTF(nil, name), strconv.FormatInt(sizeBytes, 10)))
			if err == nil {
				_, err = io.CopyN(value, contents, sizeBytes)
			}
			return err
		})
	})
}

func (w *Writer) record(key string, write func(value io.Writer) error) error {
	encoded := appendUTF(nil, key)
	w.checksum.Write(encoded)
	return w.file.Append(encoded, func(value io.Writer) error { return write(io.MultiWriter(value, w.checksum)) })
}

func (w *Writer) header(key string, data []byte) error {
	return w.record(key, func(value io.Writer) error {
		_, err := value.Write(data)
		return err
	})
}

// appendUTF writes text as Java's DataOutput does: its size, and then each
// UTF-16 unit as if it were a character.
func appendUTF(b []byte, text string) []byte {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		switch {
		case 0 < unit && unit < 0x80:
			encoded = append(encoded, byte(unit))
		case unit < 0x800:
			encoded = append(encoded, 0xc0|byte(unit>>6), 0x80|byte(unit&0x3f))
		default:
			encoded = append(encoded, 0xe0|byte(unit>>12), 0x80|byte(unit>>6&0x3f), 0x80|byte(unit&0x3f))
		}
	}
	return append(binary.BigEndian.AppendUint16(b, uint16(len(encoded))), encoded...)
}

// Write adds a part, in place of any of its name. Readers see all of it or none.
func (f Folder) Write(ctx context.Context, part Part, compression tfile.Compression, fill func(*Writer) (Notes, error)) error {
	if err := f.FS.MkdirAll(ctx, f.home.Path); err != nil {
		return err
	}
	// This also fails on a folder that somebody else has put there in the user's name.
	if err := f.home.Chmod(ctx, 0o700); err != nil {
		return fmt.Errorf("the folder of %s's logs cannot be made private: %w", f.user, err)
	}
	final := f.Join(part.Name()).Path
	draft := final + unfinished
	if !f.FS.AtomicRename() {
		draft = final // such a store shows a file only once it is complete
	}
	writing, giveUp := context.WithCancel(ctx)
	defer giveUp()
	out, err := f.FS.Create(writing, draft)
	if err != nil {
		return err
	}
	if err := f.encode(out, compression, fill); err != nil {
		giveUp()
		out.Close()
		return err
	}
	if err := out.Close(); err != nil || draft == final {
		return err
	}
	if err := errors.Join(f.FS.Sync(ctx, draft), f.FS.RemoveAll(ctx, final)); err != nil {
		return err
	}
	return errors.Join(f.FS.Rename(ctx, draft, final), f.FS.Sync(ctx, f.Path.Path))
}

func (f Folder) encode(out io.Writer, compression tfile.Compression, fill func(*Writer) (Notes, error)) error {
	w := &Writer{file: tfile.NewWriter(out, compression), checksum: crc32.NewIEEE()}
	headers := errors.Join(
		w.header(versionKey, binary.BigEndian.AppendUint32(nil, recordsVersion)), w.header(aclKey, nil), w.header(ownerKey, appendUTF(nil, f.user)),
	)
	notes, err := fill(w)
	if err = errors.Join(headers, err); err != nil {
		return err
	}
	data, _ := json.Marshal(storedNotes{Format: notesFormat, Checksum: w.checksum.Sum32(), Notes: notes}) // only numbers and text
	w.file.Section(notesSection, data)
	return w.file.Close()
}

// Trim removes all but a node's newest parts.
func (f Folder) Trim(ctx context.Context, node id.Node, keep int) error {
	parts, err := f.Parts(ctx)
	parts = slices.DeleteFunc(parts, func(p Part) bool { return !p.Of(node) })
	for _, p := range parts[:max(len(parts)-keep, 0)] {
		err = errors.Join(err, f.FS.RemoveAll(ctx, p.path.Path))
	}
	return err
}
