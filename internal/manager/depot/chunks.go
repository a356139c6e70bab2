package depot

import (
	"context"

	"github.com/bobbin-cluster/bobbin/internal/parcel"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

const (
	// maxWriting is how many chunks a submission can find ahead of it in the store's log.
	maxWriting       = 4
	maxWaitingWrites = 128 // each holds its chunk in memory
	maxReading       = 8
	maxWaitingReads  = 16 << 10
)

// gate lets a few through at once, and refuses those that find its queue full.
type gate struct{ inside, admitted chan struct{} }

func newGate(inside, waiting int) gate {
	return gate{make(chan struct{}, inside), make(chan struct{}, inside+waiting)}
}

func (g gate) pass(ctx context.Context, f func() error) error {
	select {
	case g.admitted <- struct{}{}:
		defer func() { <-g.admitted }()
	default:
		return protocol.Refuse(protocol.ErrNotReady, "the manager is busy with other applications' files: try again shortly")
	}
	select {
	case g.inside <- struct{}{}:
		defer func() { <-g.inside }()
		return f()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (d *Depot) locate(o parcel.Owner, digest parcel.Digest, offset int64) (*upload, error) {
	u := d.find(o)
	if u == nil {
		return nil, errGone(o)
	}
	switch size, listed := u.sizes[digest]; {
	case !listed:
		return nil, errGone(o)
	case offset < 0 || offset >= max(size, 1) || offset%parcel.ChunkBytes != 0:
		return nil, protocol.Refuse(protocol.ErrInvalid, "no chunk begins at byte %d of a file of %d", offset, size)
	}
	return u, nil
}

func (u *upload) chunkBytes(digest parcel.Digest, offset int64) int {
	return int(min(u.sizes[digest]-offset, parcel.ChunkBytes))
}

// Write stores a chunk. It is for the nodes to check that the whole matches its digest.
func (d *Depot) Write(ctx context.Context, o parcel.Owner, digest parcel.Digest, offset int64, data []byte) error {
	u, err := d.locate(o, digest, offset)
	if err != nil {
		return err
	}
	if want := u.chunkBytes(digest, offset); len(data) != want {
		return protocol.Refuse(protocol.ErrInvalid, "the chunk at byte %d has %d bytes, not %d", offset, len(data), want)
	}
	u.touch()
	return d.writing.pass(ctx, func() error {
		u.mu.RLock()
		defer u.mu.RUnlock()
		if u.removed || !u.stored {
			return errGone(o)
		}
		return d.store.SaveChunk(o, digest, offset, data)
	})
}

// Read returns a chunk, and the size of its parcel.
func (d *Depot) Read(ctx context.Context, o parcel.Owner, digest parcel.Digest, offset int64) (data []byte, sizeBytes int64, err error) {
	u, err := d.locate(o, digest, offset)
	if err != nil {
		return nil, 0, err
	}
	err = d.reading.pass(ctx, func() (err error) {
		data, err = d.store.Chunk(o, digest, offset)
		return err
	})
	if err == nil && len(data) != u.chunkBytes(digest, offset) {
		err = protocol.Refuse(protocol.ErrInvalid, "its upload was never finished: submit the application again")
	}
	return data, u.sizes[digest], err
}
