package task

import (
	"context"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/counter"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/sorter"
)

// fetchShare is how much of a reducer's progress its fetching stands for.
const fetchShare = 1.0 / 3

// RunReduce runs a reduce task to its end.
func RunReduce(ctx context.Context, p Program, c Config, env Env) error {
	t := &Task{Config: c, Env: env}
	return run(ctx, t, func() error {
		store := t.newStore(t.bufferBytes())
		defer store.Close()
		// The runs are merged only once all are here, and in the order of their
		// maps. That is what keeps a key's values in the order of the input.
		runs, err := t.fetch(store)
		if err != nil {
			return err
		}
		merger, err := t.merging(p.Compare).Merge(store, runs)
		if err != nil {
			return err
		}
		defer merger.Close()
		t.count(counter.MergedMapOutputs, int64(len(runs)))
		t.count(counter.SpilledRecords, merger.Rewritten)

		in := t.newGroups(merger, p.Compare, counter.ReduceInputRecords)
		in.fraction = func() float64 { return fetchShare + (1-fetchShare)*merger.Fraction() }
		reduce := p.Reduce
		if reduce == nil {
			reduce = identity
		}
		return t.writeOutput(p, counter.ReduceOutputRecords, func(out Emit) error {
			t.Fail(reduce(t, in, out))
			return in.finish()
		})
	})
}

func identity(_ *Task, in *Groups, out Emit) error {
	for key, value, ok := in.Next(); ok; key, value, ok = in.Next() {
		if err := out(key, value); err != nil {
			return err
		}
	}
	return nil
}

// Sort passes the records that fill emits to drain, in the order of their keys'
// bytes. It lets a reducer order its results, however many there are.
func (t *Task) Sort(fill func(Emit) error, drain Emit) error {
	store := t.newStore(0)
	defer store.Close()
	s, err := sorter.New(store, sorter.Options{Merging: t.merging(nil), BufferBytes: t.bufferBytes() / 2, Partitions: 1})
	if err != nil {
		return err
	}
	defer s.Close()
	if err := t.note(fill(func(key, value []byte) error { return t.note(s.Add(key, value)) })); err != nil {
		return err
	}
	return s.Drain(0, func(sorted sorter.Source) error {
		for r, ok := sorted.Next(); ok; r, ok = sorted.Next() {
			if err := drain(r.Key(), r.Value()); err != nil {
				return err
			}
		}
		return sorted.Err()
	})
}
