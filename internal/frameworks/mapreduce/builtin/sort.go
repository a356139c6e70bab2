package builtin

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"sort"

	"golang.org/x/sync/errgroup"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/input"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/task"
	"github.com/bobbin-cluster/bobbin/internal/storage"
)

// Sampling reads a few records in each of many places, so that it is fair even
// to input that is sorted already.
const (
	samplePlaces   = 200
	maxSamples     = 100_000
	samplesEach    = 2000 // for each reducer
	sampleKeyBytes = 64
	sampleMaxBytes = 1 << 20 // a longer line ends the sampling of its place
)

func sortLines(task.Config) (task.Program, error) {
	return totalOrder(0, func(line []byte) (key, value []byte) { return line, nil },
		func(dst, line, _ []byte) []byte { return append(append(dst, line...), '\n') }), nil
}

func teraSort(task.Config) (task.Program, error) {
	return totalOrder(rowBytes, func(row []byte) (key, value []byte) { return row[:keyBytes], row[keyBytes:] }, concatenate), nil
}

// totalOrder returns a sort whose part files are in order among themselves. The
// submitter samples the keys, and picks those at which each reducer's share starts.
func totalOrder(recordBytes int, cut func(record []byte) (key, value []byte), format func(dst, key, value []byte) []byte) task.Program {
	return task.Program{
		RecordBytes: recordBytes,
		Format:      format,
		Plan: func(ctx context.Context, c task.Config, mounts *storage.Mounts) (task.Layout, error) {
			layout, err := task.PlanFiles(ctx, c, mounts)
			if err != nil || c.Reduces < 2 {
				return layout, err
			}
			s := sampler{mounts, c.InputFormat(recordBytes, sampleMaxBytes), cut, min(samplesEach*c.Reduces, maxSamples) / samplePlaces}
			keys, err := s.sample(ctx, layout.Layout)
			if err != nil {
				return layout, err
			}
			var starts [][]byte
			for i := 1; i < c.Reduces && len(keys) > 0; i++ {
				starts = append(starts, keys[i*len(keys)/c.Reduces])
			}
			layout.Shared, err = json.Marshal(starts)
			return layout, err
		},
		Map: func(_ *task.Task, in *task.Records, out task.Emit) error {
			for record, ok := in.Next(); ok; record, ok = in.Next() {
				if err := out(cut(record)); err != nil {
					return err
				}
			}
			return nil
		},
		Partitioner: partitionByRange,
	}
}

func partitionByRange(t *task.Task) (func(key []byte) int, error) {
	var starts [][]byte
	if t.Shared != nil {
		if err := json.Unmarshal(t.Shared, &starts); err != nil {
			return nil, err
		}
	}
	// below counts the starts under each first byte, which leaves most keys nothing to search.
	var below [257]int
	for b := range 256 {
		below[b] = sort.Search(len(starts), func(i int) bool { return len(starts[i]) > 0 && int(starts[i][0]) >= b })
	}
	below[256] = len(starts)
	return func(key []byte) int {
		low, high := 0, below[0]
		if len(key) > 0 {
			low, high = below[key[0]], below[int(key[0])+1]
		}
		return low + sort.Search(high-low, func(i int) bool { return bytes.Compare(starts[low+i], key) > 0 })
	}, nil
}

type sampler struct {
	mounts   *storage.Mounts
	format   input.Format
	cut      func(record []byte) (key, value []byte)
	perPlace int
}

// sample returns keys in order, from places spread evenly over the input's bytes.
func (s sampler) sample(ctx context.Context, layout input.Layout) ([][]byte, error) {
	step := layout.TotalBytes/samplePlaces + 1
	var places []input.Part
	var next int64 // from the start of a part
	for _, split := range layout.Splits {
		for _, part := range split.Parts {
			if input.Compressed(part.Location) && next < part.SizeBytes {
				places = append(places, part)
			}
			for ; next < part.SizeBytes; next += step {
				if !input.Compressed(part.Location) {
					places = append(places, input.Part{Location: part.Location, Offset: part.Offset + next, SizeBytes: min(step, part.SizeBytes-next)})
				}
			}
			next -= part.SizeBytes
		}
	}
	found := make([][][]byte, len(places))
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(8)
	for i, place := range places {
		readers.Go(func() (err error) {
			found[i], err = s.read(ctx, place, s.perPlace*samplePlaces/len(places))
			return err
		})
	}
	if err := readers.Wait(); err != nil {
		return nil, err
	}
	keys := slices.Concat(found...)
	slices.SortFunc(keys, bytes.Compare)
	return keys, nil
}

// read stops quietly at a record that it cannot read: the map that owns it says what is wrong.
func (s sampler) read(ctx context.Context, place input.Part, count int) (keys [][]byte, err error) {
	in, err := input.Open(ctx, s.mounts, place, s.format)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	for record, ok := in.Next(); ok && len(keys) < count; record, ok = in.Next() {
		key, _ := s.cut(record)
		keys = append(keys, bytes.Clone(key[:min(len(key), sampleKeyBytes)]))
	}
	return keys, nil
}
