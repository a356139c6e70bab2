package localize

import (
	"context"
	"crypto/sha256"
	"errors"
	"hash"
	"io"

	"github.com/bobbin-cluster/bobbin/internal/parcel"
)

// ReadChunk fetches a part of a parcel from the manager, and the size of the whole.
type ReadChunk func(ctx context.Context, o parcel.Owner, d parcel.Digest, offset int64) (data []byte, sizeBytes int64, err error)

var errDigest = errors.New("what the manager holds does not match its digest: submit the application again")

func (f folder) fetchParcel(read ReadChunk, o Order) error {
	ref, err := parcel.Parse(o.Source)
	if err != nil {
		return err
	}
	r := &parcelReader{want: ref.Digest, sum: sha256.New(), chunk: func(offset int64) ([]byte, int64, error) {
		return read(f.ctx, parcel.Owner{App: o.App, User: o.User}, ref.Digest, offset)
	}}
	if err := r.next(); err != nil {
		return err
	}
	c := o.content(r, r.sizeBytes, o.Modified)
	if ref.Folder {
		c.packing = tarred
	}
	return f.receive(c)
}

// parcelReader gives the last chunk only if the whole is right.
type parcelReader struct {
	chunk func(offset int64) ([]byte, int64, error)
	want  parcel.Digest
	sum   hash.Hash

	unread            []byte
	offset, sizeBytes int64
	err               error
}

func (r *parcelReader) next() (err error) {
	var data []byte
	if data, r.sizeBytes, err = r.chunk(r.offset); err != nil {
		return err
	}
	r.sum.Write(data)
	if r.offset += int64(len(data)); r.offset >= r.sizeBytes || len(data) == 0 {
		if parcel.DigestOf(r.sum.Sum(nil)) != r.want {
			return errDigest
		}
		r.err = io.EOF
	}
	r.unread = data
	return nil
}

func (r *parcelReader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 && r.err == nil {
		if err := r.next(); err != nil {
			r.err = err
		}
	}
	if len(r.unread) == 0 {
		return 0, r.err
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}
