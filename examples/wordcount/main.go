// Wordcount counts the words in its input: wordcount IN... OUT
package main

import (
	"bytes"
	"iter"
	"strconv"

	"github.com/bobbin-cluster/bobbin/mapreduce"
)

func main() { mapreduce.Main(mapreduce.Job{Map: words, Combine: sum, Reduce: sum}) }

func words(t *mapreduce.Task, line []byte) error {
	for word := range bytes.FieldsSeq(line) {
		t.Emit(word, []byte("1"))
	}
	return nil
}

func sum(t *mapreduce.Task, word []byte, counts iter.Seq[[]byte]) error {
	total := 0
	for count := range counts {
		n, err := strconv.Atoi(string(count))
		if err != nil {
			return err
		}
		total += n
	}
	t.Emit(word, []byte(strconv.Itoa(total)))
	return nil
}
