package ledger

import (
	"encoding/binary"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/manager/store"
	"github.com/bobbin-cluster/bobbin/internal/manager/storepb"
	"github.com/bobbin-cluster/bobbin/internal/parcel"
)

const (
	uploadTable store.Table = "uploads" // owner to Upload
	chunkTable  store.Table = "chunks"  // owner, digest and offset to the bytes there
)

func ownerKey(o parcel.Owner) []byte { return append(appKey(o.App), o.User...) }

// chunkKey ends in parts of a fixed length, so no user's name can spell another's key.
func chunkKey(o parcel.Owner, d parcel.Digest, offset int64) []byte {
	return binary.BigEndian.AppendUint64(slices.Concat(ownerKey(o), d[:]), uint64(offset))
}

// Uploads returns every upload that has room reserved.
func (l *Ledger) Uploads() (map[parcel.Owner]parcel.Sizes, error) {
	uploads := map[parcel.Owner]parcel.Sizes{}
	return uploads, l.store.Scan(uploadTable, store.Ascending, func(key, value []byte) bool {
		m, sizes := &storepb.Upload{}, parcel.Sizes{}
		if err := proto.Unmarshal(value, m); err != nil {
			l.log.Error("the record of an application's files is damaged, so nodes cannot fetch them", "application", decodeAppKey(key), "error", err)
			return true
		}
		for _, p := range m.GetParcels() {
			sizes[parcel.DigestOf(p.GetSha256())] = p.GetSizeBytes()
		}
		uploads[parcel.Owner{App: wire.DecodeApp(m.GetApplication()), User: m.GetUser()}] = sizes
		return true
	})
}

// SaveUpload stores which parcels an owner has. It comes before their chunks.
func (l *Ledger) SaveUpload(o parcel.Owner, sizes parcel.Sizes) error {
	m := &storepb.Upload{Application: wire.EncodeApp(o.App), User: o.User}
	for digest, size := range sizes {
		m.Parcels = append(m.Parcels, &storepb.Parcel{Sha256: digest[:], SizeBytes: size})
	}
	return l.put(uploadTable, ownerKey(o), m)
}

// SaveChunk stores a part of a parcel.
func (l *Ledger) SaveChunk(o parcel.Owner, d parcel.Digest, offset int64, data []byte) error {
	return l.store.Commit([]store.Write{{Table: chunkTable, Key: chunkKey(o, d, offset), Value: data}})
}

// Chunk returns a part of a parcel, or nil.
func (l *Ledger) Chunk(o parcel.Owner, d parcel.Digest, offset int64) ([]byte, error) {
	return l.store.Get(chunkTable, chunkKey(o, d, offset))
}

// DeleteUpload removes an upload and its chunks together.
func (l *Ledger) DeleteUpload(o parcel.Owner, sizes parcel.Sizes) error {
	writes := []store.Write{{Table: uploadTable, Key: ownerKey(o)}}
	for digest, size := range sizes {
		for offset := int64(0); offset < size; offset += parcel.ChunkBytes {
			writes = append(writes, store.Write{Table: chunkTable, Key: chunkKey(o, digest, offset)})
		}
	}
	return l.store.Commit(writes)
}
