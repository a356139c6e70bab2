package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/minio/minio-go/v7"
)

func (s *s3FS) Open(ctx context.Context, path string, offset int64) (io.ReadCloser, error) {
	r := &s3Reader{ctx: ctx, fs: s, path: path, offset: offset, body: http.NoBody}
	var err error = errIsDir
	if path != "/" {
		err = r.request()
	}
	// Some servers give a folder as an empty object.
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey || err == nil && r.empty {
		if isFolder, _ := s.isFolder(ctx, path); isFolder {
			err = errIsDir
		}
	}
	if err != nil {
		r.Close()
		return nil, s.explain("open", path, err)
	}
	return r, nil
}

// s3Reader reads an object, and goes on from where a connection broke, as one
// does that a slow task leaves idle.
type s3Reader struct {
	ctx    context.Context
	fs     *s3FS
	path   string
	offset int64
	empty  bool
	etag   string        // of the version being read
	body   io.ReadCloser // of the latest request
}

func (r *s3Reader) request() error {
	var options minio.GetObjectOptions
	if r.offset > 0 {
		options.Set("Range", fmt.Sprintf("bytes=%d-", r.offset))
	}
	body, object, header, err := r.fs.core.GetObject(r.ctx, r.fs.bucket, objectKey(r.path), options)
	switch {
	case minio.ToErrorResponse(err).StatusCode == http.StatusRequestedRangeNotSatisfiable && r.etag == "":
		r.empty = true
		return nil
	case err != nil:
		return err
	case r.offset > 0 && header.Get("Content-Range") == "" && object.Size > 0:
		err = errors.New("the server does not serve parts of objects")
	case r.etag != "" && r.etag != object.ETag:
		err = errors.New("it was replaced while it was being read: run again once nothing writes to it")
	default:
		r.body, r.etag, r.empty = body, object.ETag, object.Size <= 0
		return nil
	}
	body.Close()
	return err
}

func (r *s3Reader) Read(p []byte) (int, error) {
	for attempt := 1; ; attempt++ {
		if r.ctx.Err() != nil {
			return 0, r.fs.explain("read", r.path, context.Cause(r.ctx))
		}
		n, err := r.body.Read(p)
		r.offset += int64(n)
		switch {
		case err == nil || err == io.EOF: //nolint:errorlint // any other EOF is a broken connection
			return n, err
		case n > 0:
			return n, nil // the next read fails too
		case attempt < r.fs.attempts:
			r.body.Close()
			err = r.request()
		}
		if err != nil {
			return 0, r.fs.explain("read", r.path, err)
		}
	}
}

func (r *s3Reader) Close() error { return r.body.Close() }
