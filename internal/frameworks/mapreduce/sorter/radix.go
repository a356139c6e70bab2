package sorter

import (
	"bytes"
	"cmp"
	"math/bits"
	"slices"
)

// entry stands for a record while it is sorted.
type entry struct {
	prefix    prefix
	offset    uint32 // in the buffer, so it also gives the order of arrival
	partition uint32
}

const (
	entryBytes = 16
	// insertionLimit is the most entries for which insertion beats a radix pass.
	insertionLimit = 40
	// radixDepthBytes bounds the recursion for keys that share a long start.
	radixDepthBytes = 20 * prefixBytes
)

// sortByKey sorts entries whose keys agree in their first depth bytes, and whose
// prefixes hold the bytes after those. It visits a record only to break a tie.
func (b *buffer) sortByKey(entries, spare []entry, depth int) {
	sortByPrefix(entries, spare)
	for start, end := 0, 0; start < len(entries); start = end {
		p := entries[start].prefix
		for end++; end < len(entries) && entries[end].prefix == p; {
			end++
		}
		switch tied := entries[start:end]; {
		case len(tied) == 1 || p.decides():
		case depth >= radixDepthBytes:
			b.sortByFunc(tied, bytes.Compare)
		default:
			for i := range tied {
				tied[i].prefix = prefixOf(b.at(tied[i].offset).Key()[depth+prefixBytes:])
			}
			b.sortByKey(tied, spare, depth+prefixBytes)
		}
	}
}

func (b *buffer) sortByFunc(entries []entry, compare func(a, b []byte) int) {
	slices.SortFunc(entries, func(x, y entry) int {
		if c := compare(b.at(x.offset).Key(), b.at(y.offset).Key()); c != 0 {
			return c
		}
		return cmp.Compare(x.offset, y.offset)
	})
}

// sortByPrefix is a stable radix sort, from the highest bits in which the prefixes differ.
func sortByPrefix(entries, spare []entry) {
	if len(entries) <= insertionLimit {
		for i := 1; i < len(entries); i++ {
			e, j := entries[i], i
			for ; j > 0 && entries[j-1].prefix > e.prefix; j-- {
				entries[j] = entries[j-1]
			}
			entries[j] = e
		}
		return
	}
	var differ prefix
	for i := range entries {
		differ |= entries[i].prefix ^ entries[0].prefix
	}
	if differ == 0 {
		return
	}
	shift := uint(max(bits.Len64(uint64(differ))-8, 0)) & 63
	var next [256]uint32
	for i := range entries {
		next[byte(entries[i].prefix>>shift)]++
	}
	countsToStarts(next[:])
	for _, e := range entries {
		digit := byte(e.prefix >> shift)
		spare[next[digit]] = e
		next[digit]++
	}
	copy(entries, spare)
	var start uint32
	for _, end := range &next {
		if end-start > 1 {
			sortByPrefix(entries[start:end], spare)
		}
		start = end
	}
}

func countsToStarts(counts []uint32) {
	var sum uint32
	for i, n := range counts {
		counts[i] = sum
		sum += n
	}
}
