//go:build bench && linux

package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

const (
	rowsPerGB   = 10_000_000
	twoReducers = "-Dmapreduce.job.reduces=2"
)

// writeLines writes lines of 100 bytes, of which the first 10 are random, as teragen's rows are.
func (c *jobCluster) writeLines(name string, lines int) {
	random := rand.New(rand.NewPCG(1, 2))
	line := []byte(strings.Repeat("x", 99) + "\n")
	c.write(name, func(w *bufio.Writer) {
		for range lines {
			for i := range 10 {
				line[i] = byte(' ' + random.IntN(95))
			}
			_, _ = w.Write(line)
		}
	})
}

// writeText writes lines of 12 words out of 200,000, some far more common than others.
func (c *jobCluster) writeText(name string, bytes int) {
	random := rand.New(rand.NewPCG(1, 2))
	words := make([][]byte, 200_000)
	for i := range words {
		for range 2 + random.IntN(8) {
			words[i] = append(words[i], byte('a'+random.IntN(26)))
		}
	}
	zipf := rand.NewZipf(random, 1.1, 1, uint64(len(words)-1))
	c.write(name, func(w *bufio.Writer) {
		for i, size := 1, 0; size < bytes; i++ {
			word := words[zipf.Uint64()]
			_, _ = w.Write(word)
			_ = w.WriteByte(" \n"[i%12/11])
			size += len(word) + 1
		}
	})
}

// plainWordCount reads the file, counts each half in a map, and writes the sums in order.
func (c *jobCluster) plainWordCount(in, out string) {
	text, err := os.ReadFile(in)
	c.must(err)
	middle := len(text)/2 + bytes.IndexByte(text[len(text)/2:], '\n')
	var counts [2]map[string]*int
	var halves sync.WaitGroup
	for i, half := range [][]byte{text[:middle], text[middle:]} {
		halves.Go(func() {
			counts[i] = map[string]*int{}
			for word := range bytes.FieldsSeq(half) {
				if n := counts[i][string(word)]; n != nil {
					*n++
				} else {
					counts[i][string(word)] = new(1)
				}
			}
		})
	}
	halves.Wait()
	for word, n := range counts[1] {
		if sum := counts[0][word]; sum != nil {
			*n += *sum
		}
		counts[0][word] = n
	}
	c.write(out, func(w *bufio.Writer) {
		for _, word := range slices.Sorted(maps.Keys(counts[0])) {
			fmt.Fprintf(w, "%s\t%d\n", word, *counts[0][word])
		}
	})
}

// Terasort of 5 GB in containers of 256 MB, with no second attempts. The map
// output goes through the shuffle service, as it would between machines.
func BenchmarkSmallContainers(b *testing.B) {
	c := startJobCluster(b)
	checksum := c.teraChecksum(c.job("teragen", strconv.Itoa(scaled(5*rowsPerGB)), "rows"))
	peakKB := c.watchMemory()
	for b.Loop() {
		c.must(os.RemoveAll("ours"))
		c.job("terasort", twoReducers, "-Dmapreduce.map.memory.mb=256", "-Dmapreduce.reduce.memory.mb=256",
			"-Dmapreduce.map.maxattempts=1", "-Dmapreduce.reduce.maxattempts=1", "-Dbobbin.mapreduce.shuffle.read-locally=false",
			"-Dmapreduce.input.fileinputformat.split.minsize=134217728", "rows", "ours")
	}
	b.ReportMetric(float64(peakKB())/1024, "peak-resident-MB")
	c.job("teravalidate", "ours", "report")
	c.wantValid(checksum)
}

// jobCluster is `bobbin up` with two cores, in the working folder.
type jobCluster struct {
	*testing.B
	binary string
	daemon *exec.Cmd
}

// newJobCluster builds the binary, and starts nothing.
func newJobCluster(b *testing.B) *jobCluster {
	c := &jobCluster{B: b, binary: filepath.Join(b.TempDir(), "bobbin")}
	c.run("env", "CGO_ENABLED=0", "go", "build", "-o", c.binary, "../cmd/bobbin")
	return c
}

func startJobCluster(b *testing.B) *jobCluster {
	c, dir := newJobCluster(b), b.TempDir()
	b.Chdir(dir)
	b.Setenv("YARN_CONF_DIR", filepath.Join(dir, "cluster", "conf"))

	c.daemon = exec.Command(c.binary, "up", "--dir", "cluster", "--random-ports", "--nodes", "1", "--node-memory", "8g", "--node-vcores", "8")
	stdout, err := c.daemon.StdoutPipe()
	c.must(err)
	c.must(c.daemon.Start())
	b.Cleanup(func() {
		c.must(c.daemon.Process.Signal(syscall.SIGTERM))
		c.must(c.daemon.Wait())
	})
	_, err = bufio.NewReader(stdout).ReadString('\n') // it says that it is ready
	c.must(err)
	return c
}

// teraChecksum returns what teravalidate should say of the rows, given what teragen said.
func (c *jobCluster) teraChecksum(said string) string {
	var checksum int64
	_, counter, _ := strings.Cut(said, "CHECKSUM=")
	_, err := fmt.Sscan(counter, &checksum)
	c.must(err)
	return fmt.Sprintf("checksum\t%x\n", checksum)
}

// wantValid checks what teravalidate wrote to "report".
func (c *jobCluster) wantValid(checksum string) {
	if got := c.read("report/part-00000"); got != checksum {
		c.Errorf("teravalidate says %q, want %q", got, checksum)
	}
}

// watchMemory returns a function that stops watching, and gives the highest resident
// size of any process of the cluster but the daemon. The kernel keeps each one's peak.
func (c *jobCluster) watchMemory() func() (peakKB int) {
	stop, result := make(chan struct{}), make(chan int)
	go func() {
		peakKB := 0
		for tick := time.Tick(50 * time.Millisecond); ; {
			select {
			case <-stop:
				result <- peakKB
				return
			case <-tick:
			}
			processes, _ := filepath.Glob("/proc/[0-9]*")
			for _, dir := range processes {
				if exe, _ := os.Readlink(dir + "/exe"); exe == c.binary && filepath.Base(dir) != strconv.Itoa(c.daemon.Process.Pid) {
					status, _ := os.ReadFile(dir + "/status") // it may just have ended
					_, rest, _ := strings.Cut(string(status), "VmHWM:")
					digits, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
					kb, _ := strconv.Atoi(digits)
					peakKB = max(peakKB, kb)
				}
			}
		}
	}()
	return func() int { close(stop); return <-result }
}

func (c *jobCluster) job(args ...string) string {
	return c.run(c.binary, append([]string{"mapreduce"}, args...)...)
}

func (c *jobCluster) run(name string, args ...string) string {
	out, err := exec.Command(name, args...).CombinedOutput()
	if err != nil {
		c.Fatalf("%s %q: %v\n%s", name, args, err, out)
	}
	return string(out)
}

// write makes a file. The writer keeps its first error, so fill need not check.
func (c *jobCluster) write(name string, fill func(*bufio.Writer)) {
	file, err := os.Create(name)
	c.must(err)
	w := bufio.NewWriterSize(file, 1<<20)
	fill(w)
	c.must(w.Flush())
	c.must(file.Close())
}

func (c *jobCluster) read(name string) string {
	data, err := os.ReadFile(name)
	c.must(err)
	return string(data)
}

func (c *jobCluster) must(err error) {
	if err != nil {
		c.Helper()
		c.Fatal(err)
	}
}
