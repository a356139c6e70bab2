package task

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/counter"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/sorter"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/shuffle"
)

const (
	maxBatch   = 50 // map outputs in one request
	firstPause = 100 * time.Millisecond
	lastPause  = 5 * time.Second
)

// fetcher gathers a reducer's partition from every map. It asks several hosts at
// once, and each for many maps in one request. One goroutine owns its state, and
// the others send it events.
type fetcher struct {
	*copier
	events  chan func()
	workers sync.WaitGroup

	runs    []sorter.Run
	wanted  []*want // by map: the latest news of it
	have    []bool
	missing int

	queues map[string][]*want // by address; a host that is ready or being asked has an entry
	ready  []string           // hosts with a queue, and no request under way
	busy   int
}

// want is one output of a map.
type want struct {
	MapOutput
	// alone is set after a failure. A host refuses a whole request for one output
	// that it lacks, so only a request for one says which is to blame.
	alone bool
	pause time.Duration
}

// fetch returns a run for each map, in their order.
func (t *Task) fetch(store *sorter.Store) ([]sorter.Run, error) {
	t.Progress.fetching.Store(true)
	defer t.Progress.fetching.Store(false)
	job, err := shuffle.ParseJobID(t.JobID)
	if err != nil {
		return nil, err
	}
	c := &copier{t, store, shuffle.NewClient(job, t.ShuffleSecret)}
	c.client.Secure = t.Secure
	defer c.client.Close()
	f := &fetcher{
		copier: c, events: make(chan func()), queues: map[string][]*want{},
		runs: make([]sorter.Run, t.Maps), wanted: make([]*want, t.Maps), have: make([]bool, t.Maps), missing: t.Maps,
	}
	defer f.workers.Wait()
	ctx, stop := context.WithCancel(t.ctx)
	defer stop()

	if f.missing > 0 {
		f.workers.Go(func() { f.listen(ctx) })
	}
	for f.missing > 0 {
		select {
		case event := <-f.events:
			event()
			f.dispatch(ctx)
		case <-ctx.Done():
			return nil, t.err()
		}
	}
	return f.runs, nil
}

func (f *fetcher) send(ctx context.Context, event func()) {
	select {
	case f.events <- event:
	case <-ctx.Done():
	}
}

func (f *fetcher) listen(ctx context.Context) {
	for ctx.Err() == nil {
		news, err := f.task.MapOutputs.Next(ctx)
		f.send(ctx, func() {
			if f.task.note(err) == nil {
				for _, out := range news {
					f.learn(out)
				}
			}
		})
		if err != nil {
			return
		}
	}
}

func (f *fetcher) learn(out MapOutput) {
	if out.Map < 0 || out.Map >= len(f.wanted) {
		f.task.Fail(fmt.Errorf("told of map %d, in a job that has %d", out.Map, len(f.wanted)))
		return
	}
	if old := f.wanted[out.Map]; old == nil || old.MapOutput != out {
		f.wanted[out.Map] = &want{MapOutput: out}
		f.enqueue(f.wanted[out.Map])
	}
}

func (f *fetcher) stale(w *want) bool { return f.have[w.Map] || f.wanted[w.Map] != w }

func (f *fetcher) enqueue(w *want) {
	queue, known := f.queues[w.Address]
	if !known {
		f.ready = append(f.ready, w.Address)
	}
	f.queues[w.Address] = append(queue, w)
}

func (f *fetcher) dispatch(ctx context.Context) {
	for f.busy < f.task.fetchers && len(f.ready) > 0 {
		address := f.ready[0]
		f.ready = f.ready[1:]
		batch := f.takeBatch(address)
		if len(batch) == 0 {
			delete(f.queues, address)
			continue
		}
		f.busy++
		f.workers.Go(func() {
			done := 0
			err := f.copy(ctx, batch, func(w *want, run sorter.Run, sizeBytes int64) {
				done++
				f.send(ctx, func() { f.arrived(w, run, sizeBytes) })
			})
			f.send(ctx, func() {
				f.busy--
				f.ready = append(f.ready, address)
				if err != nil && done < len(batch) {
					f.failed(ctx, batch[done:], err)
				}
			})
		})
	}
}

func (f *fetcher) takeBatch(address string) (batch []*want) {
	queue := f.queues[address]
	for len(queue) > 0 && len(batch) < maxBatch {
		if w := queue[0]; !f.stale(w) {
			if len(batch) > 0 && (w.alone || batch[0].alone) {
				break
			}
			batch = append(batch, w)
		}
		queue = queue[1:]
	}
	f.queues[address] = queue
	return batch
}

func (f *fetcher) arrived(w *want, run sorter.Run, sizeBytes int64) {
	if f.have[w.Map] {
		return
	}
	f.runs[w.Map], f.have[w.Map] = run, true
	f.missing--
	f.task.count(counter.ShuffledMaps, 1)
	f.task.count(counter.ReduceShuffleBytes, sizeBytes)
	f.task.Progress.reach(fetchShare * float64(len(f.have)-f.missing) / float64(len(f.have)))
}

// failed decides when to try again for the rest of a batch.
func (f *fetcher) failed(ctx context.Context, rest []*want, err error) {
	rest = slices.DeleteFunc(rest, f.stale)
	pause := time.Duration(0)
	switch busy, isBusy := errors.AsType[*shuffle.BusyError](err); {
	case errors.Is(err, sorter.ErrLocalDisk):
		f.task.Fail(err)
	case isBusy:
		pause = min(max(busy.RetryAfter, firstPause), lastPause)
	case len(rest) == 1 && rest[0].alone:
		w := rest[0]
		w.pause = min(max(2*w.pause, firstPause), lastPause)
		pause = w.pause
		f.task.count(counter.FailedShuffles, 1)
		f.workers.Go(func() { f.task.MapOutputs.Failed(w.MapOutput, err) })
	default:
		for _, w := range rest {
			w.alone = true
		}
	}
	time.AfterFunc(pause, func() {
		f.send(ctx, func() {
			for _, w := range rest {
				f.enqueue(w)
			}
		})
	})
}
