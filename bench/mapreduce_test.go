//go:build bench && linux

package bench

import (
	"bufio"
	"bytes"
	"flag"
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

var scale = flag.Float64("mapreduce.scale", 1, "multiplies the size of each MapReduce benchmark's input")

const (
	rowsPerGB   = 10_000_000
	twoReducers = "-Dmapreduce.job.reduces=2"
)

// Terasort of 1 GB, beside GNU sort of as many lines of the same size.
func BenchmarkTeraSort(b *testing.B) {
	c, rows := startJobCluster(b), int(*scale*rowsPerGB)
	checksum := c.teraGen(rows)
	random := rand.New(rand.NewPCG(1, 2))
	line := []byte(strings.Repeat("x", 99) + "\n")
	c.write("lines", func(w *bufio.Writer) {
		for range rows {
			for i := range 10 {
				line[i] = byte(' ' + random.IntN(95))
			}
			_, _ = w.Write(line)
		}
	})
	c.race("sort", func() {
		c.run("env", "LC_ALL=C", "sort", "--parallel=2", "-S", "1G", "-T", ".", "-o", "theirs", "lines")
	}, "terasort", twoReducers, "rows", "ours")
	c.teraValidate(checksum)
}

// Word count of 256 MB, beside a plain Go program with two goroutines.
func BenchmarkWordCount(b *testing.B) {
	c := startJobCluster(b)
	random := rand.New(rand.NewPCG(1, 2))
	words := make([][]byte, 200_000)
	for i := range words {
		for range 2 + random.IntN(8) {
			words[i] = append(words[i], byte('a'+random.IntN(26)))
		}
	}
	zipf := rand.NewZipf(random, 1.1, 1, uint64(len(words)-1))
	c.write("text", func(w *bufio.Writer) {
		for i, size := 1, 0; size < int(*scale*(256<<20)); i++ {
			word := words[zipf.Uint64()]
			fmt.Fprintf(w, "%s%c", word, " \n"[i%12/11])
			size += len(word) + 1
		}
	})
	c.race("plain", c.plainWordCount, "wordcount", "text", "ours")
	if c.read("ours/part-00000") != c.read("theirs") {
		b.Error("the counts differ")
	}
}

// plainWordCount reads the file, counts each half in a map, and writes the sums in order.
func (c *jobCluster) plainWordCount() {
	text, err := os.ReadFile("text")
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
	c.write("theirs", func(w *bufio.Writer) {
		for _, word := range slices.Sorted(maps.Keys(counts[0])) {
			fmt.Fprintf(w, "%s\t%d\n", word, *counts[0][word])
		}
	})
}

// Terasort of 5 GB in containers of 256 MB, with no second attempts. The map
// output goes through the shuffle service, as it would between machines.
func BenchmarkSmallContainers(b *testing.B) {
	c := startJobCluster(b)
	checksum := c.teraGen(int(*scale * 5 * rowsPerGB))
	peakKB := c.watchMemory()
	for b.Loop() {
		c.must(os.RemoveAll("ours"))
		c.job("terasort", twoReducers, "-Dmapreduce.map.memory.mb=256", "-Dmapreduce.reduce.memory.mb=256",
			"-Dmapreduce.map.maxattempts=1", "-Dmapreduce.reduce.maxattempts=1", "-Dbobbin.mapreduce.shuffle.read-locally=false",
			"-Dmapreduce.input.fileinputformat.split.minsize=134217728", "rows", "ours")
	}
	b.ReportMetric(float64(peakKB())/1024, "peak-resident-MB")
	c.teraValidate(checksum)
}

// jobCluster is `bobbin up` with two cores, in the working folder.
type jobCluster struct {
	*testing.B
	binary string
	daemon *exec.Cmd
}

func startJobCluster(b *testing.B) *jobCluster {
	dir := b.TempDir()
	c := &jobCluster{B: b, binary: filepath.Join(dir, "bobbin")}
	c.run("env", "CGO_ENABLED=0", "go", "build", "-o", c.binary, "../cmd/bobbin")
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

// race times a peer and a job in turn. They write "theirs" and "ours".
func (c *jobCluster) race(peer string, runPeer func(), job ...string) {
	timed := func(output string, work func()) time.Duration {
		c.must(os.RemoveAll(output))
		syscall.Sync() // so that neither pays for what the other wrote
		start := time.Now()
		work()
		return time.Since(start)
	}
	var theirs, ours time.Duration
	for c.Loop() {
		theirs += timed("theirs", runPeer)
		ours += timed("ours", func() { c.job(job...) })
	}
	c.ReportMetric(0, "ns/op")
	c.ReportMetric(ours.Seconds()/float64(c.N), "bobbin-s")
	c.ReportMetric(theirs.Seconds()/float64(c.N), peer+"-s")
	c.ReportMetric(ours.Seconds()/theirs.Seconds(), "bobbin/"+peer)
}

// teraGen writes "rows", and returns what teravalidate should say of them.
func (c *jobCluster) teraGen(rows int) string {
	var checksum int64
	_, counter, _ := strings.Cut(c.job("teragen", strconv.Itoa(rows), "rows"), "CHECKSUM=")
	_, err := fmt.Sscan(counter, &checksum)
	c.must(err)
	return fmt.Sprintf("checksum\t%x\n", checksum)
}

func (c *jobCluster) teraValidate(want string) {
	c.job("teravalidate", "ours", "report")
	if got := c.read("report/part-00000"); got != want {
		c.Errorf("teravalidate says %q, want %q", got, want)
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
