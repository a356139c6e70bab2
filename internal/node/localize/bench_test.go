package localize

import (
	"archive/zip"
	"compress/flate"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// BenchmarkSparkJars unpacks 400 MB in 250 files. Spark's own zip is deflated at
// level 0; `jar c0f` stores. A plain copy of the zip is the floor for both.
func BenchmarkSparkJars(b *testing.B) {
	const jars, jarBytes = 250, 1_600_000
	for _, test := range []struct {
		name   string
		method uint16
		kind   protocol.FileKind
	}{{"copy", zip.Store, protocol.Plain}, {"stored", zip.Store, protocol.Archive}, {"level0", zip.Deflate, protocol.Archive}} {
		b.Run(test.name, func(b *testing.B) {
			dir := b.TempDir()
			f, err := os.Create(filepath.Join(dir, "libs.zip"))
			nodetest.Must(b, err)
			w, noise := zip.NewWriter(f), rand.NewChaCha8([32]byte{})
			w.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.NoCompression) })
			for i := range jars {
				jar, err := w.CreateHeader(&zip.FileHeader{Name: fmt.Sprint(i, ".jar"), Method: test.method})
				nodetest.Must(b, err)
				_, err = io.CopyN(jar, noise, jarBytes)
				nodetest.Must(b, err)
			}
			nodetest.Must(b, errors.Join(w.Close(), f.Close()))
			file := describe(b, f.Name(), test.kind)
			b.SetBytes(jars * jarBytes)
			var cpu time.Duration
			for b.Loop() {
				before := cpuTime()
				_, err := fetchInto(b, filepath.Join(dir, "entry"), file)
				cpu += cpuTime() - before
				b.StopTimer()
				nodetest.Must(b, errors.Join(err, os.RemoveAll(filepath.Join(dir, "entry"))))
				b.StartTimer()
			}
			b.ReportMetric(float64(cpu.Milliseconds())/float64(b.N), "cpu-ms/op")
		})
	}
}

func cpuTime() time.Duration {
	var used syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &used)
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}
