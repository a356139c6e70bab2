package localize

import (
	"path"

	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/storage"
)

func (f folder) fetchRemote(name string, source storage.Path, file protocol.File) error {
	stat := func() (storage.Info, error) {
		info, err := source.FS.Stat(f.ctx, source.Path)
		if err != nil {
			return info, err
		}
		return info, unchanged(info.Modified, file.Modified)
	}
	info, err := stat()
	if err != nil {
		return err
	}
	if err := f.copyRemote(source.FS, info, name); err != nil {
		return err
	}
	if _, err := stat(); err != nil {
		return err
	}
	unpack := unpackerFor(file.Kind, name)
	if unpack == nil || info.Dir {
		return nil
	}
	// An archive is unpacked from a copy, since a zip is not read in order.
	copied, err := f.root.Open(name)
	if err != nil {
		return err
	}
	defer copied.Close()
	if err := f.root.Remove(name); err != nil {
		return err
	}
	return unpackInto(f.ctx, f.root, name, unpack, archive{File: copied, name: name, sizeBytes: info.SizeBytes, pattern: file.Pattern})
}

// copyRemote copies a file or a whole folder.
func (f folder) copyRemote(from storage.FS, info storage.Info, name string) error {
	if !info.Dir {
		in, err := from.Open(f.ctx, info.Path, 0)
		if err != nil {
			return err
		}
		defer in.Close()
		return f.write(name, in, info.Modified)
	}
	entries, err := from.List(f.ctx, info.Path)
	if err == nil {
		err = f.root.Mkdir(name, dirMode)
	}
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := f.copyRemote(from, entry, path.Join(name, path.Base(entry.Path))); err != nil {
			return err
		}
	}
	return nil
}
