//go:build bench && linux

package bench

import (
	"bufio"
	"fmt"
	"testing"
)

// A word count of one line on a running cluster, from the command's start to its exit.
func BenchmarkTinyJob(b *testing.B) {
	c := startJobCluster(b)
	c.write("line", func(w *bufio.Writer) { fmt.Fprintln(w, "to be or not to be") })
	jobs := 0
	for _, uber := range []string{"true", "false"} {
		b.Run("uber="+uber, func(b *testing.B) {
			c := jobCluster{B: b, binary: c.binary}
			for b.Loop() {
				jobs++
				c.job("wordcount", "-Dmapreduce.job.ubertask.enable="+uber, "line", fmt.Sprint("out", jobs))
			}
		})
	}
}
