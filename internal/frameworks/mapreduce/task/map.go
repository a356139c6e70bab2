package task

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/counter"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/input"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/sorter"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/shuffle"
)

// mapShare is how much of a map's progress its input stands for. The rest is its last sort.
const mapShare = 0.9

// RunMap runs a map task to its end.
func RunMap(ctx context.Context, p Program, c Config, env Env, split input.Split) error {
	t := &Task{Config: c, Env: env, IsMap: true}
	return run(ctx, t, func() error {
		if c.Reduces == 0 {
			return t.writeOutput(p, counter.MapOutputRecords, func(out Emit) error { return t.mapSplit(p, split, out) })
		}
		return t.mapAndSort(p, split)
	})
}

func (t *Task) mapSplit(p Program, split input.Split, out Emit) error {
	// Every part has some weight, so that empty ones move the progress too.
	weight := float64(split.SizeBytes() + int64(len(split.Parts)))
	var before float64
	for _, part := range split.Parts {
		share := mapShare * float64(part.SizeBytes+1) / weight
		in := &Records{Part: part, records: t.newMeter(counter.MapInputRecords), before: before, share: share}
		if err := t.mapPart(p, in, out); err != nil {
			return err
		}
		before += share
	}
	return nil
}

func (t *Task) mapPart(p Program, in *Records, out Emit) (err error) {
	if in.Part.Location != "" {
		format := t.InputFormat(p.RecordBytes, t.MaxRecordBytes())
		if in.reader, err = input.Open(t.ctx, t.Mounts, in.Part, format); err != nil {
			return err
		}
		defer in.reader.Close()
	}
	t.Fail(p.Map(t, in, out))
	return in.report()
}

func (t *Task) mapAndSort(p Program, split input.Split) error {
	options := sorter.Options{Merging: t.merging(p.Compare), BufferBytes: t.bufferBytes(), Partitions: t.Reduces, Fold: p.Fold}
	var err error
	if options.Partition, err = t.partitioner(p); err != nil {
		return err
	}
	if p.Combine != nil {
		options.Combine = func(in sorter.Source, w *sorter.Writer) error { return t.combine(p, in, w) }
	}
	store := t.newStore(0)
	defer store.Close()
	s, err := sorter.New(store, options)
	if err != nil {
		return err
	}
	defer s.Close()

	records, maxBytes := t.newMeter(counter.MapOutputRecords), t.MaxRecordBytes()
	var totalRecords, totalBytes int64
	err = t.mapSplit(p, split, func(key, value []byte) error {
		if records.due() {
			if err := records.flush(); err != nil {
				return err
			}
		}
		sizeBytes := len(key) + len(value)
		// The slack is for what a program adds to the longest line.
		if sizeBytes > maxBytes+maxBytes/16 {
			return t.note(fmt.Errorf("a record of %d bytes is larger than %d, a sixteenth of the task's memory; raise mapreduce.map.memory.mb and mapreduce.reduce.memory.mb", sizeBytes, maxBytes))
		}
		records.n, totalRecords, totalBytes = records.n+1, totalRecords+1, totalBytes+int64(sizeBytes)
		if err := s.Add(key, value); err != nil {
			return t.note(err)
		}
		return nil
	})
	if err := errors.Join(err, records.flush()); err != nil {
		return t.note(err)
	}
	err = t.writeMapOutput(s)
	t.count(counter.MapOutputBytes, totalBytes)
	t.count(counter.SpilledRecords, s.Written)
	if s.Folded > 0 {
		t.count(counter.CombineInputRecords, totalRecords)
		t.count(counter.CombineOutputRecords, s.Folded)
	}
	return err
}

func (t *Task) partitioner(p Program) (func(key []byte) int, error) {
	reduces := t.Reduces
	if p.Partitioner == nil {
		return func(key []byte) int { return HashPartition(key, reduces) }, nil
	}
	partition, err := p.Partitioner(t)
	return func(key []byte) int {
		i := partition(key)
		if i < 0 || i >= reduces {
			t.Fail(fmt.Errorf("the partitioner chose %d for the key %.100q, but the reducers are 0 to %d", i, key, reduces-1))
			return 0
		}
		return i
	}, err
}

// HashPartition picks the reducer that Hadoop's HashPartitioner does for a Text.
func HashPartition(key []byte, reduces int) int { return PartitionOf(HashBytes(1, key), reduces) }

// HashBytes continues a hash as Java code does, where bytes have a sign.
func HashBytes(hash int32, b []byte) int32 {
	for _, c := range b {
		hash = 31*hash + int32(int8(c))
	}
	return hash
}

// PartitionOf picks the reducer for a hash, as Hadoop does.
func PartitionOf(hash int32, reduces int) int {
	return int(uint32(hash&math.MaxInt32) % uint32(reduces))
}

// combine runs the combiner over one sorted partition. Keys out of order would
// quietly split a reducer's groups, so they fail the task.
func (t *Task) combine(p Program, source sorter.Source, w *sorter.Writer) error {
	compare := p.Compare
	if compare == nil {
		compare = bytes.Compare
	}
	in := t.newGroups(source, p.Compare, counter.CombineInputRecords)
	var last []byte
	var written int64
	t.Fail(p.Combine(t, in, func(key, value []byte) error {
		if written > 0 && compare(last, key) > 0 {
			return t.note(fmt.Errorf("the combiner wrote the key %.100q after %.100q; it must keep the keys in the order in which it reads them", key, last))
		}
		last, written = append(last[:0], key...), written+1
		return t.note(w.Add(key, value))
	}))
	t.count(counter.CombineOutputRecords, written)
	return in.finish()
}

// writeMapOutput writes the index last: without one, there is no output.
func (t *Task) writeMapOutput(s *sorter.Sorter) error {
	if err := os.MkdirAll(t.MapOutputDir, 0o750); err != nil {
		return err
	}
	var index []shuffle.Segment
	err := writeFile(filepath.Join(t.MapOutputDir, shuffle.DataFile), func(w io.Writer) error {
		sizes, err := s.Finish(w)
		var offset int64
		for _, size := range sizes {
			index = append(index, shuffle.Segment{Offset: offset, RawBytes: size, StoredBytes: size})
			offset += size
		}
		t.count(counter.MapOutputStoredBytes, offset)
		return t.note(err)
	})
	if err != nil {
		return err
	}
	return writeFile(filepath.Join(t.MapOutputDir, shuffle.IndexFile), func(w io.Writer) error { return shuffle.WriteIndex(w, index) })
}

func writeFile(path string, fill func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o640)
	if err != nil {
		return err
	}
	if err := errors.Join(fill(file), file.Close()); err != nil {
		os.Remove(path)
		return err
	}
	return nil
}
