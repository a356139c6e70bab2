package ledger

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// A digest lets a listing pass over an application without decoding it. It is
// the time of submission in 8 bytes, then a mark of 4 for each thing that a filter
// can ask for. Marks can collide, so whatever passes is checked in full.
//
// Digests are stored: how a mark is made is part of the store's format.
const timeBytes, markBytes = 8, 4

func marks[T any](kind byte, values []T, text func(T) string) []uint32 {
	return wire.Each(values, func(v T) uint32 { return crc32.ChecksumIEEE(append([]byte{kind}, text(v)...)) })
}

// marks returns a list for each of the filter's conditions, one of whose marks a digest must have.
func (f Filter) marks() [][]uint32 {
	same := func(s string) string { return s }
	lists := [][]uint32{
		marks('s', f.States, protocol.AppState.String),
		marks('o', f.Outcomes, protocol.Outcome.String),
		marks('u', f.Users, same),
		marks('q', f.Queues, func(queue string) string { return queue[strings.LastIndexByte(queue, '.')+1:] }),
		marks('t', f.Types, strings.ToLower),
		marks('g', f.Tags, strings.ToLower),
	}
	if f.Name != "" {
		lists = append(lists, marks('n', []string{f.Name}, same))
	}
	return slices.DeleteFunc(lists, func(list []uint32) bool { return list == nil })
}

func digestOf(r protocol.AppReport) []byte {
	all := Filter{
		States: []protocol.AppState{r.State}, Outcomes: []protocol.Outcome{r.Outcome}, Users: []string{r.User},
		Queues: strings.Split(r.Queue, "."), Types: []string{r.Type}, Tags: r.Tags, Name: r.Name,
	}
	digest := binary.BigEndian.AppendUint64(nil, uint64(wire.Millis(r.Submitted)))
	for _, mark := range slices.Concat(all.marks()...) {
		digest = binary.BigEndian.AppendUint32(digest, mark)
	}
	return digest
}

// sieve is a filter on digests.
type sieve struct {
	marks     [][]uint32
	submitted Span
	// earliestMillis ends a listing: what finished before it was also submitted before it.
	earliestMillis int64
}

func (f Filter) sieve() sieve {
	return sieve{marks: f.marks(), submitted: f.Submitted, earliestMillis: max(f.Finished.Begin, f.Submitted.Begin)}
}

func (s *sieve) passes(digest []byte) bool {
	if len(digest) < timeBytes || !s.submitted.holds(int64(binary.BigEndian.Uint64(digest))) {
		return false
	}
	for _, wanted := range s.marks {
		if !hasAny(digest[timeBytes:], wanted) {
			return false
		}
	}
	return true
}

func hasAny(marks []byte, wanted []uint32) bool {
	for ; len(marks) >= markBytes; marks = marks[markBytes:] {
		if slices.Contains(wanted, binary.BigEndian.Uint32(marks)) {
			return true
		}
	}
	return false
}
