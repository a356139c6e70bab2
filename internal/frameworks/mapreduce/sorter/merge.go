package sorter

import (
	"bytes"
	"math"
	"slices"
)

// Merging says how runs are merged.
type Merging struct {
	// Compare orders keys. If nil, their bytes do.
	Compare func(a, b []byte) int
	// MergeBytes and MergeFactor bound the buffers and the number of the runs on
	// disk that are read at once. Two always may be.
	MergeBytes, MergeFactor int
}

// Merge returns the records of all the runs. Of equal keys, those of an earlier
// run come first. If the runs are too many to read at once, it first merges
// neighbours into the store, and no more of them than it must.
func (m Merging) Merge(store *Store, runs []Run) (*Merger, error) {
	var rewritten int64
	for m.reach(runs) < len(runs) {
		var merged []Run
		for len(runs) > 1 && !m.fit(merged, runs) {
			n := m.reach(runs)
			longer, records, err := store.write(1, func(_ int, w *Writer) error {
				group, err := m.open(runs[:n])
				if err != nil {
					return err
				}
				defer group.Close()
				return w.addAll(group)
			})
			if err != nil {
				return nil, err
			}
			merged, runs, rewritten = append(merged, longer[0]), runs[n:], rewritten+records
		}
		runs = append(merged, runs...)
	}
	merger, err := m.open(runs)
	if err != nil {
		return nil, err
	}
	merger.Rewritten = rewritten
	return merger, nil
}

func (m Merging) fit(a, b []Run) bool {
	all := slices.Concat(a, b)
	return m.reach(all) == len(all)
}

// reach returns how many of the first runs can be read at once.
func (m Merging) reach(runs []Run) int {
	var onDisk, bufferBytes int
	for i, run := range runs {
		if n := run.bufferBytes(); n > 0 {
			onDisk, bufferBytes = onDisk+1, bufferBytes+n
			if onDisk > 2 && (onDisk > m.MergeFactor || bufferBytes > m.MergeBytes) {
				return i
			}
		}
	}
	return len(runs)
}

// Merger is the Source of merged runs: a tree of losers, in which a record costs
// one comparison of prefixes for each level.
type Merger struct {
	// Rewritten is how many records earlier passes wrote to disk.
	Rewritten int64

	compare func(a, b []byte) int
	custom  bool // prefixes say nothing of compare's order
	cursors []cursor
	tree    []player // the winner, then the loser of each match; match i is between 2i and 2i+1
	buffers []byte
	started bool
	err     error

	readBytes, totalBytes int64
}

type player struct {
	prefix prefix
	cursor int
}

// exhausted is the prefix of a cursor at its end, and beyond that of any key.
const exhausted prefix = math.MaxUint64

func (m Merging) open(runs []Run) (_ *Merger, err error) {
	g := &Merger{compare: m.Compare, custom: m.Compare != nil, cursors: make([]cursor, len(runs)), tree: make([]player, max(len(runs), 1))}
	if !g.custom {
		g.compare = bytes.Compare
	}
	var bufferBytes int
	for _, run := range runs {
		bufferBytes += run.bufferBytes()
		g.totalBytes += run.sizeBytes
	}
	if bufferBytes > 0 {
		if g.buffers, err = mapRegion(bufferBytes); err != nil {
			return nil, err
		}
	}
	free := g.buffers
	for i, run := range runs {
		n := run.bufferBytes()
		if err := g.cursors[i].open(run, free[:n]); err != nil {
			g.Close()
			return nil, err
		}
		free = free[n:]
	}
	g.tree[0].prefix = exhausted
	if len(runs) > 0 {
		g.tree[0] = g.play(1)
	}
	return g, nil
}

// play fills the tree below a match, and returns its winner.
func (g *Merger) play(match int) player {
	if match >= len(g.cursors) {
		return g.advance(match - len(g.cursors))
	}
	winner, loser := g.play(2*match), g.play(2*match+1)
	if loser.prefix < winner.prefix || loser.prefix == winner.prefix && g.winsTie(loser, winner) {
		winner, loser = loser, winner
	}
	g.tree[match] = loser
	return winner
}

func (g *Merger) advance(i int) player {
	c := &g.cursors[i]
	ok, err := c.advance()
	switch {
	case !ok:
		if err != nil {
			g.err = err
		}
		return player{exhausted, i}
	case g.custom:
		return player{unfinished, i}
	}
	return player{prefixOf(c.record.Key()), i}
}

func (g *Merger) winsTie(a, b player) bool {
	if !a.prefix.decides() {
		if c := g.compare(g.cursors[a.cursor].record.Key(), g.cursors[b.cursor].record.Key()); c != 0 {
			return c < 0
		}
	}
	return a.cursor < b.cursor
}

// Next implements Source.
func (g *Merger) Next() (Record, bool) {
	tree := g.tree
	winner := tree[0]
	if g.started && winner.prefix != exhausted {
		winner = g.advance(winner.cursor)
		for match := (winner.cursor + len(tree)) / 2; match > 0; match /= 2 {
			other := tree[match]
			if other.prefix == winner.prefix {
				if g.winsTie(other, winner) {
					tree[match], winner = winner, other
				}
				continue
			}
			// Who wins is a coin toss, so this is written to compile without a branch.
			swap := 0
			if other.prefix < winner.prefix {
				swap = -1
			}
			cursors := (other.cursor ^ winner.cursor) & swap
			tree[match] = player{max(other.prefix, winner.prefix), other.cursor ^ cursors}
			winner = player{min(other.prefix, winner.prefix), winner.cursor ^ cursors}
		}
		tree[0] = winner
	}
	g.started = true
	if winner.prefix == exhausted || g.err != nil {
		return Record{}, false
	}
	r := g.cursors[winner.cursor].record
	g.readBytes += int64(len(r.raw))
	return r, true
}

// Err implements Source.
func (g *Merger) Err() error { return g.err }

// Fraction returns how much of the runs has been read, from 0 to 1.
func (g *Merger) Fraction() float64 { return float64(g.readBytes) / float64(max(g.totalBytes, 1)) }

// Close ends the life of the last record.
func (g *Merger) Close() {
	for i := range g.cursors {
		if file := g.cursors[i].opened; file != nil {
			file.Close()
		}
	}
	unmapRegion(g.buffers)
	g.buffers, g.tree[0].prefix = nil, exhausted
}
