package sorter

import (
	"slices"
	"unsafe"
)

// buffer holds records until they are sorted. They fill its region from the
// front, and their entries from the back. The gap between always has room for a
// second copy of the entries, so sorting needs no other memory.
type buffer struct {
	region  []byte
	entries []entry // the same memory
	used    int     // bytes of records
	indexed int     // entries
}

func newBuffer(sizeBytes int) (buffer, error) {
	count := sizeBytes / entryBytes
	region, err := mapRegion(count * entryBytes)
	if err != nil {
		return buffer{}, err
	}
	return buffer{region: region, entries: unsafe.Slice((*entry)(unsafe.Pointer(&region[0])), count)}, nil
}

// fits reports whether there is room for one more record, with count entries in all.
func (b *buffer) fits(key, value []byte, count int) bool {
	return b.used+maxHeaderBytes+len(key)+len(value)+2*count*entryBytes <= len(b.region)
}

// store copies a record that fits, and returns its offset.
func (b *buffer) store(key, value []byte) uint32 {
	offset := b.used
	b.used = len(appendRecord(b.region[:offset], key, value))
	return uint32(offset)
}

func (b *buffer) index(key []byte, offset uint32, partition int) {
	b.indexed++
	b.entries[len(b.entries)-b.indexed] = entry{prefixOf(key), offset, uint32(partition)}
}

func (b *buffer) at(offset uint32) Record {
	r, _ := parse(b.region[offset:])
	return r
}

// sort empties the buffer, and returns the entries of each partition in order.
// They are valid until the next store.
func (b *buffer) sort(partitions int, compare func(a, b []byte) int) [][]entry {
	n := b.indexed
	b.used, b.indexed = 0, 0
	arrived := b.entries[len(b.entries)-n:] // the latest first
	sorted := b.entries[len(b.entries)-2*n:][:n]

	next := make([]uint32, partitions)
	for i := range arrived {
		next[arrived[i].partition]++
	}
	countsToStarts(next)
	for _, e := range slices.Backward(arrived) {
		sorted[next[e.partition]] = e
		next[e.partition]++
	}

	parts := make([][]entry, partitions)
	var start uint32
	for p, end := range next {
		parts[p], start = sorted[start:end], end
		if compare == nil {
			b.sortByKey(parts[p], arrived, 0)
		} else {
			b.sortByFunc(parts[p], compare)
		}
	}
	return parts
}

// gather is the Source of some sorted entries.
type gather struct {
	buffer  *buffer
	entries []entry
	warm    int  // how many of the first entries have had their records touched
	touched byte // keeps the compiler from dropping those loads
}

// Next visits the records in what is, to the cache, a random order. Touching a
// batch of them first lets the misses overlap.
func (g *gather) Next() (Record, bool) {
	const batch, cacheLineBytes = 32, 64
	if len(g.entries) == 0 {
		return Record{}, false
	}
	if g.warm == 0 {
		g.warm = min(batch, len(g.entries))
		region, sum := g.buffer.region, g.touched
		for _, e := range g.entries[:g.warm] {
			sum += region[e.offset] + region[min(int(e.offset)+cacheLineBytes, len(region)-1)]
		}
		g.touched = sum
	}
	offset := g.entries[0].offset
	g.entries = g.entries[1:]
	g.warm--
	return parse(g.buffer.region[offset:])
}

func (g *gather) Err() error { return nil }
