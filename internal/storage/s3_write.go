package storage

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"io"
	"path"

	"github.com/minio/minio-go/v7"
)

const maxParts = 10_000

// partBytes returns the size of the part that has so many before it. Parts start
// small, since two are in memory, and grow so that S3's 10,000 hold 234 GiB.
func partBytes(before int) int { return 8 << 20 << min(before/2000, 2) }

func (s *s3FS) Create(ctx context.Context, name string) (io.WriteCloser, error) {
	isFolder, err := s.isFolder(ctx, name)
	switch {
	case err != nil:
	case isFolder:
		err = errIsDir
	case s.refusal != nil:
		err = s.refusal
	default:
		_, err = s.mayBeFolder(ctx, path.Dir(name))
	}
	if err != nil {
		return nil, s.explain("create", name, err)
	}
	u := &upload{ctx: ctx, fs: s, path: name}
	return &writer{ctx: ctx, to: u, finish: u.finish, discard: u.discard}, nil
}

func (s *s3FS) put(ctx context.Context, key string, data []byte) error {
	_, err := s.core.PutObject(ctx, s.bucket, key, bytes.NewReader(data), int64(len(data)), checksum(data), "",
		minio.PutObjectOptions{DisableContentSha256: true})
	return err
}

// checksum is the one that every S3 server verifies.
func checksum(data []byte) string {
	sum := md5.Sum(data)
	return base64.StdEncoding.EncodeToString(sum[:])
}

// upload writes an object: a small one in one request, and a large one in parts,
// each of which is sent while the next is filled.
type upload struct {
	ctx  context.Context
	fs   *s3FS
	path string

	filling, sending []byte
	id               string // of the multipart upload, once there is one
	parts            []minio.CompletePart
	sent             chan error // how sending ends; nil if nothing is on its way
}

func (u *upload) Write(p []byte) (written int, _ error) {
	for written < len(p) {
		limit := partBytes(len(u.parts))
		if len(u.filling) == limit {
			if err := u.send(); err != nil {
				return written, u.fs.explain("write", u.path, err)
			}
			continue
		}
		n := min(len(p)-written, limit-len(u.filling))
		if need := len(u.filling) + n; need > cap(u.filling) && need > limit/8 {
			u.filling = append(make([]byte, 0, limit), u.filling...) // append would overshoot
		}
		u.filling = append(u.filling, p[written:written+n]...)
		written += n
	}
	return written, nil
}

// send starts to send what has been filled, once the part before it has arrived.
func (u *upload) send() (err error) {
	if err := u.await(); err != nil {
		return err
	}
	if len(u.parts) == maxParts {
		return errors.New("a file on S3 holds at most 234 GiB: write several, as with more reducers")
	}
	if u.id == "" {
		// If this were cut short, an upload might exist that nobody could abort.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(u.ctx), u.fs.idleTimeout)
		defer cancel()
		if u.id, err = u.fs.core.NewMultipartUpload(ctx, u.fs.bucket, objectKey(u.path), minio.PutObjectOptions{}); err != nil {
			return err
		}
	}
	u.parts = append(u.parts, minio.CompletePart{PartNumber: len(u.parts) + 1})
	u.filling, u.sending, u.sent = u.sending[:0], u.filling, make(chan error, 1)
	go func(part *minio.CompletePart, data []byte, sent chan<- error) {
		stored, err := u.fs.core.PutObjectPart(u.ctx, u.fs.bucket, objectKey(u.path), u.id, part.PartNumber,
			bytes.NewReader(data), int64(len(data)), minio.PutObjectPartOptions{Md5Base64: checksum(data), DisableContentSha256: true})
		part.ETag = stored.ETag
		sent <- err
	}(&u.parts[len(u.parts)-1], u.sending, u.sent)
	return nil
}

func (u *upload) await() (err error) {
	if u.sent != nil {
		err, u.sent = <-u.sent, nil
	}
	return err
}

func (u *upload) finish() error {
	if u.id == "" {
		return u.fs.explain("write", u.path, u.fs.put(u.ctx, objectKey(u.path), u.filling))
	}
	err := u.send()
	if err == nil {
		err = u.await()
	}
	if err == nil {
		_, err = u.fs.core.CompleteMultipartUpload(u.ctx, u.fs.bucket, objectKey(u.path), u.id, u.parts, minio.PutObjectOptions{})
	}
	return u.fs.explain("write", u.path, err)
}

// discard aborts the upload, whose parts would otherwise be kept, unseen and charged for.
func (u *upload) discard() error {
	if u.id == "" {
		return nil
	}
	_ = u.await() // a part that arrived after the abort would stay
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
	defer cancel()
	return u.fs.explain("abort the upload of", u.path, u.fs.core.AbortMultipartUpload(ctx, u.fs.bucket, objectKey(u.path), u.id))
}
