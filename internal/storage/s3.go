package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

// s3FS is one bucket, laid out as Hadoop's S3A does it: a folder exists if any
// key starts with its name and a slash, which for an empty one is a marker.
type s3FS struct {
	s3Settings
	bucket string
	client *minio.Client
	core   minio.Core // the same, request by request
	end    context.CancelFunc
}

func newS3(r *conf.Reader, bucket string) (*s3FS, error) {
	if bucket == "" {
		return nil, errors.New("it names no bucket: write s3a://BUCKET/PATH")
	}
	settings, err := readS3Settings(r, bucket)
	if err = errors.Join(err, r.Err()); err != nil {
		return nil, err
	}
	keys, err := settings.credentials()
	if err != nil {
		return nil, err
	}
	transport, err := minio.DefaultTransport(settings.secure)
	if err != nil {
		return nil, err
	}
	client, err := minio.New(settings.endpoint, &minio.Options{
		Creds: keys, Secure: settings.secure, Region: settings.region, BucketLookup: settings.lookup,
		Transport: transport, MaxRetries: settings.attempts,
	})
	if err != nil {
		return nil, fmt.Errorf("check fs.s3a.endpoint: %w", err)
	}
	client.SetS3EnableDualstack(false) // private networks reach only the plain names
	life, end := context.WithCancel(context.Background())
	transport.DialContext, transport.ResponseHeaderTimeout = dialer{life, settings.connectTimeout, settings.idleTimeout}.dial, 0
	return &s3FS{s3Settings: settings, bucket: bucket, client: client, core: minio.Core{Client: client}, end: end}, nil
}

// Close implements [io.Closer].
func (s *s3FS) Close() error {
	s.end()
	return nil
}

func objectKey(path string) string { return path[1:] }

func folderKey(dir string) string { return strings.TrimPrefix(objectKey(dir)+"/", "/") }

func (s *s3FS) Stat(ctx context.Context, path string) (Info, error) {
	info, err := s.stat(ctx, path)
	return info, s.explain("stat", path, err)
}

func (s *s3FS) stat(ctx context.Context, path string) (Info, error) {
	if info, err := s.statFile(ctx, path); !errors.Is(err, fs.ErrNotExist) {
		return info, err
	}
	if found, err := s.isFolder(ctx, path); err != nil {
		return Info{}, err
	} else if !found {
		return Info{}, fs.ErrNotExist
	}
	return Info{Path: path, Dir: true}, nil
}

func (s *s3FS) statFile(ctx context.Context, path string) (Info, error) {
	if path == "/" {
		return Info{}, fs.ErrNotExist
	}
	object, err := s.client.StatObject(ctx, s.bucket, objectKey(path), minio.StatObjectOptions{})
	if minio.ToErrorResponse(err).StatusCode == http.StatusNotFound {
		return Info{}, fs.ErrNotExist
	}
	return s.fileInfo(path, object), err
}

// fileInfo keeps whole seconds, which is all that a HEAD tells us or a Java client.
func (s *s3FS) fileInfo(path string, object minio.ObjectInfo) Info {
	return Info{Path: path, SizeBytes: object.Size, Modified: object.LastModified.Truncate(time.Second), BlockBytes: s.blockBytes}
}

func (s *s3FS) isFolder(ctx context.Context, dir string) (bool, error) {
	for _, err := range s.objects(ctx, minio.ListObjectsOptions{Prefix: folderKey(dir), MaxKeys: 1}) {
		return err == nil, err
	}
	return dir == "/", nil
}

func (s *s3FS) objects(ctx context.Context, options minio.ListObjectsOptions) iter.Seq2[minio.ObjectInfo, error] {
	options.FetchOwner = new(false)
	return func(yield func(minio.ObjectInfo, error) bool) {
		for object := range s.client.ListObjectsIter(ctx, s.bucket, options) {
			if !yield(object, object.Err) || object.Err != nil {
				return
			}
		}
		if ctx.Err() != nil { // on which the library's listing just ends
			yield(minio.ObjectInfo{}, context.Cause(ctx))
		}
	}
}

func (s *s3FS) List(ctx context.Context, dir string) ([]Info, error) {
	var infos []Info
	prefix, exists := folderKey(dir), dir == "/"
	for object, err := range s.objects(ctx, minio.ListObjectsOptions{Prefix: prefix}) {
		if err != nil {
			return nil, s.explain("list", dir, err)
		}
		exists = true
		switch name, isDir := strings.CutSuffix(strings.TrimPrefix(object.Key, prefix), "/"); {
		case name == "" || name == "." || name == "..": // its own marker, or a key that no path can name
		case isDir:
			infos = append(infos, Info{Path: path.Join(dir, name), Dir: true})
		default:
			infos = append(infos, s.fileInfo(path.Join(dir, name), object))
		}
	}
	if !exists {
		_, err := s.statFile(ctx, dir)
		if err == nil {
			err = errNotDir
		}
		return nil, s.explain("list", dir, err)
	}
	slices.SortFunc(infos, func(a, b Info) int { return strings.Compare(a.Path, b.Path) })
	return infos, nil
}

func (s *s3FS) MkdirAll(ctx context.Context, dir string) error {
	exists, err := s.mayBeFolder(ctx, dir)
	if err == nil && !exists {
		err = s.put(ctx, folderKey(dir), nil)
	}
	return s.explain("mkdir", dir, err)
}

// mayBeFolder fails if dir is a file, or lies below one.
func (s *s3FS) mayBeFolder(ctx context.Context, dir string) (exists bool, err error) {
	if exists, err = s.isFolder(ctx, dir); exists || err != nil {
		return exists, err
	}
	if _, err = s.statFile(ctx, dir); err == nil {
		return false, errNotDir
	} else if !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	// A user's rights may end at a prefix, and what is above it is then not their concern.
	if _, err = s.mayBeFolder(ctx, path.Dir(dir)); minio.ToErrorResponse(err).StatusCode == http.StatusForbidden {
		err = nil
	}
	return false, err
}

func (*s3FS) Blocks(context.Context, Info) ([]Block, error) { return nil, nil }

func (*s3FS) AtomicRename() bool { return false }

func (*s3FS) Sync(context.Context, string) error { return nil }

func (s *s3FS) location(path string) string { return "s3a://" + s.bucket + path }

// explain puts an error of the library's into words that a user can act on. What
// a server says of credentials may quote them, so that is not passed on.
func (s *s3FS) explain(op, path string, err error) error {
	if err == nil {
		return nil
	}
	answer, answered := errors.AsType[minio.ErrorResponse](err)
	unanswered, isUnanswered := errors.AsType[*url.Error](err)
	switch {
	case isUnanswered && !errors.Is(err, context.Canceled):
		err = fmt.Errorf("%s does not answer (%w): check fs.s3a.endpoint, its http:// or https://, and fs.s3a.path.style.access", s.endpoint, unanswered.Err)
	case !answered:
	case answer.Code == minio.NoSuchBucket:
		err = fmt.Errorf("%s has no such bucket: create it, or check its name and fs.s3a.endpoint", s.endpoint)
	case answer.Code == minio.NoSuchKey:
		err = fs.ErrNotExist
	case answer.StatusCode == http.StatusForbidden || answer.StatusCode == http.StatusUnauthorized || strings.Contains(answer.Code, "Token"):
		err = fmt.Errorf("%w (%s): check the access key, the secret key, any session token, and the bucket's policy", fs.ErrPermission, answer.Code)
	case answer.StatusCode == http.StatusMovedPermanently || strings.HasPrefix(answer.Code, "Authorization"):
		err = fmt.Errorf("%s refused the request (%s): check fs.s3a.endpoint.region", s.endpoint, answer.Code)
	default:
		err = fmt.Errorf("%s answered %s: %w", s.endpoint, answer.Code, err)
	}
	return &fs.PathError{Op: op, Path: s.location(path), Err: err}
}
