// Package depot keeps the files that clients upload for their applications,
// within bounds, until those applications end. Only the list of them is in memory.
package depot

import (
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/parcel"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// Store is where a depot's content is durable.
type Store interface {
	Uploads() (map[parcel.Owner]parcel.Sizes, error)
	SaveUpload(parcel.Owner, parcel.Sizes) error
	DeleteUpload(parcel.Owner, parcel.Sizes) error
	SaveChunk(o parcel.Owner, d parcel.Digest, offset int64, data []byte) error
	Chunk(o parcel.Owner, d parcel.Digest, offset int64) ([]byte, error)
}

// Stage is how far an upload's application has come.
type Stage uint8

// The stages.
const (
	Unsubmitted Stage = iota // by the upload's user, at any rate
	Live
	Ended
)

// Depot is safe for concurrent use.
type Depot struct {
	settings Settings
	store    Store
	stage    func(parcel.Owner) (Stage, error)

	writing, reading gate
	sweeping         sync.Mutex

	mu         sync.Mutex
	uploads    map[parcel.Owner]*upload
	userBytes  map[string]int64
	totalBytes int64
}

type upload struct {
	sizes parcel.Sizes
	heard atomic.Pointer[time.Time] // when its client last was

	// mu is shared by writes of chunks, so that none can outlive the upload.
	mu      sync.RWMutex
	stored  bool
	removed bool
}

func (u *upload) touch() { u.heard.Store(new(time.Now())) }

// charge is the room that an upload takes. Its floor bounds the number of uploads too.
func charge(sizes parcel.Sizes) (bytes int64) {
	const recordBytes = 64
	for _, size := range sizes {
		bytes += size
	}
	return max(bytes, parcel.ChunkBytes, int64(len(sizes))*recordBytes)
}

// Open takes over the uploads in a store.
func Open(settings Settings, store Store, stage func(parcel.Owner) (Stage, error)) (*Depot, error) {
	stored, err := store.Uploads()
	if err != nil {
		return nil, err
	}
	d := &Depot{
		settings: settings, store: store, stage: stage, writing: newGate(maxWriting, maxWaitingWrites), reading: newGate(maxReading, maxWaitingReads),
		uploads: map[parcel.Owner]*upload{}, userBytes: map[string]int64{},
	}
	for owner, sizes := range stored {
		d.add(owner, sizes).stored = true
	}
	return d, nil
}

func (d *Depot) add(o parcel.Owner, sizes parcel.Sizes) *upload {
	u := &upload{sizes: sizes}
	u.touch()
	d.uploads[o] = u
	d.account(o.User, charge(sizes))
	return u
}

func (d *Depot) account(user string, bytes int64) {
	d.totalBytes += bytes
	if d.userBytes[user] += bytes; d.userBytes[user] == 0 {
		delete(d.userBytes, user)
	}
}

// MaxBytes returns the most that one application could ever be given room for.
func (d *Depot) MaxBytes() int64 {
	return min(d.settings.AppBytes, d.settings.UserBytes, d.settings.ClusterBytes)
}

// Begin reserves room for all of an application's parcels, or refuses before any is sent.
func (d *Depot) Begin(o parcel.Owner, sizes parcel.Sizes) error {
	if err := d.check(sizes); err != nil {
		return err
	}
	u, err := d.reserve(o, sizes)
	if err != nil && d.Sweep() == nil { // the room may be held by applications that have just ended
		u, err = d.reserve(o, sizes)
	}
	if err != nil {
		return err
	}
	u.touch()
	u.mu.Lock()
	defer u.mu.Unlock()
	switch {
	case u.removed:
		return errGone(o)
	case !maps.Equal(u.sizes, sizes):
		return protocol.Refuse(protocol.ErrInvalid, "other files were uploaded for %v: ask for a new application id", o.App)
	case !u.stored:
		err = d.store.SaveUpload(o, sizes)
		u.stored = err == nil
	}
	return err
}

func (d *Depot) check(sizes parcel.Sizes) error {
	if len(sizes) > parcel.MaxCount {
		return protocol.Refuse(protocol.ErrInvalid, "an application may upload %d files, not %d: put them in a folder or an archive", parcel.MaxCount, len(sizes))
	}
	left := d.settings.AppBytes
	for _, size := range sizes {
		if size < 0 || size > left {
			return protocol.Refuse(protocol.ErrInvalid, "the application's files take more than the %d MiB that %s allows: %s",
				d.settings.AppBytes>>20, parcel.MaxSizeKey, parcel.Remedy)
		}
		left -= size
	}
	return nil
}

func (d *Depot) reserve(o parcel.Owner, sizes parcel.Sizes) (*upload, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	full := func(whose string, held, limit int64, key string) error {
		return protocol.Refuse(protocol.ErrInvalid, "the files of %s applications take %d of the %d MiB that %s allows, which leaves too little: wait for some to end, or %s",
			whose, held>>20, limit>>20, key, parcel.Remedy)
	}
	switch bytes := charge(sizes); {
	case d.uploads[o] != nil:
		return d.uploads[o], nil
	case d.userBytes[o.User]+bytes > d.settings.UserBytes:
		return nil, full(o.User+"'s", d.userBytes[o.User], d.settings.UserBytes, userKey)
	case d.totalBytes+bytes > d.settings.ClusterBytes:
		return nil, full("all", d.totalBytes, d.settings.ClusterBytes, clusterKey)
	}
	return d.add(o, sizes), nil
}

func (d *Depot) find(o parcel.Owner) *upload {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.uploads[o]
}

func errGone(o parcel.Owner) error {
	return protocol.Refuse(protocol.ErrInvalid, "the manager holds no such file for %v of user %s: files go when their application ends, or if it is not submitted within %v",
		o.App, o.User, patience)
}
