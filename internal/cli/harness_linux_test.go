package cli_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/cli"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

// patience bounds every wait, so that a hang fails its test and not the whole run.
const patience = time.Minute

// TestMain makes the test binary the bobbin command too, for the tests and for
// the nodes that they start.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-test.") {
		// os.Exit would let the race detector sleep for a second. Its reports
		// are looked for on standard error instead.
		syscall.Exit(cli.Main(os.Args[1:]))
	}
	os.Exit(m.Run())
}

// world is a home folder and an environment, in which commands run.
type world struct {
	*testing.T
	home string
	env  []string
}

func newWorld(t *testing.T) *world {
	home := t.TempDir()
	return &world{T: t, home: home, env: []string{"HOME=" + home, "TMPDIR=" + home, "PATH=" + os.Getenv("PATH"), "HADOOP_USER_NAME=ada"}}
}

// run runs a subtest in the same environment and a folder of its own.
func (w *world) run(name string, test func(*world)) {
	w.Run(name, func(t *testing.T) { test(&world{T: t, home: t.TempDir(), env: w.env}) })
}

func (w *world) path(name string) string { return filepath.Join(w.home, name) }

func (w *world) write(name, content string, mode os.FileMode) string {
	w.Helper()
	w.must(os.MkdirAll(filepath.Dir(w.path(name)), 0o755))
	w.must(os.WriteFile(w.path(name), []byte(content), mode))
	return w.path(name)
}

// writeXML writes a configuration file from keys and values in turn.
func (w *world) writeXML(name string, pairs ...string) {
	w.Helper()
	var properties []conf.Property
	for pair := range slices.Chunk(pairs, 2) {
		properties = append(properties, conf.Property{Key: pair[0], Value: pair[1]})
	}
	w.must(conf.WriteFile(w.write(name, "", 0o644), properties))
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// gate returns the path of a pipe on which tasks can wait with `read <PATH`, and
// a function that lets n of them through.
func (w *world) gate(name string) (string, func(n int)) {
	w.must(syscall.Mkfifo(w.path(name), 0o600))
	pipe, err := os.OpenFile(w.path(name), os.O_RDWR, 0)
	w.must(err)
	w.Cleanup(func() { pipe.Close() })
	return w.path(name), func(n int) { fmt.Fprint(pipe, strings.Repeat("\n", n)) }
}

// eventually asks until check finds nothing wrong. Each try is a command, which paces the loop.
func (w *world) eventually(check func() error) {
	w.Helper()
	for deadline := time.Now().Add(patience); ; {
		if err := check(); err == nil {
			return
		} else if time.Now().After(deadline) {
			w.Fatal(err)
		}
	}
}

// process is a bobbin command that was started.
type process struct {
	*world
	cmd    *exec.Cmd
	pipe   io.ReadCloser
	stdout *bufio.Reader
	stderr *transcript
}

func (w *world) start(args ...string) *process {
	w.Helper()
	self, err := os.Executable()
	w.must(err)
	ctx, cancel := context.WithTimeout(context.Background(), 4*patience)
	p := &process{world: w, cmd: exec.CommandContext(ctx, self, args...), stderr: &transcript{grown: make(chan struct{}, 1)}}
	p.cmd.Dir, p.cmd.Env, p.cmd.Stderr = w.home, w.env, p.stderr
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM} // should the tests themselves die
	p.pipe, err = p.cmd.StdoutPipe()
	w.must(err)
	p.stdout = bufio.NewReader(p.pipe)
	w.must(p.cmd.Start())
	w.Cleanup(func() {
		defer cancel()
		if p.cmd.ProcessState == nil {
			p.stop(syscall.SIGTERM)
		}
	})
	return p
}

// bobbin runs a command to its end.
func (w *world) bobbin(args ...string) result {
	w.Helper()
	return w.start(args...).wait()
}

func (p *process) line() string {
	p.Helper()
	line, err := p.stdout.ReadString('\n')
	if err != nil {
		p.Fatalf("%q printed no more lines (%v):\n%s", p.cmd.Args[1:], err, p.wait().stderr)
	}
	return strings.TrimSuffix(line, "\n")
}

// said waits for a pattern on standard error, and returns the match.
func (p *process) said(pattern string) string {
	p.Helper()
	for timeout := time.After(patience); ; {
		if match := regexp.MustCompile(pattern).FindString(p.stderr.String()); match != "" {
			return match
		}
		select {
		case <-p.stderr.grown:
		case <-timeout:
			p.Fatalf("%q never said %q:\n%s", p.cmd.Args[1:], pattern, p.stderr)
		}
	}
}

const appPattern = `application_\d+_\d+`

func (p *process) stop(signal syscall.Signal) result {
	p.Helper()
	p.must(p.cmd.Process.Signal(signal))
	return p.wait()
}

func (p *process) wait() result {
	p.Helper()
	rest, _ := io.ReadAll(p.stdout) // a test may have closed it
	_ = p.cmd.Wait()                // the code says it all
	r := result{T: p.T, args: p.cmd.Args[1:], stdout: string(rest), stderr: p.stderr.String(), code: p.cmd.ProcessState.ExitCode()}
	if strings.Contains(r.stderr, "DATA RACE") {
		p.Errorf("%q:\n%s", r.args, r.stderr)
	}
	return r
}

type transcript struct {
	mu    sync.Mutex
	text  bytes.Buffer
	grown chan struct{}
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	select {
	case t.grown <- struct{}{}:
	default:
	}
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

type result struct {
	*testing.T
	args           []string
	stdout, stderr string
	code           int
}

func (r result) check(ok bool, format string, args ...any) result {
	r.Helper()
	if !ok {
		r.Fatalf("%.200q: %s\ncode: %d\nstdout: %.2000s\nstderr: %.4000s", r.args, fmt.Sprintf(format, args...), r.code, r.stdout, r.stderr)
	}
	return r
}

func (r result) exits(code int) result {
	r.Helper()
	return r.check(r.code == code, "want code %d", code)
}

func (r result) prints(want string) result {
	r.Helper()
	return r.check(r.stdout == want, "want the output %.200q", want)
}

// printsLines wants exactly these lines, in any order.
func (r result) printsLines(want ...string) result {
	r.Helper()
	got := strings.Split(strings.TrimSuffix(r.stdout, "\n"), "\n")
	return r.check(slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))), "want the lines %.200q", want)
}

func (r result) shows(pattern string) result {
	r.Helper()
	return r.check(regexp.MustCompile(pattern).MatchString(r.stdout), "want %q in the output", pattern)
}

func (r result) says(pattern string) result {
	r.Helper()
	return r.check(regexp.MustCompile(pattern).MatchString(r.stderr), "want %q on standard error", pattern)
}

func (r result) app() string {
	r.Helper()
	return regexp.MustCompile(appPattern).FindString(r.stdout + r.stderr)
}

func (r result) decode(value any) {
	r.Helper()
	err := json.Unmarshal([]byte(r.exits(0).stdout), value)
	r.check(err == nil, "%v", err)
}

// up starts a cluster in the default folder, where clients find it unaided.
func (w *world) up(args ...string) (up *process, ready string) {
	w.Helper()
	up = w.start(append([]string{"up", "--random-ports"}, args...)...)
	if ready = up.line(); !strings.HasPrefix(ready, "ready http://127.0.0.1:") {
		w.Fatalf("up printed %q", ready)
	}
	return up, ready
}

const defaultDir = ".local/state/bobbin"

// report is the part of an application's JSON that tests look at.
type report struct {
	State, FinalStatus, Diagnostics, Queue string
	Priority, RunningContainers            int
}

func (w *world) report(app string) (r report) {
	w.Helper()
	w.bobbin("application", "-status", app, "--json").decode(&r)
	return r
}

func (w *world) awaitState(app, state string) (r report) {
	w.Helper()
	w.eventually(func() error {
		if r = w.report(app); r.State != state {
			return fmt.Errorf("%s is %+v, want %s", app, r, state)
		}
		return nil
	})
	return r
}

func indexes(n int) (lines []string) {
	for i := range n {
		lines = append(lines, fmt.Sprint(i))
	}
	return lines
}

// sh completes a run command with a script.
func sh(script string, args ...string) []string {
	return slices.Concat([]string{"run"}, args, []string{"--", "bash", "-c", script})
}
