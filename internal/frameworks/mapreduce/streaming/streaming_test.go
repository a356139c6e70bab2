package streaming

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/counter"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/task"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/tasktest"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

const (
	splitOf      = "-Dmapreduce.input.fileinputformat.split.maxsize="
	byFields     = "-Dmapreduce.job.output.key.comparator.class=org.apache.hadoop.mapreduce.lib.partition.KeyFieldBasedComparator"
	sumByKey     = `awk -F '	' 'NR > 1 && $1 != k {print k FS n; n = 0} {k = $1; n += $2} END {if (NR) print k FS n}'`
	emitWords    = `awk '{for (i = 1; i <= NF; i++) print $i "\t1"}'`
	hadoopPrefix = "org.apache.hadoop.mapred.lib."
)

func newJob(t *testing.T, files map[string]string, args ...string) *tasktest.Job {
	t.Helper()
	command, err := Parse(append([]string{"-input", strings.ReplaceAll(tasktest.WriteFiles(t, files), ",", `\,`), "-output", t.TempDir(), "-cmdenv", "LC_ALL=C"}, args...))
	if err != nil {
		t.Fatal(err)
	}
	j := tasktest.New(t, command.Keys)
	if j.Program, err = Program(j.Config); err != nil {
		t.Fatal(err)
	}
	return j
}

func one(text string) map[string]string { return map[string]string{"input": text} }

func wantParts(t *testing.T, j *tasktest.Job, want ...string) {
	t.Helper()
	if err := j.Run(); err != nil {
		t.Fatal(err)
	}
	if got := j.Parts(); !slices.Equal(got, want) {
		t.Errorf("got %.300q, want %.300q", got, want)
	}
}

func wantFailure(t *testing.T, j *tasktest.Job, want ...string) {
	t.Helper()
	err := j.Run()
	for _, piece := range want {
		if err == nil || !strings.Contains(err.Error(), piece) {
			t.Errorf("got %v, want %q", err, piece)
		}
	}
}

// Each job must give the bytes of map | sort | reduce, with a stable sort on the
// key. Hadoop puts a tab after a line that has none, and so does `tab` here.
func TestSameAsPipeline(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	words := []string{"ant", "bee", "Bee", "caf\xe9", "café", "dog", "a", "ant-hill"}
	var text strings.Builder
	for i := range 600 {
		fmt.Fprintf(&text, "%s\t%d\t%s %s.%d\n", words[random.IntN(8)], random.IntN(200)-50, words[random.IntN(8)], words[random.IntN(8)], i)
	}
	const (
		functions = `tab() { awk '{print /\t/ ? $0 : $0 "\t"}'; }; by() { sort -s -t '	' "$@"; }; `
		twoFields = "-Dstream.num.map.output.key.fields=2"
		options   = "-Dmapreduce.partition.keycomparator.options="
	)
	for pipeline, args := range map[string][]string{
		"by -k1,1":                                  {"-mapper", "cat", "-reducer", "cat"},
		"cat | by -k1,1":                            {"-mapper", "cat", "-reducer", hadoopPrefix + "IdentityReducer"},
		"by -k1,1 | cat":                            {"-mapper", hadoopPrefix + "IdentityMapper", "-reducer", "cat"},
		"cat | by -k1,1 | cat":                      {"-inputformat", "org.apache.hadoop.mapred.KeyValueTextInputFormat"},
		"cut -f 3 | tab":                            {"-mapper", "cut -f 3", "-reducer", "NONE"},
		"tr a-z A-Z":                                {"-mapper", "tr a-z A-Z", "-numReduceTasks", "0"},
		"cut -f 1 | tab | by -k1,1 | uniq -c":       {"-mapper", "cut -f 1", "-reducer", "uniq -c"},
		"wc -l | tab":                               {"-mapper", "cat", "-reducer", "wc -l"},
		"by -k1,1 | head -n 3":                      {"-mapper", "cat", "-reducer", "head -n 3"},
		"grep -a dog.1 | by -k1,1":                  {"-mapper", "grep -a dog.1", "-jobconf", "stream.non.zero.exit.is.failure=false"},
		emitWords + " | by -k1,1 | " + sumByKey:     {"-mapper", emitWords, "-reducer", sumByKey},
		"cut -f 1,2 | by -k1,1 | " + sumByKey:       {"-mapper", "cut -f 1,2", "-combiner", sumByKey, "-reducer", sumByKey},
		"by -k1,2":                                  {"-mapper", "cat", twoFields},
		"by -k2,2nr":                                {"-mapper", "cat", "-reducer", "cat", twoFields, byFields, options + "-k2,2nr"},
		"by -k1,1r -k2,2n":                          {"-mapper", "cat", twoFields, byFields, options + "-k1,1r -k2,2n"},
		"sort -s -t ' ' -k1,1 | sed 's/ /::/'":      {"-mapper", "cat", "-Dstream.map.output.field.separator= ", "-Dmapred.textoutputformat.separator=::"},
		"by -k1,1 | sed 's/	/,/' | cut -f 1 | tab":  {"-mapper", "cat", "-reducer", "cut -f 1", "-Dstream.reduce.input.field.separator=,"},
		"sed 's/a/x y/' | by -k1,1 | sed 's/$/;$/'": {"-mapper", `sh -c 'sed "s/a/${NEW}/"'`, "-reducer", "sed s/$/;$/", "-cmdenv", "NEW=x y"},
	} {
		t.Run(strings.Join(args, " "), func(t *testing.T) {
			shell := exec.Command("sh", "-c", functions+pipeline)
			shell.Stdin, shell.Env = strings.NewReader(text.String()), append(os.Environ(), "LC_ALL=C")
			want, err := shell.Output()
			if err != nil || len(want) == 0 {
				t.Fatalf("the pipeline wrote %q; error %v", want, err)
			}
			for _, split := range []string{"4000", "1000000"} {
				j := newJob(t, one(text.String()), append(args, splitOf+split)...)
				if err := j.Run(); err != nil {
					t.Fatal(err)
				}
				if got := strings.Join(j.Parts(), ""); got != string(want) {
					t.Errorf("with splits of %s: got %.200q, want %.200q", split, got, want)
				}
			}
		})
	}
}

func TestTabs(t *testing.T) {
	const text = "none\r\n\nthree\ta\tb\tc\n\tlead\none\t\nlast\tx"
	const sorted = "\t\n\tlead\nlast\tx\nnone\t\none\t\nthree\ta\tb\tc\n"
	wantParts(t, newJob(t, one(text), "-mapper", "cat"), sorted)
	wantParts(t, newJob(t, one(text), "-mapper", "cat", "-reducer", "cat"), sorted)
	wantParts(t, newJob(t, one(text), "-mapper", "cat", "-reducer", "NONE"), "none\t\n\t\nthree\ta\tb\tc\n\tlead\none\t\nlast\tx\n")
	wantParts(t, newJob(t, one(text), "-mapper", `printf 'a\rb\r\nc'`), "a\t\nb\t\nc\t\n")
	// With too few fields, the whole line is the key.
	wantParts(t, newJob(t, one("a\tb\n"), "-mapper", "cat", "-Dstream.num.map.output.key.fields=2"), "a\tb\t\n")
}

func TestIdentityMapperKeepsOffsets(t *testing.T) {
	wantParts(t, newJob(t, one("z\nxxxxxxx\ny\n"), splitOf+"3"), "0\tz\n2\txxxxxxx\n10\ty\n")
	wantParts(t, newJob(t, one("ab\ncd\n"), "-numReduceTasks", "2"), "0\tab\n", "3\tcd\n")
	wantParts(t, newJob(t, one("ab\ncd\n"), "-mapper", "cat", "-Dstream.map.input.ignoreKey=false"), "0\tab\n3\tcd\n")
}

// This is the example of Hadoop's manual.
func TestPartitionOnSomeKeyFields(t *testing.T) {
	j := newJob(t, one("11.12.1.2\n11.14.2.3\n11.11.4.1\n11.12.1.1\n11.14.2.2\n"), "-mapper", "cat", "-numReduceTasks", "12",
		"-partitioner", hadoopPrefix+"KeyFieldBasedPartitioner", "-Dstream.map.output.field.separator=.", "-Dstream.num.map.output.key.fields=4",
		"-Dmap.output.key.field.separator=.", "-Dmapreduce.partition.keypartitioner.options=-k1,2")
	if err := j.Run(); err != nil {
		t.Fatal(err)
	}
	got := slices.DeleteFunc(j.Parts(), func(part string) bool { return part == "" })
	if want := []string{"11.11.4.1\t\n", "11.12.1.1\t\n11.12.1.2\t\n", "11.14.2.2\t\n11.14.2.3\t\n"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAggregate(t *testing.T) {
	var text string
	for _, function := range []string{"LongValueSum:a:b", "LongValueMax:max", "LongValueMin:min", "StringValueMax:last", "StringValueMin:first"} {
		text += fmt.Sprintf("%s\t-9\n%[1]s\t-10\n%[1]s\t-2\n", function)
	}
	for _, split := range []string{"40", "1000"} {
		wantParts(t, newJob(t, one(text), "-mapper", "cat", "-reducer", "aggregate", splitOf+split), "max\t-2\nmin\t-10\na:b\t-21\nlast\t-9\nfirst\t-10\n")
	}
	wantFailure(t, newJob(t, one("LongValueSum:a\t1.5"), "-mapper", "cat", "-reducer", "aggregate"), `"LongValueSum:a"`, `"1.5" is not a whole number`)
	wantFailure(t, newJob(t, one("ValueHistogram:a\t1"), "-mapper", "cat", "-reducer", "aggregate"), `"ValueHistogram:a"`, "LongValueSum")
}

func TestEmptyInput(t *testing.T) {
	wantParts(t, newJob(t, one(""), "-mapper", "echo ran", "-reducer", "NONE"), "ran\t\n")
	wantParts(t, newJob(t, one(""), "-mapper", "cat", "-reducer", "wc -l"), "")
	wantParts(t, newJob(t, nil, "-mapper", "cat", "-reducer", "cat"), "")
}

func TestEnvironment(t *testing.T) {
	files := map[string]string{}
	var want strings.Builder
	for i := range 20 {
		files[fmt.Sprint("f", 10+i)] = "x"
		fmt.Fprintf(&want, "f%d f%[1]d 1 true task_1700000000000_0001_m_000000 a b  0 false\t\n", 10+i)
	}
	j := newJob(t, files, "-Dmy.key-1=a b", "-Dfs.s3a.secret.key=hidden",
		"-mapper", `sh -c 'echo "${mapreduce_map_input_file##*/} ${map_input_file##*/} $mapreduce_map_input_length $mapreduce_task_ismap $mapred_tip_id $my_key_1 $fs_s3a_secret_key"'`,
		"-reducer", `awk -F '	' '{print $1, ENVIRON["mapreduce_task_partition"], ENVIRON["mapred_task_is_map"]}'`)
	wantParts(t, j, want.String())
	if len(j.Layout.Splits) != 1 {
		t.Errorf("the files made %d splits", len(j.Layout.Splits))
	}
}

func TestPythonFindsShippedModules(t *testing.T) {
	for own, want := range map[string]string{"": "", "lib.zip": "lib.zip:"} {
		j := newJob(t, one("x"), "-mapper", "printenv PYTHONPATH", "-cmdenv", "PYTHONPATH="+own)
		wantParts(t, j, want+j.Env.WorkDir+"\t\n")
	}
}

func TestReporterLines(t *testing.T) {
	j := newJob(t, one("reporter:counter:g,n,2\nreporter:status: half way\nplain\nreporter:counter:g,n,x\nreporter:counter:g,n,-5\n"), "-mapper", "sh -c 'cat >&2'")
	wantParts(t, j, "")
	if n := j.Counters[counter.ID{Group: "g", Name: "n"}]; n != -3 || j.Status != "half way" || j.Log.String() != "plain\nreporter:counter:g,n,x\n" {
		t.Errorf("the counter is %d, the status %q and the log %q", n, j.Status, &j.Log)
	}
	wantFailure(t, newJob(t, one("x"), "-mapper", `sh -c 'seq 200 | sed s/^/reporter:counter:g,/\;s/$/,1/ >&2; sleep 600'`), "too many counters", counter.LimitKey)
}

func TestMapperThatStopsReading(t *testing.T) {
	for _, lines := range []int{2, 300_000} {
		j := newJob(t, one(strings.Repeat("line\n", lines)), "-mapper", "head -n 1")
		wantParts(t, j, "line\t\n")
		if n := j.Counters[counter.MapInputRecords]; n != int64(lines) {
			t.Errorf("%d of %d records were counted", n, lines)
		}
	}
}

func TestWhatACommandLeavesRunningIsKilled(t *testing.T) {
	wantParts(t, newJob(t, one(strings.Repeat("line\n", 100_000)), "-mapper", "sh -c 'exec 3<&0; sleep 600 <&3 >/dev/null & echo done'"), "done\t\n")
}

func TestFailures(t *testing.T) {
	big := one(strings.Repeat("line\n", 100_000))
	wantFailure(t, newJob(t, big, "-mapper", "grep ["), "mapper `grep [` failed with exit code 2 on file://", "/input", "standard error:\n  ", "grep: ")
	wantFailure(t, newJob(t, big, "-mapper", "grep absent"), "exit code 1", "-D stream.non.zero.exit.is.failure=false")
	wantParts(t, newJob(t, big, "-mapper", "grep absent", "-Dstream.non.zero.exit.is.failure=false"), "")
	wantFailure(t, newJob(t, big, "-mapper", "cat", "-reducer", "sh -c 'seq 9999 >&2; exit 3'"), "reducer", "exit code 3", "\n  9998\n  9999")
	wantFailure(t, newJob(t, big, "-mapper", "cat", "-combiner", "false"), "combiner `false`")
	wantFailure(t, newJob(t, one("a\nb\n"), "-mapper", "cat", "-combiner", "sort -r"), "must keep the keys in the order")
	wantFailure(t, newJob(t, big, "-mapper", "absent.py"), "absent.py is neither", "-file")
	wantFailure(t, newJob(t, big, "-mapper", "cat /dev/zero"), "the output of the mapper", "longer than")
	wantFailure(t, newJob(t, map[string]string{"bad.gz": "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03\x4b"}, "-mapper", "cat"), "bad.gz is damaged")
}

// The kernel ends a process that is out of memory with SIGKILL, and its pipe breaks.
func TestKillIsReportedAndNotThePipe(t *testing.T) {
	err := newJob(t, one(strings.Repeat("line\n", 100_000)), "-mapper", "sh -c 'kill -9 $$'", "-Dstream.non.zero.exit.is.failure=false").Run()
	if err == nil || !strings.Contains(err.Error(), "killed by SIGKILL") || !strings.Contains(err.Error(), "mapreduce.map.memory.mb allows 64 MB") || strings.Contains(err.Error(), "pipe") {
		t.Errorf("got %v", err)
	}
}

func TestShippedScripts(t *testing.T) {
	const script = "#!/bin/sh\ntr a b\necho $1\n"
	ship := func(text string, mode os.FileMode, mapper string) *tasktest.Job {
		j := newJob(t, one("a\n"), "-mapper", mapper)
		if err := os.WriteFile(filepath.Join(j.Env.WorkDir, "map.sh"), []byte(text), mode); err != nil {
			t.Fatal(err)
		}
		return j
	}
	crlf := strings.ReplaceAll(script, "\n", "\r\n")
	for _, text := range []string{script, crlf, "\uFEFF" + script, strings.TrimPrefix(script, "#!/bin/sh\n")} {
		wantParts(t, ship(text, 0o444, "map.sh c"), "b\t\nc\t\n")
		wantParts(t, ship(text, 0o555, "./map.sh c"), "b\t\nc\t\n")
	}
	wantFailure(t, ship("if true; then\r\ncat\r\nfi\r\n", 0o444, "sh map.sh"), "map.sh has CRLF line ends")
	wantFailure(t, ship("#!/absent/python\n", 0o555, "map.sh"), "lacks the interpreter")

	elsewhere := filepath.Join(tasktest.WriteFiles(t, map[string]string{"map.sh": crlf}), "map.sh")
	wantFailure(t, newJob(t, one("a\n"), "-mapper", elsewhere), "no execute bit")
	if err := os.Chmod(elsewhere, 0o755); err != nil {
		t.Fatal(err)
	}
	wantFailure(t, newJob(t, one("a\n"), "-mapper", elsewhere), "has CRLF line ends")
}

func TestFlags(t *testing.T) {
	c, err := Parse(strings.Fields("-numReduceTasks 2 -D mapred.reduce.tasks=5 -files a,b#c -archives d.tgz -input x y --input=z -output o -file e f -verbose"))
	if err != nil || c.Keys[task.ReducesKey] != "2" || c.Keys[task.InputKey] != "x,y,z" || fmt.Sprint(c.Files, c.Archives) != "[a b#c e f] [d.tgz]" {
		t.Errorf("got %+v, %v", c, err)
	}
	if _, err := Parse([]string{"--help"}); !errors.Is(err, flag.ErrHelp) {
		t.Errorf("--help gave %v", err)
	}
}

func TestProgramNamedByItsLocalPath(t *testing.T) {
	t.Chdir("/")
	for line, want := range map[string]string{
		"src/map.py src/map.py": "map.py src/map.py",
		"/src/map.py":           "map.py",
		"'/my src/r.py' -n":     "'r.py' -n",
		"/other/map.py":         "/other/map.py",
	} {
		c, err := Parse([]string{"-input", "in", "-output", "out", "-combiner", line, "-file", "./src/map.py", "my src/r.py"})
		if got, _ := url.QueryUnescape(c.Keys[combinerKey]); err != nil || got != want {
			t.Errorf("%s became %s, want %s; error %v", line, got, want, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for line, want := range map[string]string{
		"-mapper":                                 "-mapper needs a value",
		"-mapper cut f":                           "needs quotes",
		"-maper cat":                              "did you mean -mapper?",
		"-output again":                           "given twice",
		"-numReduceTasks -1":                      "whole number",
		"-cmdenv A":                               "NAME=VALUE",
		"-inputreader X":                          "not supported",
		"-io typedbytes":                          "only text",
		"-inputformat SequenceFileInputFormat":    "may be TextInputFormat",
		"-outputformat MultipleTextOutputFormat":  "only be TextOutputFormat",
		"-partitioner com.example.Mine":           "may be HashPartitioner",
		"-mapper " + hadoopPrefix + "RegexMapper": "Java class",
		byFields + " -Dmapreduce.partition.keycomparator.options=-k2,2g": "is not -n, -r or -k",
	} {
		if err := check(append([]string{"-input", "in", "-output", "out"}, strings.Fields(line)...)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

func check(args []string) error {
	command, err := Parse(args)
	if err != nil {
		return err
	}
	keys := conf.New()
	for key, value := range command.Keys {
		keys.Set(key, value)
	}
	c, err := task.LoadConfig(keys)
	if err == nil {
		_, err = Program(c)
	}
	return err
}
