//go:build bench && linux

package bench

import (
	"cmp"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/bench/report"
	"github.com/bobbin-cluster/bobbin/internal/node/shim/proc"
)

const fullRuns = 5

var (
	scale = flag.Float64("scale", 1, "multiplies the size of inputs and of simulated clusters")
	runs  = flag.Int("runs", fullRuns, "how often BenchmarkBeside measures each figure, after its warm-up")
	alone = flag.Bool("alone", false, "have BenchmarkBeside leave Hadoop out, as for tuning")
)

var rows = []struct {
	name    string
	measure func(*row)
}{
	{"capacity", func(r *row) { r.allocations(capacity) }},
	{"fair", func(r *row) { r.allocations(fair) }},
	{"core", (*row).schedulerCore},
	{"large", (*row).largeCluster},
	{"idle", (*row).startAndIdle},
	{"true", (*row).oneCommand},
	{"many", (*row).manyCommands},
	{"terasort", (*row).teraSort},
	{"wordcount", (*row).wordCount},
	{"spark", (*row).sparkJob},
	{"java", (*row).javaJob},
}

// row is one part of the comparison, in a working folder of its own.
type row struct {
	*jobCluster
	root, peers string // the checkout, and where compat/peers/install.sh put Hadoop and Spark
	figures     []report.Figure
}

// BenchmarkBeside is `make bench`: Bobbin and its peers in turn. Only a row that
// was run in full replaces its results, and with them the docs' table and chart.
func BenchmarkBeside(b *testing.B) {
	root, err := filepath.Abs("..")
	c, peers := newJobCluster(b), os.Getenv("BOBBIN_COMPAT_CACHE")
	c.must(err)
	interfaces, err := net.Interfaces()
	c.must(err)
	for _, i := range interfaces {
		if peers == "" || i.Flags&(net.FlagUp|net.FlagLoopback) == net.FlagUp {
			b.Fatal("this needs Hadoop, and a network that has only loopback: run it with `make bench`")
		}
	}
	full, results := *scale == 1 && *runs >= fullRuns && !*alone, filepath.Join(root, "bench", "results")
	var names []string
	for _, part := range rows {
		names = append(names, part.name)
	}
	var measured []report.Row
	for _, part := range rows {
		b.Run(part.name, func(b *testing.B) {
			r := &row{jobCluster: &jobCluster{B: b, binary: c.binary}, root: root, peers: peers}
			b.Chdir(b.TempDir())
			before := r.stolen()
			for b.Loop() {
				r.figures = nil
				part.measure(r)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(b.Elapsed().Seconds(), "s")
			if b.Failed() {
				return
			}
			result := report.Row{Name: part.name, Setting: r.setting(), Figures: r.figures}
			result.Stolen = (r.stolen() - before).Seconds() / b.Elapsed().Seconds() / float64(runtime.NumCPU())
			if measured = append(measured, result); full {
				r.must(result.Save(results))
				all, err := report.Load(results, names)
				r.must(err)
				r.must(report.Publish(filepath.Join(root, "docs"), all))
			}
		})
	}
	fmt.Print("\n", report.Table(measured))
	if !full {
		fmt.Println("This was a trial, and its figures are not kept.")
	}
}

// record adds figures to the row, and shows them at once.
func (r *row) record(figures ...report.Figure) {
	for _, f := range figures {
		if f.Peer != "" && len(f.Theirs) == 0 {
			f.Peer, f.Ratio = "", 0
		}
		r.figures = append(r.figures, f)
		fmt.Print(f.Line())
	}
}

func (r *row) setting() string {
	find := func(pattern, text string) string {
		if match := regexp.MustCompile(pattern).FindStringSubmatch(text); match != nil {
			return match[1]
		}
		return ""
	}
	jars := func(pattern string) string {
		found, _ := filepath.Glob(filepath.Join(r.peers, pattern)) // the pattern is sound
		return find(`-([0-9.]+)\.jar`, fmt.Sprint(found))
	}
	return fmt.Sprintf("%d cores of %s with %d GB, Linux %s, %s, Hadoop %s, Spark %s and Java %s",
		runtime.NumCPU(), cmp.Or(find(`model name\s*: (.*)`, r.read("/proc/cpuinfo")), runtime.GOARCH),
		(proc.Field([]byte(r.read("/proc/meminfo")), "MemTotal:")+1<<20-1)>>20, find(`^(\d+\.\d+)`, r.read("/proc/sys/kernel/osrelease")),
		runtime.Version(), jars("hadoop/hadoop-common-*"), jars("spark/pyspark/jars/spark-core*"), find(`"(.*)"`, r.run("java", "-version")))
}

// stolen returns how long the host has kept this machine's cores waiting.
func (r *row) stolen() time.Duration {
	const stealColumn, tick = 8, 10 * time.Millisecond
	ticks, err := strconv.Atoi(strings.Fields(r.read("/proc/stat"))[stealColumn])
	r.must(err)
	return time.Duration(ticks) * tick
}

func scaled(n int) int { return max(int(*scale*float64(n)), 1) }

// sample returns a value for each of so many runs. One more comes first, as a warm-up.
func sample(runs int, measure func() float64) (values []float64) {
	measure()
	for range runs {
		values = append(values, measure())
	}
	return values
}

// timed returns how long some work takes, in seconds. It pays for nothing that was written before.
func timed(work func()) float64 {
	syscall.Sync()
	began := time.Now()
	work()
	return time.Since(began).Seconds()
}

// execute is [jobCluster.run] for a command that is already made.
func (r *row) execute(cmd *exec.Cmd) string {
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.Fatalf("%s: %v\n%s", cmd, err, tail(string(out)))
	}
	return string(out)
}

func tail(log string) string { return log[max(len(log)-4000, 0):] }
