package mapreduce_test

import (
	"bytes"
	"errors"
	"iter"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bobbin-cluster/bobbin/mapreduce"
)

// index lists the files that hold each line, with capitals for the second reducer.
var index = mapreduce.Job{
	Map: func(t *mapreduce.Task, line []byte) error {
		switch string(line) {
		case t.Setting("refuse"):
			return errors.New("a line that we refuse")
		case t.Setting("dread"):
			panic("a line that we dread")
		}
		t.Count("Index", "Lines", 1)
		t.Emit(line, []byte(path.Base(t.File())))
		return nil
	},
	Reduce: func(t *mapreduce.Task, line []byte, files iter.Seq[[]byte]) error {
		if string(line) == t.Setting("reject") {
			return errors.New("we reject it")
		}
		var list []byte
		for file := range files {
			list = append(list, file...)
		}
		t.Emit(line, list)
		return nil
	},
	Partition: func(line []byte, reducers int) int {
		if bytes.Equal(line, bytes.ToUpper(line)) {
			return reducers - 1
		}
		return 0
	},
}

// TestMain makes the test binary the job's program too.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-test.") {
		mapreduce.Main(index)
	}
	m.Run()
}

func TestAProgramSubmitsItself(t *testing.T) {
	for name, c := range map[string]struct {
		args   string
		code   int
		says   string
		output map[string]string
	}{
		"in containers": {"-D mapreduce.job.reduces=2 a b out", 0, "\tIndex\n\t\tLines=5\n", map[string]string{"part-00000": "x\tab\ny\tb\n", "part-00001": "Z\tab\n"}},
		"an error":      {"-D refuse=y a b out", 1, "/b, the line at byte 2: a line that we refuse", nil},
		"in a reducer":  {"-D reject=y a b out", 1, `the key "y": we reject it`, nil},
		"a panic":       {"-D dread=y a b out", 1, "a line that we dread", nil},
		"no output":     {"a", 2, "usage: ", nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			self, err := os.Executable()
			if err := errors.Join(err, os.WriteFile(dir+"/a", []byte("x\nZ\n"), 0o644), os.WriteFile(dir+"/b", []byte("Z\ny\nx\n"), 0o644)); err != nil {
				t.Fatal(err)
			}
			cmd := exec.CommandContext(t.Context(), self, strings.Fields(c.args)...)
			cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "TMPDIR=" + dir, "PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0"}
			log, err := cmd.CombinedOutput()
			if cmd.ProcessState.ExitCode() != c.code || !strings.Contains(string(log), c.says) {
				t.Fatalf("want code %d and %q, got %v:\n%s", c.code, c.says, err, log)
			}
			for part, want := range c.output {
				if got, err := os.ReadFile(filepath.Join(dir, "out", part)); string(got) != want {
					t.Errorf("%s holds %q, want %q: %v", part, got, want, err)
				}
			}
			if left, _ := os.ReadDir(dir); len(left) != 2+min(len(c.output), 1) {
				t.Errorf("the folder holds %v", left)
			}
		})
	}
}
