package storage

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path"
)

// maxCopyDepth stops the copy of a folder that links to itself.
const maxCopyDepth = 32

// CopyAll copies a file or a whole folder, following symbolic links.
func CopyAll(ctx context.Context, from, to Path) error { return copyAll(ctx, from, to, maxCopyDepth) }

func copyAll(ctx context.Context, from, to Path, depth int) error {
	info, err := from.FS.Stat(ctx, from.Path)
	switch {
	case err != nil:
		return err
	case !info.Dir:
		return copyFile(ctx, from, to)
	case depth == 0:
		return fmt.Errorf("%v is more than %d folders deep: it may hold a link to itself, or the staging folder", from, maxCopyDepth)
	}
	children, err := from.FS.List(ctx, from.Path)
	if err == nil {
		err = to.FS.MkdirAll(ctx, to.Path)
	}
	for _, child := range children {
		if err == nil {
			err = copyAll(ctx, from.At(child.Path), to.Join(path.Base(child.Path)), depth-1)
		}
	}
	return err
}

func copyFile(ctx context.Context, from, to Path) error {
	r, err := from.FS.Open(ctx, from.Path, 0)
	if err != nil {
		return err
	}
	defer r.Close()
	w, err := to.FS.Create(ctx, to.Path)
	if err != nil {
		return err
	}
	_, err = io.Copy(w, r)
	return cmp.Or(err, w.Close())
}
