package localize

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// packing is how a file is to be unpacked.
type packing uint8

const (
	plain packing = iota
	tarred
	zipped
	keptJar // the entries that match a pattern, beside the jar itself
)

// packingOf goes by the suffix, as Hadoop does.
func packingOf(kind protocol.FileKind, name string) packing {
	has := func(suffix string) bool { return strings.HasSuffix(strings.ToLower(name), suffix) }
	switch {
	case kind != protocol.Archive && kind != protocol.Pattern:
		return plain
	case kind == protocol.Pattern && has(".jar"):
		return keptJar
	case has(".jar") || has(".zip"):
		return zipped
	case has(".tar") || has(".tar.gz") || has(".tgz"):
		return tarred
	}
	return plain
}

// content is one file of a source, open for reading.
type content struct {
	io.Reader
	name      string
	sizeBytes int64
	modified  time.Time
	packing   packing
	pattern   string
}

func (o Order) content(in io.Reader, sizeBytes int64, modified time.Time) content {
	return content{Reader: in, name: o.name(), sizeBytes: sizeBytes, modified: modified, packing: packingOf(o.Kind, o.name()), pattern: o.Pattern}
}

// receive copies content, or unpacks it into a folder of its name.
func (f folder) receive(c content) error {
	if c.packing == plain {
		return f.write(c.name, c.Reader, c.sizeBytes, c.modified)
	}
	f.archiveBytes = c.sizeBytes
	if c.packing == tarred {
		return f.within(c.name, func(f folder) error { return f.untar(c.Reader) })
	}
	file, seekable := c.Reader.(*os.File)
	if !seekable { // and a zip is read from its end
		spool, err := f.newFile(c.name, c.sizeBytes, time.Time{})
		if err != nil {
			return err
		}
		defer spool.Close()
		if err := errors.Join(f.root.Remove(c.name), spool.fill(f.ctx, c.Reader)); err != nil {
			return err
		}
		file, f.bytes = spool.File, 0
	}
	return f.within(c.name, func(f folder) error {
		if c.packing == keptJar {
			return f.unjarAndKeep(file, c)
		}
		return f.unzip(file, c.sizeBytes, nil)
	})
}

// member is an entry of either kind of archive.
type member struct {
	name      string
	mode      fs.FileMode
	sizeBytes int64
	modified  time.Time
	link      string // the target of a symbolic or a hard link
	hard      bool
}

// add unpacks one entry, and leaves a file's content to fill. A symbolic link may
// point anywhere, as the interpreter of a Python environment does, but nothing is
// written through one that leads out.
func (f folder) add(m member, fill func(blank) error) error {
	const maxNameBytes = 4096
	switch name := relative(m.name); {
	case name == ".." || strings.HasPrefix(name, "../"):
		return errors.New("it leads out of the archive's folder")
	case len(name) > maxNameBytes:
		return errors.New("its name is longer than any path may be")
	case m.hard:
		return f.create(name, 0, func() error { return f.root.Link(relative(m.link), name) })
	case m.mode.IsDir():
		return f.mkdirAll(name)
	case m.mode&fs.ModeSymlink != 0:
		return f.create(name, 0, func() error { return f.root.Symlink(m.link, name) })
	case m.mode.IsRegular():
		b, err := f.newFile(name, m.sizeBytes, m.modified)
		if err != nil {
			return err
		}
		return fill(b)
	}
	return f.take(m.sizeBytes) // devices and FIFOs are left out, but take time to pass over
}

// relative reads an absolute name as a relative one, as tar does.
func relative(name string) string { return path.Clean(strings.TrimLeft(name, "/")) }
