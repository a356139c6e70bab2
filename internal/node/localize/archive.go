package localize

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

const maxLinkBytes = 4096

type archive struct {
	*os.File
	name      string
	sizeBytes int64
	pattern   string
}

type unpacker func(folder, archive) error

// unpackerFor goes by the suffix, as Hadoop does. nil means that the file is copied.
func unpackerFor(kind protocol.FileKind, name string) unpacker {
	has := func(suffix string) bool { return strings.HasSuffix(strings.ToLower(name), suffix) }
	switch {
	case kind != protocol.Archive && kind != protocol.Pattern:
		return nil
	case kind == protocol.Pattern && has(".jar"):
		return folder.unjarAndKeep
	case has(".jar") || has(".zip"):
		return func(f folder, a archive) error { return f.unzip(a, nil) }
	case has(".tar") || has(".tar.gz") || has(".tgz"):
		return folder.untar
	}
	return nil
}

func unpackInto(ctx context.Context, parent *os.Root, name string, unpack unpacker, a archive) error {
	if err := parent.Mkdir(name, dirMode); err != nil {
		return err
	}
	root, err := parent.OpenRoot(name)
	if err != nil {
		return err
	}
	defer root.Close()
	return unpack(folder{ctx, root}, a)
}

// member is an entry of either kind of archive.
type member struct {
	name     string
	mode     fs.FileMode
	modified time.Time
	link     string // the target of a symbolic or a hard link
	hard     bool
}

// add unpacks one entry. A symbolic link may point anywhere, as the interpreter
// of a Python environment does, but nothing is written through one that leads out.
func (f folder) add(m member, content io.Reader) error {
	name := within(m.name)
	err := f.ctx.Err()
	switch {
	case err != nil:
	case name == ".." || strings.HasPrefix(name, "../"):
		err = errors.New("it leads out of the archive's folder")
	case m.hard:
		err = f.create(name, func() error { return f.root.Link(within(m.link), name) })
	case m.mode.IsDir():
		err = f.root.MkdirAll(name, dirMode)
	case m.mode&fs.ModeSymlink != 0:
		err = f.create(name, func() error { return f.root.Symlink(m.link, name) })
	case m.mode.IsRegular():
		err = f.write(name, content, m.modified)
	} // devices and FIFOs are left out
	if err != nil {
		return fmt.Errorf("entry %q: %w", m.name, err)
	}
	return nil
}

// within reads an absolute name as a relative one, as tar does.
func within(name string) string { return path.Clean(strings.TrimLeft(name, "/")) }

func (f folder) unjarAndKeep(a archive) error {
	wanted, err := regexp.Compile("^(?:" + cmp.Or(a.pattern, ".*") + ")$")
	if err != nil {
		return fmt.Errorf("its pattern is not understood: %w", err)
	}
	if err := f.unzip(a, wanted); err != nil {
		return err
	}
	return f.write(a.name, io.NewSectionReader(a, 0, a.sizeBytes), time.Time{})
}

func (f folder) unzip(a archive, wanted *regexp.Regexp) error {
	r, err := zip.NewReader(a, a.sizeBytes)
	if err != nil {
		return err
	}
	for _, entry := range r.File {
		if wanted == nil || wanted.MatchString(entry.Name) {
			if err := f.addZipped(entry); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f folder) addZipped(entry *zip.File) error {
	content, err := entry.Open()
	if err != nil {
		return fmt.Errorf("entry %q: %w", entry.Name, err)
	}
	defer content.Close()
	m := member{name: entry.Name, mode: entry.Mode(), modified: entry.Modified}
	if m.mode&fs.ModeSymlink != 0 {
		target, err := io.ReadAll(io.LimitReader(content, maxLinkBytes))
		if err != nil {
			return fmt.Errorf("entry %q: %w", entry.Name, err)
		}
		m.link = string(target)
	}
	return f.add(m, content)
}

// untar goes by the content to see whether it is compressed, since names often lie.
func (f folder) untar(a archive) error {
	buffered := bufio.NewReaderSize(a, 64<<10)
	var stream io.Reader = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return err
		}
		stream = unzipped
	}
	r := tar.NewReader(stream)
	for {
		h, err := r.Next()
		if errors.Is(err, io.EOF) {
			return verifyEnd(stream)
		} else if err != nil {
			return err
		}
		if h.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		m := member{name: h.Name, mode: h.FileInfo().Mode(), modified: h.ModTime, link: h.Linkname, hard: h.Typeflag == tar.TypeLink}
		if err := f.add(m, r); err != nil {
			return err
		}
	}
}

// verifyEnd reads past a tar's padding, which is where gzip checks its sum.
// Other bytes after that are ignored, as gzip itself ignores them.
func verifyEnd(stream io.Reader) error {
	if _, err := io.CopyN(io.Discard, stream, chunkBytes); errors.Is(err, gzip.ErrChecksum) {
		return err
	}
	return nil
}
