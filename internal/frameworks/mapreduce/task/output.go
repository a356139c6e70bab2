package task

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/counter"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

const writeBytes = 512 << 10

// codec compresses part files. Its zero value leaves them plain.
type codec struct {
	extension string
	compress  func(io.Writer) (io.WriteCloser, error)
}

func loadCodec(r *conf.Reader) codec {
	class := r.Class(codecKey, "DefaultCodec")
	if !r.Bool(compressKey, false) {
		return codec{}
	}
	switch class {
	case "DefaultCodec", "DeflateCodec":
		return codec{".deflate", func(w io.Writer) (io.WriteCloser, error) { return zlib.NewWriter(w), nil }}
	case "GzipCodec":
		return codec{".gz", func(w io.Writer) (io.WriteCloser, error) { return gzip.NewWriter(w), nil }}
	case "ZStandardCodec":
		return codec{".zst", func(w io.Writer) (io.WriteCloser, error) {
			return zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true))
		}}
	}
	r.Fail(codecKey, "Bobbin writes GzipCodec, ZStandardCodec and DefaultCodec")
	return codec{}
}

// writeOutput writes what produce emits to the task's part file.
func (t *Task) writeOutput(p Program, id counter.ID, produce func(Emit) error) error {
	if t.CreateOutput == nil {
		return produce(func(_, _ []byte) error { return t.note(errors.New("the job has no output folder")) })
	}
	file, err := t.CreateOutput(t.ctx)
	if err != nil {
		return err
	}
	// A failure ends the context first, which tells the file that it is not wanted.
	t.Fail(t.guard(func() error { return t.compress(counted{t, file}, p, id, produce) }))
	if err := file.Close(); err != nil {
		return t.note(fmt.Errorf("write the output: %w", err))
	}
	return t.err()
}

func (t *Task) compress(file io.Writer, p Program, id counter.ID, produce func(Emit) error) error {
	if t.codec.compress == nil {
		return t.format(file, p, id, produce)
	}
	packer, err := t.codec.compress(file)
	if err != nil {
		return err
	}
	if err := t.format(packer, p, id, produce); err != nil {
		return err
	}
	return packer.Close()
}

// format fills one buffer while another is written.
func (t *Task) format(file io.Writer, p Program, id counter.ID, produce func(Emit) error) error {
	format := p.Format
	if format == nil {
		format = func(dst, key, value []byte) []byte {
			return append(append(append(append(dst, key...), t.Separator...), value...), '\n')
		}
	}
	var buf []byte
	spare := make(chan []byte, 1) // empty while a write is under way
	spare <- nil
	defer func() { <-spare }()
	flush := func() {
		full := buf
		buf = <-spare
		go func() {
			_, err := file.Write(full)
			t.Fail(err)
			spare <- full[:0]
		}()
	}

	records := t.newMeter(id)
	err := produce(func(key, value []byte) error {
		records.n++
		if buf = format(buf, key, value); len(buf) >= writeBytes {
			flush()
		}
		if records.due() {
			return records.flush()
		}
		return nil
	})
	if err == nil && len(buf) > 0 {
		flush()
	}
	t.Fail(err)
	return records.flush()
}

type counted struct {
	task *Task
	file io.Writer
}

func (c counted) Write(p []byte) (int, error) {
	n, err := c.file.Write(p)
	c.task.count(counter.BytesWritten, int64(n))
	c.task.count(counter.FileSystemWritten(schemeOf(c.task.WorkOutput)), int64(n))
	if err != nil {
		return n, fmt.Errorf("write the output: %w", err)
	}
	return n, c.task.pulse()
}

// schemeOf takes a location in full.
func schemeOf(location string) string {
	if scheme, _, ok := strings.Cut(location, ":/"); ok {
		return scheme
	}
	return "file"
}
