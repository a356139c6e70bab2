package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/hashicorp/raft"
	"google.golang.org/protobuf/proto"

	"github.com/bobbin-cluster/bobbin/internal/manager/storepb"
)

// An entry of the log holds a batch. Its extensions hold the term that wrote it,
// and a checksum of both.

const termBytes, sumBytes = 8, crc32.Size

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// seal returns value followed by a checksum that covers what it belongs to as well.
func seal(owner, value []byte) []byte {
	return binary.BigEndian.AppendUint32(slices.Clip(value), sum(owner, value))
}

func unseal(owner, sealed []byte) (value []byte, ok bool) {
	n := len(sealed) - sumBytes
	if n < 0 || binary.BigEndian.Uint32(sealed[n:]) != sum(owner, sealed[:n]) {
		return nil, false
	}
	return sealed[:n:n], true
}

func sum(owner, value []byte) uint32 {
	return crc32.Update(crc32.Checksum(owner, castagnoli), castagnoli, value)
}

func encodeEntry(writes []Write, term uint64) (raft.Log, error) {
	data, err := proto.Marshal(encodeBatch(writes))
	return raft.Log{Data: data, Extensions: seal(data, binary.BigEndian.AppendUint64(nil, term))}, err
}

func decodeEntry(entry *raft.Log) (batch *storepb.Batch, term uint64, err error) {
	number, ok := unseal(entry.Data, entry.Extensions)
	if batch = new(storepb.Batch); !ok || len(number) != termBytes || proto.Unmarshal(entry.Data, batch) != nil {
		return nil, 0, fmt.Errorf("entry %d of its log is damaged", entry.Index)
	}
	return batch, binary.BigEndian.Uint64(number), checkBatch(batch)
}

func encodeBatch(writes []Write) *storepb.Batch {
	batch := &storepb.Batch{Version: formatVersion}
	for _, w := range writes {
		batch.Writes = append(batch.Writes, &storepb.Write{Table: string(w.Table), Key: w.Key, Value: w.Value})
	}
	return batch
}

var errNewer = errors.New("run the release that wrote it")

func checkBatch(batch *storepb.Batch) error {
	switch version := batch.GetVersion(); {
	case version > formatVersion:
		return fmt.Errorf("it has format %d, but this release reads format %d: %w", version, formatVersion, errNewer)
	case version == 0:
		return errors.New("it has no format")
	}
	return nil
}
