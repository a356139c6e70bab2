package builtin_test

import (
	"fmt"
	"hash/crc32"
	"math/big"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/builtin"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/counter"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/task"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/tasktest"
)

const splitOf = "-Dmapreduce.input.fileinputformat.split.maxsize="

func parse(name string, args ...string) (task.Command, error) {
	jobs := builtin.Jobs()
	return jobs[slices.IndexFunc(jobs, func(j builtin.Job) bool { return j.Name == name })].Parse(args)
}

func newJob(t testing.TB, name string, args ...string) *tasktest.Job {
	t.Helper()
	command, err := parse(name, args...)
	if err != nil {
		t.Fatal(err)
	}
	j := tasktest.New(t, command.Keys)
	if j.Program, err = builtin.Program(command.Kind, j.Config); err != nil {
		t.Fatal(err)
	}
	return j
}

func mustRun(t testing.TB, name string, args ...string) *tasktest.Job {
	t.Helper()
	j := newJob(t, name, args...)
	if err := j.Run(); err != nil {
		t.Fatal(err)
	}
	return j
}

func wantOutput(t *testing.T, j *tasktest.Job, want string) {
	t.Helper()
	if got := strings.Join(j.Parts(), ""); got != want {
		t.Errorf("output is %.400q, want %.400q", got, want)
	}
}

func TestWordCount(t *testing.T) {
	in := tasktest.WriteFiles(t, map[string]string{"a": "\uFEFFto be  or\tnot\r\nto\fbe", "b": "caf\xe9 to\n", "empty": "", "_logs": "hidden"})
	for _, split := range []string{"1", "7", "1000"} {
		j := mustRun(t, "wordcount", splitOf+split, in, t.TempDir())
		wantOutput(t, j, "be\t2\ncaf\xe9\t1\nnot\t1\nor\t1\nto\t3\n")
		for id, want := range map[counter.ID]int64{
			counter.MapInputRecords: 3, counter.MapOutputRecords: 8, counter.CombineInputRecords: 8,
			counter.ReduceInputGroups: 5, counter.ReduceOutputRecords: 5, counter.BytesWritten: 28,
		} {
			if j.Counters[id] != want {
				t.Errorf("with splits of %s, %s is %d, want %d", split, id.Name, j.Counters[id], want)
			}
		}
	}
}

func TestCommaInAnInput(t *testing.T) {
	in := tasktest.WriteFiles(t, map[string]string{"a,b": "x", "c": "x", "d": "x"})
	wantOutput(t, mustRun(t, "wordcount", in+"/a,b", in+"/{c,d}", t.TempDir()), "x\t3\n")
}

func TestGrep(t *testing.T) {
	in := tasktest.WriteFiles(t, map[string]string{"a": "dfs.b dfs.a dfs.c\nnone\ndfs.c ${x}\n"})
	wantOutput(t, mustRun(t, "grep", in, t.TempDir(), `dfs[a-z.]+`), "2\tdfs.c\n1\tdfs.a\n1\tdfs.b\n")
	wantOutput(t, mustRun(t, "grep", in, t.TempDir(), ` dfs\.(a)|none`, "1"), "1\ta\n")
	wantOutput(t, mustRun(t, "grep", in, t.TempDir(), ` \${x}`), "1\t ${x}\n")
	wantOutput(t, mustRun(t, "grep", in, t.TempDir(), "--", `-x`), "")
}

func TestSortIsTotalAndEven(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	lines := []string{"", "", "\xff", "a\tb", "a"}
	for range 20_000 {
		lines = append(lines, fmt.Sprint("line ", random.IntN(10_000)))
	}
	sorted := slices.Sorted(slices.Values(lines))
	for _, input := range [][]string{lines, sorted} {
		in := tasktest.WriteFiles(t, map[string]string{"a": strings.Join(input, "\n")})
		j := mustRun(t, "sort", "-Dmapreduce.job.reduces=4", splitOf+"50000", in, t.TempDir())
		wantOutput(t, j, strings.Join(sorted, "\n")+"\n")
		for i, part := range j.Parts() {
			if n := strings.Count(part, "\n"); n < 4000 || n > 6000 {
				t.Errorf("part %d has %d of the 20,000 lines", i, n)
			}
		}
	}
	wantOutput(t, mustRun(t, "sort", "-Dmapreduce.job.reduces=3", tasktest.WriteFiles(t, map[string]string{"empty": ""}), t.TempDir()), "")
}

// referenceRows follows the Sort Benchmark's description, one step at a time.
func referenceRows(n int) (rows []string) {
	a, _ := new(big.Int).SetString("47026247687942121848144207491837523525", 10)
	c, _ := new(big.Int).SetString("98910279301475397889117759788405497857", 10)
	x, modulus := new(big.Int), new(big.Int).Lsh(big.NewInt(1), 128)
	for i := range n {
		x.Mod(x.Add(x.Mul(x, a), c), modulus)
		var filler strings.Builder
		for _, digit := range fmt.Sprintf("%032X", x)[20:] {
			filler.WriteString(strings.Repeat(string(digit), 4))
		}
		rows = append(rows, fmt.Sprintf("%s\x00\x11%032X\x88\x99\xaa\xbb%s\xcc\xdd\xee\xff", x.FillBytes(make([]byte, 16))[:10], i, &filler))
	}
	return rows
}

func TestTera(t *testing.T) {
	rows := referenceRows(5000)
	var checksum int64
	for _, row := range rows {
		checksum += int64(crc32.ChecksumIEEE([]byte(row)))
	}
	generated, sorted := t.TempDir(), t.TempDir()
	wantOutput(t, mustRun(t, "teragen", "-D", "mapred.map.tasks=7", "5k", generated), strings.Join(rows, ""))

	slices.Sort(rows)
	wantOutput(t, mustRun(t, "terasort", "-Dmapreduce.job.reduces=3", splitOf+"33333", generated, sorted), strings.Join(rows, ""))

	j := mustRun(t, "teravalidate", splitOf+"12345", sorted, t.TempDir())
	wantOutput(t, j, fmt.Sprintf("checksum\t%x\n", checksum))
	if _, err := j.Program.Conclude(j.Counters); err != nil {
		t.Error(err)
	}
}

func TestTeraValidateFindsDisorder(t *testing.T) {
	row := func(key string) string { return strings.Repeat(key, 100) }
	for _, c := range []struct {
		files       map[string]string
		split, want string
	}{
		{map[string]string{"p0": row("a") + row("c") + row("b")}, "1000", "misorder in p0 between 63"},
		{map[string]string{"p0": row("a") + row("c") + row("b")}, "100", "bad key partitioning: p0 has 63"},
		{map[string]string{"p0": row("b"), "p1": "", "p2": row("a")}, "1000", "before p2 has 61"},
	} {
		j := mustRun(t, "teravalidate", splitOf+c.split, tasktest.WriteFiles(t, c.files), t.TempDir())
		if _, err := j.Program.Conclude(j.Counters); err == nil || !strings.Contains(j.Parts()[0], c.want) {
			t.Errorf("got %q and the error %v, want %q and an error", j.Parts(), err, c.want)
		}
	}
}

func TestTeraSortNamesACutFile(t *testing.T) {
	in := tasktest.WriteFiles(t, map[string]string{"cut": strings.Repeat("x", 250)})
	err := newJob(t, "terasort", splitOf+"70", in, t.TempDir()).Run()
	if err == nil || !strings.Contains(err.Error(), filepath.Join(in, "cut")+": it ends 50 bytes into a record") {
		t.Errorf("got %v", err)
	}
}

func TestPi(t *testing.T) {
	// The well-known results of Hadoop's example.
	for args, want := range map[string]string{"10 100": "3.14800000000000000000", "16 1000": "3.14250000000000000000", "2 5": "3.60000000000000000000"} {
		j := mustRun(t, "pi", strings.Fields(args)...)
		if got, err := j.Program.Conclude(j.Counters); err != nil || got != "Estimated value of Pi is "+want+"\n" {
			t.Errorf("pi %s: got %q, %v; want %s", args, got, err, want)
		}
	}
}

func TestBadArguments(t *testing.T) {
	for line, want := range map[string]string{
		"wordcount in":          "takes IN... OUT",
		"wordcount -D x in out": `"x" is not key=value`,
		"wordcount -file a b c": "did you mean -files?",
		"teragen lots out":      "must be a whole number",
		"teragen k out":         "must be a whole number",
		"grep in out (":         "missing closing )",
		"grep in out a 1":       "has the groups 0 to 0",
		"pi 0 10":               "MAPS",
		"sort -libjars x a b":   "runs no Java",
	} {
		words := strings.Fields(line)
		if _, err := parse(words[0], words[1:]...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}
