package sorter

import (
	"io"
)

// Options configure a Sorter.
type Options struct {
	Merging
	// BufferBytes is the memory for records and their index: from 1 KiB to 2 GiB.
	BufferBytes int
	// Partitions is how many runs come out. If it is above 1, Partition picks a key's.
	Partitions int
	Partition  func(key []byte) int
	// Fold, if set, merges a key's values as they arrive. It may change and return
	// sum. It is not used with Compare, under which other keys may belong between.
	Fold func(sum, value []byte) []byte
	// Combine, if set, stands between each sorted partition that has records and its run.
	Combine func(Source, *Writer) error
}

// Stats count a Sorter's work.
type Stats struct {
	Folded  int64 // records that came out of the Fold
	Written int64 // records that went to disk, each time that they did
}

// Sorter sorts records into partitions. When its buffer is full it spills them,
// sorted, to a store. After an error it is only good to Close.
type Sorter struct {
	Options
	Stats
	store  *Store
	buffer buffer
	table  *table  // if records are folded
	spills [][]Run // each has a run for each partition
}

// New returns an empty Sorter.
func New(store *Store, o Options) (s *Sorter, err error) {
	s = &Sorter{Options: o, store: store}
	if o.Fold != nil && o.Compare == nil {
		s.table = newTable(o.BufferBytes / 4)
		o.BufferBytes -= o.BufferBytes / 4
	}
	s.buffer, err = newBuffer(o.BufferBytes)
	return s, err
}

// Close gives the buffer back.
func (s *Sorter) Close() {
	unmapRegion(s.buffer.region)
	s.buffer = buffer{}
}

// Add copies a record.
func (s *Sorter) Add(key, value []byte) error {
	if s.table != nil {
		return s.fold(key, value)
	}
	if !s.buffer.fits(key, value, s.buffer.indexed+1) {
		if err := s.spill(); err != nil {
			return err
		}
		if !s.buffer.fits(key, value, 1) {
			return s.spillAlone(key, value)
		}
	}
	s.buffer.index(key, s.buffer.store(key, value), s.partition(key))
	return nil
}

func (s *Sorter) partition(key []byte) int {
	if s.Partitions == 1 {
		return 0
	}
	return s.Partition(key)
}

// sort empties the buffer, and returns what writes each of its partitions.
func (s *Sorter) sort() func(partition int, w *Writer) error {
	if s.table != nil {
		s.indexTable()
		s.Folded += int64(s.buffer.indexed)
	}
	parts := s.buffer.sort(s.Partitions, s.Compare)
	return func(partition int, w *Writer) error {
		if len(parts[partition]) == 0 {
			return nil
		}
		return s.combine(&gather{buffer: &s.buffer, entries: parts[partition]}, w)
	}
}

func (s *Sorter) combine(src Source, w *Writer) error {
	if s.Combine != nil {
		return s.Combine(src, w)
	}
	return w.addAll(src)
}

func (s *Sorter) spill() error {
	if s.buffer.used == 0 {
		return nil
	}
	return s.writeSpill(s.sort())
}

// spillAlone makes a spill of a record that is larger than the buffer.
func (s *Sorter) spillAlone(key, value []byte) error {
	own := s.partition(key)
	return s.writeSpill(func(partition int, w *Writer) error {
		if partition != own {
			return nil
		}
		alone := buffer{region: appendRecord(make([]byte, 0, maxHeaderBytes+len(key)+len(value)), key, value)}
		return s.combine(&gather{buffer: &alone, entries: make([]entry, 1)}, w)
	})
}

func (s *Sorter) writeSpill(fill func(partition int, w *Writer) error) error {
	runs, records, err := s.store.write(s.Partitions, fill)
	s.spills = append(s.spills, runs)
	s.Written += records
	return err
}

// Finish writes a run for each partition, one after another, and returns their sizes.
func (s *Sorter) Finish(out io.Writer) (sizesBytes []int64, err error) {
	var fill func(int, *Writer) error
	if len(s.spills) == 0 {
		fill = s.sort()
	} else {
		fill = func(partition int, w *Writer) error { return s.Drain(partition, w.addAll) }
	}
	runs, records, err := s.store.writeTo(out, s.Partitions, fill)
	s.Written += records
	for _, run := range runs {
		sizesBytes = append(sizesBytes, run.sizeBytes)
	}
	return sizesBytes, err
}

// Drain hands one partition's records to a function. Nothing may be added afterwards.
func (s *Sorter) Drain(partition int, use func(Source) error) error {
	if err := s.spill(); err != nil {
		return err
	}
	s.Close() // the merge needs the memory
	var runs []Run
	for _, spill := range s.spills {
		if run := spill[partition]; run.sizeBytes > emptyBytes {
			runs = append(runs, run)
		}
	}
	merger, err := s.Merge(s.store, runs)
	if err != nil {
		return err
	}
	defer merger.Close()
	s.Written += merger.Rewritten
	return use(merger)
}
