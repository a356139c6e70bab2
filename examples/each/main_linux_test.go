package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/local"
)

// TestMain makes the test binary the example too.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-test.") {
		main()
		return
	}
	m.Run()
}

func TestTheTutorialQuotesThisProgram(t *testing.T) {
	source, err := os.ReadFile("main.go")
	if err != nil {
		t.Fatal(err)
	}
	page, err := os.ReadFile("../../docs/own-master.md")
	if err != nil {
		t.Fatal(err)
	}
	if lines := strings.Count(string(source), "\n"); lines >= 100 {
		t.Errorf("the tutorial promises under 100 lines, and there are %d", lines)
	}
	quotes := strings.Split(string(page), "```go\n")[1:]
	if len(quotes) == 0 {
		t.Error("the tutorial quotes nothing")
	}
	for _, quote := range quotes {
		quote, _, _ = strings.Cut(quote, "```")
		if !strings.Contains(strings.ReplaceAll(string(source), "\t", ""), strings.ReplaceAll(quote, "\t", "")) {
			t.Errorf("main.go lacks:\n%s", quote)
		}
	}
}

func TestRunsTheScriptForEachItem(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	// There is room for two items at a time.
	err = local.Temporary(t.Context(), client.Resources{MemoryMB: 1280, VCores: 4}, func(confDir string) {
		for _, c := range []struct {
			items []string
			code  int
			said  string
		}{
			{[]string{"a", "b c", "$d"}, 0, " SUCCEEDED\n"},
			{[]string{"a", "bad"}, 1, " FAILED\nbad: exit code 7\n"},
		} {
			done := filepath.Join(t.TempDir(), "done")
			cmd := exec.CommandContext(t.Context(), self, append([]string{`echo "$1" >>'` + done + `'; [ "$1" != bad ] || exit 7`}, c.items...)...)
			cmd.Env = append(os.Environ(), "YARN_CONF_DIR="+confDir)
			said, _ := cmd.CombinedOutput()
			if cmd.ProcessState.ExitCode() != c.code || !strings.HasSuffix(string(said), c.said) {
				t.Errorf("with %q it ended with %v, and said:\n%s", c.items, cmd.ProcessState, said)
			}
			lines, _ := os.ReadFile(done)
			if got := strings.Split(strings.TrimSpace(string(lines)), "\n"); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(c.items))) {
				t.Errorf("it ran for %q, want %q", got, c.items)
			}
		}
	})
	if err != nil {
		t.Fatal(err)
	}
}
