package tfile

import (
	"bufio"
	"compress/zlib"
	"encoding/binary"
	"io"
)

const (
	blockBytes = 256 << 10 // a block ends with the record that takes it past this
	chunkBytes = 1 << 20
)

// Writer writes a file from start to end. It keeps its first error for Close.
type Writer struct {
	file        counter
	buffer      *bufio.Writer // beneath file
	compression Compression
	deflater    *zlib.Writer // nil without compression

	block        counter // takes the raw bytes of the open block
	blockOffset  int64
	blockRecords int64

	firstKey, lastKey []byte // each after its size
	records, blocks   int64
	blockTable        []byte
	keyTable          []byte
	sections          int64
	sectionTable      []byte
}

type counter struct {
	to    io.Writer
	bytes int64
}

func (c *counter) Write(p []byte) (int, error) {
	n, err := c.to.Write(p)
	c.bytes += int64(n)
	return n, err
}

// put drops an error, which the Writer's buffer keeps.
func (c *counter) put(p []byte) { _, _ = c.Write(p) }

// NewWriter begins a file.
func NewWriter(to io.Writer, compression Compression) *Writer {
	w := &Writer{buffer: bufio.NewWriterSize(to, 64<<10), compression: compression}
	w.file.to, w.block.to = w.buffer, &w.file
	if compression == Zlib {
		w.deflater, _ = zlib.NewWriterLevel(&w.file, zlib.BestSpeed) // the level is valid
		w.block.to = w.deflater
	}
	w.file.put([]byte(magic))
	w.blockOffset = w.file.bytes
	return w
}

// Append adds a record, whose value is all that write writes. After an error the
// file is of no use.
func (w *Writer) Append(key []byte, write func(value io.Writer) error) error {
	if w.lastKey = appendText(nil, string(key)); w.records == 0 {
		w.firstKey = w.lastKey
	}
	w.block.put(w.lastKey)
	err := write(chunker{&w.block})
	w.block.put(appendInt(nil, 0)) // the last chunk
	w.records, w.blockRecords = w.records+1, w.blockRecords+1
	if w.block.bytes >= blockBytes {
		w.endBlock()
	}
	return err
}

// chunker writes the pieces of a value. A negative size says that more follow.
type chunker struct{ block *counter }

func (c chunker) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		n := min(len(p)-written, chunkBytes)
		c.block.put(appendInt(nil, -int64(n)))
		n, err = c.block.Write(p[written : written+n])
		written += n
	}
	return written, err
}

func (w *Writer) endBlock() {
	if w.blockRecords == 0 {
		return
	}
	if w.deflater != nil {
		w.deflater.Close()
		w.deflater.Reset(&w.file)
	}
	w.blockTable = region{w.blockOffset, w.file.bytes - w.blockOffset, w.block.bytes}.append(w.blockTable)
	w.keyTable = appendText(w.keyTable, string(appendInt(w.lastKey, w.blockRecords)))
	w.blocks, w.blockOffset, w.blockRecords, w.block.bytes = w.blocks+1, w.file.bytes, 0, 0
}

// Section adds a named section, after the last record. Readers pass over those that they do not know.
func (w *Writer) Section(name string, data []byte) {
	w.endBlock()
	size := int64(len(data))
	w.sectionTable = region{w.file.bytes, size, size}.append(appendText(appendText(w.sectionTable, sectionPrefix+name), string(None)))
	w.sections++
	w.file.put(data)
}

// Close completes the file. It does not close what that is written to.
func (w *Writer) Close() error {
	w.endBlock()
	w.Section(summarySection, appendText(appendInt([]byte(version), w.records), "")) // no order of keys
	w.Section(keysSection, append(appendText(nil, string(w.firstKey)), w.keyTable...))
	w.Section(blocksSection, append(appendInt(appendText(nil, string(w.compression)), w.blocks), w.blockTable...))
	end := binary.BigEndian.AppendUint64(append(appendInt(nil, w.sections), w.sectionTable...), uint64(w.file.bytes))
	w.file.put(append(end, version+magic...))
	return w.buffer.Flush()
}
