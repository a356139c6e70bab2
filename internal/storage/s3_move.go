package storage

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"
)

// copiesAtOnce is how many objects a rename copies at a time.
const copiesAtOnce = 8

// Rename copies everything before it removes anything, so a failure loses nothing.
func (s *s3FS) Rename(ctx context.Context, from, to string) error {
	return s.explain("rename "+s.location(from)+" to", to, s.rename(ctx, from, to))
}

func (s *s3FS) rename(ctx context.Context, from, to string) error {
	source, err := s.stat(ctx, from)
	if err != nil {
		return err
	}
	if _, err := s.stat(ctx, to); err == nil {
		return fs.ErrExist
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if strings.HasPrefix(objectKey(to), folderKey(from)) {
		return errors.New("nothing can be moved into itself")
	}
	if exists, err := s.isFolder(ctx, path.Dir(to)); err != nil {
		return err
	} else if !exists {
		return fs.ErrNotExist
	}
	objects, err := s.contents(ctx, source)
	if err != nil {
		return err
	}
	copies, copyCtx := errgroup.WithContext(ctx)
	copies.SetLimit(copiesAtOnce)
	for _, object := range objects {
		copies.Go(func() error {
			return s.copy(copyCtx, object, objectKey(to)+strings.TrimPrefix(object.key, objectKey(from)))
		})
	}
	if err := copies.Wait(); err != nil {
		return err
	}
	return s.remove(ctx, from, objects)
}

// contents returns the keys and sizes of the objects that make up a file or a folder.
func (s *s3FS) contents(ctx context.Context, of Info) (objects []storedObject, _ error) {
	if !of.Dir {
		return []storedObject{{objectKey(of.Path), of.SizeBytes}}, nil
	}
	for object, err := range s.objects(ctx, minio.ListObjectsOptions{Prefix: folderKey(of.Path), Recursive: true}) {
		if err != nil {
			return nil, err
		}
		objects = append(objects, storedObject{object.Key, object.Size})
	}
	return objects, nil
}

type storedObject struct {
	key       string
	sizeBytes int64
}

func (s *s3FS) copy(ctx context.Context, from storedObject, toKey string) (err error) {
	const maxSingleCopyBytes = 5 << 30
	source, target := minio.CopySrcOptions{Bucket: s.bucket, Object: from.key}, minio.CopyDestOptions{Bucket: s.bucket, Object: toKey}
	switch {
	case s.refusal != nil:
		err = s.refusal
	case from.sizeBytes == 0: // as markers are, which not every server can copy
		err = s.put(ctx, toKey, nil)
	case from.sizeBytes <= maxSingleCopyBytes:
		_, err = s.client.CopyObject(ctx, target, source)
	default:
		_, err = s.client.ComposeObject(ctx, target, source)
	}
	return err
}

func (s *s3FS) RemoveAll(ctx context.Context, path string) error {
	if path == "/" {
		return s.explain("remove", path, errors.New("a whole bucket is never removed: name a folder in it"))
	}
	info, err := s.stat(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var objects []storedObject
	if err == nil {
		objects, err = s.contents(ctx, info)
	}
	if err == nil {
		err = s.remove(ctx, path, objects)
	}
	return s.explain("remove", path, err)
}

// remove removes the objects of a file or folder, and keeps the folder that it was in.
func (s *s3FS) remove(ctx context.Context, name string, objects []storedObject) error {
	// Some servers keep real folders, which go only if they are named after what they held.
	named := map[string]bool{}
	for _, object := range objects {
		named[object.key] = true
		for i := len(objectKey(name)); i < len(object.key); i++ {
			if object.key[i] == '/' {
				named[object.key[:i+1]] = true
			}
		}
	}
	results, err := s.client.RemoveObjectsWithIter(ctx, s.bucket, func(yield func(minio.ObjectInfo) bool) {
		for _, key := range slices.Backward(slices.Sorted(maps.Keys(named))) {
			if !yield(minio.ObjectInfo{Key: key}) {
				return
			}
		}
	}, minio.RemoveObjectsOptions{})
	if err != nil {
		return err
	}
	for result := range results {
		if result.Err != nil {
			return result.Err
		}
	}
	exists, err := s.isFolder(ctx, path.Dir(name))
	if err == nil && !exists {
		err = s.put(ctx, folderKey(path.Dir(name)), nil)
	}
	if minio.ToErrorResponse(err).StatusCode == http.StatusForbidden {
		return nil // it is above the user's own prefix
	}
	return err
}
