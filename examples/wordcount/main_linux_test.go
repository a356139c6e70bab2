package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// TestMain makes the test binary the example too.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-test.") {
		main()
	}
	m.Run()
}

func TestCountsWordsWithNoCluster(t *testing.T) {
	dir := t.TempDir()
	self, err := os.Executable()
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "in"), []byte("to be or\r\nnot to be"), 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), self, "in", "out")
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "TMPDIR=" + dir, "PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0"}
	log, err := cmd.CombinedOutput()
	got, _ := os.ReadFile(filepath.Join(dir, "out", "part-00000"))
	if want := "be\t2\nnot\t1\nor\t1\nto\t2\n"; err != nil || string(got) != want {
		t.Fatalf("got %q and %v, want %q:\n%s", got, err, want, log)
	}
}
