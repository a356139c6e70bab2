package localize

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// fetchLocal works on the open file, so that it copies the very one that it has checked.
func (f folder) fetchLocal(name string, file protocol.File) error {
	in, err := openLocal(file.Source.Path)
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := statUnchanged(in, file.Modified)
	if err != nil {
		return err
	}
	if unpack := unpackerFor(file.Kind, name); unpack != nil && info.Mode().IsRegular() {
		err = unpackInto(f.ctx, f.root, name, unpack, archive{File: in, name: name, sizeBytes: info.Size(), pattern: file.Pattern})
	} else {
		err = f.copyLocal(in, name, nil)
	}
	if err == nil {
		_, err = statUnchanged(in, file.Modified)
	}
	return err
}

func openLocal(path string) (*os.File, error) {
	// Opening a FIFO would otherwise wait for a writer.
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
}

func statUnchanged(f *os.File, want time.Time) (fs.FileInfo, error) {
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	return info, unchanged(info.ModTime(), want)
}

// copyLocal copies a file or a whole folder, following links as Hadoop does.
func (f folder) copyLocal(in *os.File, name string, above []fs.FileInfo) error {
	info, err := in.Stat()
	switch {
	case err != nil:
		return err
	case info.Mode().IsRegular():
		return f.write(name, in, info.ModTime())
	case !info.IsDir():
		return fmt.Errorf("%s is neither a file nor a folder", in.Name())
	case slices.ContainsFunc(above, func(a fs.FileInfo) bool { return os.SameFile(a, info) }):
		return fmt.Errorf("%s links to a folder that holds it", in.Name())
	}
	if own, err := f.root.Stat("."); err == nil && os.SameFile(own, info) {
		return errors.New("it holds the node's own folders")
	}
	entries, err := in.ReadDir(0)
	if err = errors.Join(err, f.root.Mkdir(name, dirMode)); err != nil {
		return err
	}
	for _, entry := range entries {
		child, err := openLocal(path.Join(in.Name(), entry.Name()))
		if err != nil {
			return err
		}
		err = f.copyLocal(child, path.Join(name, entry.Name()), append(above, info))
		if child.Close(); err != nil {
			return err
		}
	}
	return nil
}
