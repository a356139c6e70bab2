package input

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sort"

	"golang.org/x/sync/errgroup"

	"github.com/bobbin-cluster/bobbin/internal/storage"
)

const (
	// MaxSplits is the most maps that a job may have.
	MaxSplits = 200_000

	// fewSmallFiles or fewer keep a map each, as in Hadoop.
	fewSmallFiles = 16
	// openBytes is how much could be read in the time that starting on a file takes.
	openBytes = 64 << 10
	// expansion is a guess at how much compressed text grows.
	expansion = 4
	maxHosts  = 3
)

var errTooManySplits = fmt.Errorf("the input makes more than %d splits; raise %s or %s", MaxSplits, maxSplitKey, minSplitKey)

// Plan finds the input files and divides them.
func Plan(ctx context.Context, mounts *storage.Mounts, s Settings) (Layout, error) {
	files, err := list(ctx, mounts, s)
	if err != nil {
		return Layout{}, err
	}
	layout := Layout{Files: len(files)}
	for _, f := range files {
		layout.TotalBytes += f.SizeBytes
	}
	if s.Maps > 0 {
		s.MaxSplitBytes = min(s.MaxSplitBytes, layout.TotalBytes/s.Maps)
	}
	small := 0
	for _, f := range files {
		if s.small(f) {
			small++
		}
	}
	combine := s.CombineSmallFiles && small > fewSmallFiles

	var d divider
	for _, f := range files {
		splitBytes := s.splitBytes(f)
		if combine && s.small(f) {
			d.addSmall(f, splitBytes)
		} else {
			d.addLarge(f, splitBytes, !Compressed(f.Path) && !overlapsItself(s.Delimiter))
		}
		if len(d.splits) > MaxSplits {
			return Layout{}, errTooManySplits
		}
	}
	d.close()
	layout.Splits, layout.Uncombined = d.splits, d.parts
	return layout, nil
}

func list(ctx context.Context, mounts *storage.Mounts, s Settings) ([]file, error) {
	if len(s.Paths) == 0 {
		return nil, errors.New("the job has no input")
	}
	l := lister{Settings: s}
	for _, location := range s.Paths {
		pattern, err := mounts.Resolve(ctx, location)
		if err != nil {
			return nil, err
		}
		if err := l.addPattern(ctx, pattern); err != nil {
			return nil, err
		}
	}
	lookups, ctx := errgroup.WithContext(ctx)
	lookups.SetLimit(16)
	for i := range l.files {
		f := &l.files[i]
		lookups.Go(func() (err error) {
			if err := cmp.Or(checkReadable(f.at), f.checkEmpty(ctx)); err != nil {
				return err
			}
			f.blocks, err = f.at.FS.Blocks(ctx, f.Info)
			return err
		})
	}
	return l.files, lookups.Wait()
}

func (s Settings) splitBytes(f file) int64 {
	return max(s.MinSplitBytes, min(s.MaxSplitBytes, f.BlockBytes), 1)
}

func (s Settings) small(f file) bool { return f.cost() <= s.splitBytes(f)/2 }

// cost is the work of reading a whole file, in bytes of plain text.
func (f file) cost() int64 {
	if Compressed(f.Path) {
		return openBytes + expansion*f.SizeBytes
	}
	return openBytes + f.SizeBytes
}

// overlapsItself reports whether a delimiter is like "\n\n". Where its records
// start then depends on all that came before, so a file must be read whole.
func overlapsItself(delimiter []byte) bool {
	for i := 1; i < len(delimiter); i++ {
		if bytes.HasPrefix(delimiter, delimiter[i:]) {
			return true
		}
	}
	return false
}

// divider makes splits. It puts only neighbours together, to keep the input's order.
type divider struct {
	splits []Split
	parts  int

	open     Split
	openCost int64
	held     map[holder]int64 // bytes of the open split
}

type holder struct{ host, rack string }

func (d *divider) addSmall(f file, splitBytes int64) {
	if d.openCost+f.cost() > splitBytes {
		d.close()
	}
	d.add(f, 0, f.SizeBytes)
	d.openCost += f.cost()
}

func (d *divider) addLarge(f file, splitBytes int64, divisible bool) {
	d.close()
	var offset int64
	// As in Hadoop, the last split may be a tenth larger, to avoid a tiny one.
	for divisible && f.SizeBytes-offset-splitBytes > splitBytes/10 && len(d.splits) <= MaxSplits {
		d.add(f, offset, splitBytes)
		d.close()
		offset += splitBytes
	}
	d.add(f, offset, f.SizeBytes-offset)
	d.close()
}

func (d *divider) add(f file, offset, sizeBytes int64) {
	d.parts++
	d.open.Parts = append(d.open.Parts, Part{f.at.String(), offset, sizeBytes})
	end := offset + sizeBytes
	first := sort.Search(len(f.blocks), func(i int) bool { return f.blocks[i].Offset+f.blocks[i].SizeBytes > offset })
	for _, b := range f.blocks[first:] {
		if b.Offset >= end {
			break
		}
		for i, host := range b.Hosts {
			h := holder{host: host}
			if i < len(b.Racks) {
				h.rack = b.Racks[i]
			}
			if d.held == nil {
				d.held = map[holder]int64{}
			}
			d.held[h] += min(end, b.Offset+b.SizeBytes) - max(offset, b.Offset)
		}
	}
}

func (d *divider) close() {
	if len(d.open.Parts) == 0 {
		return
	}
	holders := slices.SortedFunc(maps.Keys(d.held), func(a, b holder) int {
		return cmp.Or(cmp.Compare(d.held[b], d.held[a]), cmp.Compare(a.host, b.host))
	})
	for i, h := range holders {
		// A host is worth asking for if it has nearly as much as the best.
		if most := d.held[holders[0]]; d.held[h] < most && (i >= maxHosts || d.held[h] < most/2) {
			break
		}
		d.open.Hosts = append(d.open.Hosts, h.host)
		d.open.Racks = append(d.open.Racks, h.rack)
	}
	if slices.Contains(d.open.Racks, "") {
		d.open.Racks = nil
	}
	d.splits = append(d.splits, d.open)
	d.open, d.openCost = Split{}, 0
	clear(d.held)
}
