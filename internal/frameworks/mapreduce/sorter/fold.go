package sorter

import (
	"bytes"
	"hash/maphash"
	"math/bits"
)

// table finds the one record that the buffer holds for a key, by open addressing.
type table struct {
	seed     maphash.Seed
	slots    []slot // a power of two of them, at most half in use
	used     int
	maxSlots int
}

type slot struct {
	hash   uint32 // 0 if the slot is free
	offset uint32
}

func newTable(sizeBytes int) *table {
	const slotBytes = 8
	maxSlots := 1 << (bits.Len(uint(sizeBytes/slotBytes)) - 1)
	return &table{seed: maphash.MakeSeed(), slots: make([]slot, min(1024, maxSlots)), maxSlots: maxSlots}
}

// makeRoom reports whether the table can take another key.
func (t *table) makeRoom() bool {
	if t.used < len(t.slots)/2 {
		return true
	}
	if len(t.slots) == t.maxSlots {
		return false
	}
	old := t.slots
	t.slots = make([]slot, 2*len(old))
	for _, s := range old {
		if s.hash != 0 {
			t.place(s)
		}
	}
	return true
}

func (t *table) place(s slot) {
	mask := uint32(len(t.slots) - 1)
	i := s.hash & mask
	for t.slots[i].hash != 0 {
		i = (i + 1) & mask
	}
	t.slots[i] = s
}

// fold merges a value into its key's record, or starts that record.
func (s *Sorter) fold(key, value []byte) error {
	t := s.table
	hash := uint32(maphash.Bytes(t.seed, key)) | 1<<31
	mask := uint32(len(t.slots) - 1)
	for i := hash & mask; t.slots[i].hash != 0; i = (i + 1) & mask {
		found := &t.slots[i]
		if found.hash != hash {
			continue
		}
		r := s.buffer.at(found.offset)
		if !bytes.Equal(r.Key(), key) {
			continue
		}
		old := r.Value()
		sum := s.Fold(old, value)
		switch {
		case len(sum) == len(old):
			if len(sum) > 0 && &sum[0] != &old[0] {
				copy(old, sum)
			}
		case s.buffer.fits(key, sum, t.used):
			found.offset = s.buffer.store(key, sum)
		default:
			// Fold may have changed the old record, so the spill must leave it out.
			*found = slot{}
			return s.spillAndKeep(hash, key, bytes.Clone(sum))
		}
		return nil
	}
	if !t.makeRoom() || !s.buffer.fits(key, value, t.used+1) {
		return s.spillAndKeep(hash, key, value)
	}
	s.keep(hash, key, value)
	return nil
}

func (s *Sorter) spillAndKeep(hash uint32, key, value []byte) error {
	if err := s.spill(); err != nil {
		return err
	}
	if !s.buffer.fits(key, value, 1) {
		return s.spillAlone(key, value)
	}
	s.keep(hash, key, value)
	return nil
}

func (s *Sorter) keep(hash uint32, key, value []byte) {
	s.table.place(slot{hash, s.buffer.store(key, value)})
	s.table.used++
}

// indexTable gives the table's records their entries, and empties it. A key is
// thus partitioned once, however often it came.
func (s *Sorter) indexTable() {
	for _, found := range s.table.slots {
		if found.hash != 0 {
			key := s.buffer.at(found.offset).Key()
			s.buffer.index(key, found.offset, s.partition(key))
		}
	}
	clear(s.table.slots)
	s.table.used = 0
}
