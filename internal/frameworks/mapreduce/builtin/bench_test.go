package builtin_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/tasktest"
)

// These run one task at a time and start no process, which suits a profile.

func BenchmarkTeraSort(b *testing.B) {
	const rows = 2_000_000
	in := filepath.Join(b.TempDir(), "in")
	mustRun(b, "teragen", fmt.Sprint(rows), in)
	b.SetBytes(100 * rows)
	benchmark(b, "terasort", "-Dmapreduce.job.reduces=2", in)
}

func BenchmarkWordCount(b *testing.B) {
	zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 1, 200_000)
	var text strings.Builder
	for i := 1; text.Len() < 64<<20; i++ {
		fmt.Fprintf(&text, "w%x%c", zipf.Uint64()*7919, " \n"[i%12/11])
	}
	b.SetBytes(int64(text.Len()))
	benchmark(b, "wordcount", tasktest.WriteFiles(b, map[string]string{"text": text.String()}))
}

func benchmark(b *testing.B, name string, args ...string) {
	for b.Loop() {
		j := newJob(b, name, append(args, b.TempDir())...)
		j.Env.MemoryBytes = 1 << 30
		if err := j.Run(); err != nil {
			b.Fatal(err)
		}
	}
}
