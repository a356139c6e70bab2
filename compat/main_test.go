//go:build compat

package compat

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

var (
	peers   string // where peers/install.sh put Hadoop and the other peers
	scratch string // holds the binary and the compiled Java programs
)

var full = flag.Bool("full", false, "run every case of every engine, as `make compat-full` does")

// onlyInFull leaves a test to `make compat-full`, which keeps CI within its time.
func onlyInFull(t *testing.T) {
	t.Helper()
	if !*full {
		t.Skip("`make compat-full` runs this")
	}
}

// patience bounds every wait. Nothing that passes takes nearly this long.
const patience = 5 * time.Minute

func TestMain(m *testing.M) {
	if scratch = os.Getenv(isolatedVariable); scratch != "" {
		peers = os.Getenv("BOBBIN_COMPAT_CACHE")
		m.Run()
		return
	}
	if err := prepare(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.RemoveAll(scratch)
		os.Exit(1)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

func prepare() (err error) {
	peers = os.Getenv("BOBBIN_COMPAT_CACHE")
	for _, peer := range []string{"hadoop", "spark", "flink", "tez", "seaweedfs", "storm", "yarnapi"} {
		if _, err := os.Stat(filepath.Join(peers, peer, ".pin")); err != nil {
			return fmt.Errorf("%s is not installed: run these tests with `make compat` (%w)", peer, err)
		}
	}
	if scratch, err = os.MkdirTemp("", "bobbin-compat"); err != nil {
		return err
	}
	sources, err := filepath.Glob("testdata/java/*.java")
	if err != nil {
		return err
	}
	build := exec.Command("go", "build", "-o", bobbinPath(), "../cmd/bobbin")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	compile := exec.Command("javac", append([]string{"-proc:none", "-nowarn", "-cp", hadoopJars(), "-d", scratch}, sources...)...)
	for _, cmd := range []*exec.Cmd{build, compile} {
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", cmd, err, output)
		}
	}
	return nil
}

func bobbinPath() string { return filepath.Join(scratch, "bobbin") }
func hadoopJars() string { return filepath.Join(peers, "hadoop", "*") }

// command returns a command that runs in a process group of its own, which is
// killed if it outlasts the test or our patience.
func command(t *testing.T, name string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return commandUntil(ctx, name, args...)
}

// commandUntil is command for a server, which must last through any number of waits.
func commandUntil(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 10 * time.Second
	return cmd
}

// java returns a command that runs one of Hadoop's classes, or one from
// testdata/java, with the configuration in confDir.
func java(t *testing.T, confDir, class string, args ...string) *exec.Cmd {
	t.Helper()
	return command(t, "java", append(javaOptions(t, confDir), append([]string{class}, args...)...)...)
}

func javaOptions(t *testing.T, confDir string) []string {
	t.Helper()
	return []string{
		"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Djava.io.tmpdir=" + t.TempDir(),
		"--add-opens=java.base/java.lang=ALL-UNNAMED",
		"-cp", strings.Join([]string{confDir, testdata(t, "java"), scratch, hadoopJars()}, ":"),
	}
}

func testdata(t *testing.T, elem ...string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join(append([]string{"testdata"}, elem...)...))
	must(t, err)
	return path
}

// result is how a command ended.
type result struct {
	code           int
	stdout, stderr string
}

func (r result) String() string {
	return fmt.Sprintf("exit code %d\nstdout:\n%s\nstderr:\n%s", r.code, r.stdout, r.stderr[max(len(r.stderr)-8000, 0):])
}

// run runs a command, and fails the test unless it exits with the wanted code.
func run(t *testing.T, wantCode int, cmd *exec.Cmd) result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	r := result{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
	if r.code != wantCode {
		t.Fatalf("%s\nwant exit code %d, got %v", cmd, wantCode, r)
	}
	return r
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

// eventually waits for what another process does in its own time. check returns
// what is still amiss.
func eventually(t *testing.T, check func() error) {
	t.Helper()
	deadline, tick := time.After(patience), time.Tick(50*time.Millisecond)
	for err := check(); err != nil; err = check() {
		select {
		case <-tick:
		case <-deadline:
			t.Fatal(err)
		}
	}
}
