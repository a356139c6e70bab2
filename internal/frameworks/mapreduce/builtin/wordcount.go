package builtin

import (
	"encoding/binary"
	"strconv"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/task"
)

// isSpace holds what parts words in Hadoop's word count.
var isSpace = [256]bool{' ': true, '\t': true, '\n': true, '\r': true, '\f': true}

func wordCount(c task.Config) (task.Program, error) {
	format := func(dst, word, count []byte) []byte {
		return append(strconv.AppendUint(append(append(dst, word...), c.Separator...), countOf(count), 10), '\n')
	}
	return task.Program{Map: mapWords, Fold: addCounts, Reduce: sumCounts, Format: format}, nil
}

func mapWords(_ *task.Task, in *task.Records, out task.Emit) error {
	one := appendCount(nil, 1)
	for line, ok := in.Next(); ok; line, ok = in.Next() {
		for i := 0; i < len(line); i++ {
			start := i
			for i < len(line) && !isSpace[line[i]] {
				i++
			}
			if i > start {
				if err := out(line[start:i], one); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// Counts have a fixed size, so that they can be added where they lie.
func appendCount(dst []byte, n uint64) []byte { return binary.LittleEndian.AppendUint64(dst, n) }

func countOf(value []byte) uint64 { return binary.LittleEndian.Uint64(value) }

func addCounts(sum, value []byte) []byte { return appendCount(sum[:0], countOf(sum)+countOf(value)) }

func sumCounts(_ *task.Task, in *task.Groups, out task.Emit) error {
	var total []byte
	for key, ok := in.NextKey(); ok; key, ok = in.NextKey() {
		total = appendCount(total[:0], 0)
		for value, ok := in.NextValue(); ok; value, ok = in.NextValue() {
			total = addCounts(total, value)
		}
		if err := out(key, total); err != nil {
			return err
		}
	}
	return nil
}
