package sorter

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
)

// ErrLocalDisk marks a failure of the disk that a Store writes to.
var ErrLocalDisk = errors.New("the task's local disk failed")

// Store keeps runs: in memory while that lasts, and then in one file. The file
// has no name, so even a task that is killed leaves nothing behind.
type Store struct {
	dir         string
	memoryBytes int
	pulse       func() error

	mu         sync.Mutex
	memory     []byte
	memoryUsed int
	file       *os.File
	fileUsed   int64
}

// NewStore returns an empty store, whose file will be in dir. Long work calls
// pulse often, and stops with any error that it returns.
func NewStore(dir string, memoryBytes int, pulse func() error) *Store {
	return &Store{dir: dir, memoryBytes: memoryBytes, pulse: pulse}
}

// Close ends the life of every run in the store.
func (s *Store) Close() {
	unmapRegion(s.memory)
	if s.file != nil {
		s.file.Close()
	}
}

// Receive checks a run and keeps a copy. It is safe for concurrent use.
func (s *Store) Receive(in io.Reader, sizeBytes int64) (Run, error) {
	sc, err := scan(in, sizeBytes)
	if err != nil {
		return Run{}, err
	}
	if data := s.reserveMemory(sc.left); data != nil {
		for chunk := range slices.Chunk(data, chunkBytes) {
			if _, err := sc.read(chunk); err != nil {
				return Run{}, err
			}
		}
		_, err := sc.finish()
		return Run{data: data, sizeBytes: sizeBytes}, err
	}

	file, offset, err := s.reserveFile(sizeBytes)
	if err != nil {
		return Run{}, err
	}
	out := localDisk{io.NewOffsetWriter(file, offset)}
	if _, err := out.Write([]byte{runVersion}); err != nil {
		return Run{}, err
	}
	largestBytes, err := s.check(&sc, out)
	return Run{file: file, offset: offset, sizeBytes: sizeBytes, largestBytes: largestBytes}, err
}

// Adopt is Receive for a run in a local file. A large one is used where it lies.
func (s *Store) Adopt(path string, offset, sizeBytes int64) (Run, error) {
	file, err := os.Open(path)
	if err != nil {
		return Run{}, err
	}
	defer file.Close()
	in := io.NewSectionReader(file, offset, sizeBytes)
	if sizeBytes <= chunkBytes {
		return s.Receive(in, sizeBytes)
	}
	sc, err := scan(in, sizeBytes)
	if err != nil {
		return Run{}, err
	}
	largestBytes, err := s.check(&sc, io.Discard)
	return Run{path: path, offset: offset, sizeBytes: sizeBytes, largestBytes: largestBytes}, err
}

var chunks = sync.Pool{New: func() any { return new([chunkBytes]byte) }}

// check reads the rest of a run, and copies it to out.
func (s *Store) check(sc *scanner, out io.Writer) (largestBytes int, err error) {
	chunk := chunks.Get().(*[chunkBytes]byte)
	defer chunks.Put(chunk)
	for sc.left > 0 {
		data, err := sc.read(chunk[:])
		if err != nil {
			return 0, err
		}
		if _, err := (pulsing{out, s.pulse}).Write(data); err != nil {
			return 0, err
		}
	}
	trailer, err := sc.finish()
	if err != nil {
		return 0, err
	}
	_, err = out.Write(trailer)
	return int(binary.BigEndian.Uint32(trailer)), err
}

// reserveMemory returns nil if there is not enough.
func (s *Store) reserveMemory(sizeBytes int64) []byte {
	if sizeBytes == 0 {
		return []byte{}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if sizeBytes > int64(s.memoryBytes-s.memoryUsed) {
		return nil
	}
	if s.memory == nil {
		memory, err := mapRegion(s.memoryBytes)
		if err != nil {
			s.memoryBytes = 0 // the disk will do
			return nil
		}
		s.memory = memory
	}
	start := s.memoryUsed
	s.memoryUsed += int(sizeBytes)
	return s.memory[start:s.memoryUsed]
}

func (s *Store) reserveFile(sizeBytes int64) (file *os.File, offset int64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		if s.file, err = os.CreateTemp(s.dir, "spill"); err == nil {
			err = os.Remove(s.file.Name())
		}
		if err != nil {
			return nil, 0, fmt.Errorf("%w: %w", ErrLocalDisk, err)
		}
	}
	offset = s.fileUsed
	s.fileUsed += sizeBytes
	return s.file, offset, nil
}

// write adds count runs to the end of the file. Their size is not known ahead, so
// nothing else may use the store meanwhile.
func (s *Store) write(count int, fill func(i int, w *Writer) error) (runs []Run, records int64, err error) {
	file, offset, err := s.reserveFile(0)
	if err != nil {
		return nil, 0, err
	}
	runs, records, err = s.writeTo(io.NewOffsetWriter(file, offset), count, fill)
	for i := range runs {
		runs[i].file = file
		runs[i].offset += offset
		s.fileUsed += runs[i].sizeBytes
	}
	return runs, records, err
}

func (s *Store) writeTo(out io.Writer, count int, fill func(i int, w *Writer) error) (runs []Run, records int64, err error) {
	w := &Writer{out: pulsing{localDisk{out}, s.pulse}}
	runs = make([]Run, count)
	for i := range runs {
		w.begin()
		if err := fill(i, w); err != nil {
			return nil, 0, err
		}
		runs[i] = w.end()
	}
	return runs, w.records, w.flush()
}

type localDisk struct{ out io.Writer }

func (d localDisk) Write(p []byte) (int, error) {
	n, err := d.out.Write(p)
	if err != nil {
		err = fmt.Errorf("%w: %w", ErrLocalDisk, err)
	}
	return n, err
}

type pulsing struct {
	out   io.Writer
	pulse func() error
}

func (p pulsing) Write(b []byte) (int, error) {
	if err := p.pulse(); err != nil {
		return 0, err
	}
	return p.out.Write(b)
}
