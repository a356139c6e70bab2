package logarchive

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strconv"
	"unicode/utf16"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/tfile"
	"github.com/bobbin-cluster/bobbin/internal/id"
)

// File is a log file in a part, or the stretch of it that the part holds.
type File struct {
	Name      string
	SizeBytes int64
	Contents  io.Reader
}

// Visitor is shown the contents of a part.
type Visitor struct {
	// Container says whether the container's files are wanted.
	Container func(id.Container) bool
	// File need not read the contents. Its error ends the reading.
	File func(id.Container, File) error
}

// Read goes through a part once, and returns its notes. Hadoop writes none, so a
// part of its own is taken to be the whole story.
func (p Part) Read(ctx context.Context, v Visitor) (Notes, error) {
	notes, err := p.read(ctx, v)
	if err != nil {
		return Notes{}, fmt.Errorf("%v cannot be read: %w", p.path, err)
	}
	return notes, nil
}

func (p Part) read(ctx context.Context, v Visitor) (Notes, error) {
	file, err := tfile.Open(func(offset int64) (io.ReadCloser, error) { return p.path.FS.Open(ctx, p.path.Path, offset) }, p.sizeBytes)
	if err != nil {
		return Notes{}, err
	}
	notes, err := readNotes(file)
	if err != nil {
		return Notes{}, err
	}
	checksum := crc32.NewIEEE()
	err = file.Scan(func(key []byte, value io.Reader) error {
		checksum.Write(key)
		value = io.TeeReader(value, checksum)
		if err := v.record(string(key[min(len(key), 2):]), value); err != nil {
			return err
		}
		_, err := io.Copy(io.Discard, value)
		return err
	})
	switch {
	case err != nil:
		return Notes{}, err
	case notes == nil:
		return Notes{Number: 1, Last: true}, nil
	case notes.Checksum != checksum.Sum32():
		return Notes{}, tfile.ErrDamaged
	}
	return notes.Notes, nil
}

func (v Visitor) record(key string, value io.Reader) error {
	switch key {
	case aclKey, ownerKey:
		return nil
	case versionKey:
		var version uint32
		if err := binary.Read(value, binary.BigEndian, &version); err != nil || version <= recordsVersion {
			return cutShort(err)
		}
		return tfile.ErrNewer
	}
	container, err := id.ParseContainer(key)
	if err != nil {
		return tfile.ErrDamaged
	}
	if !v.Container(container) {
		return nil
	}
	for {
		name, err := readUTF(value)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return cutShort(err)
		}
		if err := v.file(container, name, value); err != nil {
			return err
		}
	}
}

func (v Visitor) file(container id.Container, name string, value io.Reader) error {
	size, err := readUTF(value)
	if err != nil {
		return cutShort(err)
	}
	sizeBytes, err := strconv.ParseInt(size, 10, 64)
	if err != nil || sizeBytes < 0 {
		return tfile.ErrDamaged
	}
	contents := &io.LimitedReader{R: value, N: sizeBytes}
	if err := v.File(container, File{Name: name, SizeBytes: sizeBytes, Contents: contents}); err != nil {
		return cutShort(err)
	}
	_, err = io.CopyN(io.Discard, contents, contents.N)
	return cutShort(err)
}

func cutShort(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return tfile.ErrDamaged
	}
	return err
}

// readUTF is the inverse of appendUTF. It returns io.EOF only if there is nothing at all.
func readUTF(r io.Reader) (string, error) {
	var size uint16
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return "", err
	}
	encoded := make([]byte, size)
	if _, err := io.ReadFull(r, encoded); err != nil {
		return "", cutShort(err)
	}
	var units []uint16
	for _, b := range encoded {
		switch last := len(units) - 1; {
		case b < 0x80:
			units = append(units, uint16(b))
		case b >= 0xc0 || last < 0:
			units = append(units, uint16(b&0x1f))
		default:
			units[last] = units[last]<<6 | uint16(b&0x3f)
		}
	}
	return string(utf16.Decode(units)), nil
}
