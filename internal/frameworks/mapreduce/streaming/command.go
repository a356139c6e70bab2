package streaming

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/input"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/task"
)

const (
	mustExitZeroKey = "stream.non.zero.exit.is.failure"

	// stderrGrace is how long standard error is read after a command's end, if a daemon holds it open.
	stderrGrace = 2 * time.Second
)

// command is a mapper, a combiner or a reducer.
type command struct {
	*runner
	role, line string
}

// process is a running command, with our ends of its pipes.
type process struct {
	cmd                   *exec.Cmd
	stdin, stdout, stderr *os.File
}

// run starts the command, feeds it and collects its lines. What counts is how it
// exits and what it wrote, and never whether it read all that it was fed.
func (c *command) run(t *task.Task, part *input.Part, feed func(io.Writer), collect func(line []byte) error) error {
	p, err := c.start(t, part)
	if err != nil {
		return fmt.Errorf("the %s `%s` could not start: %w", c.role, c.line, err)
	}
	defer p.close()
	// Closing the pipes ends every wait, whoever else holds them.
	defer context.AfterFunc(t.Context(), func() { p.kill(); p.close() })()

	var pumps sync.WaitGroup
	pumps.Go(func() {
		feed(p.stdin)
		p.stdin.Close()
	})
	log := reporter{task: t, prefix: c.reporterPrefix}
	pumps.Go(func() { log.read(p.stderr) })

	t.Fail(c.collect(t, p, collect))
	waitErr := p.cmd.Wait()
	p.kill() // whatever it left running
	p.stdin.Close()
	_ = p.stderr.SetReadDeadline(time.Now().Add(stderrGrace)) // it fails only if the pipe is closed
	pumps.Wait()

	if err := context.Cause(t.Context()); err != nil || waitErr == nil {
		return err
	}
	return c.judge(t, part, waitErr, log.tail())
}

func (c *command) collect(t *task.Task, p *process, collect func(line []byte) error) error {
	lines := input.NewScanner(p.stdout, t.MaxRecordBytes()+t.MaxRecordBytes()/32)
	for line, ok := lines.Next(); ok; line, ok = lines.Next() {
		if err := collect(line); err != nil {
			return err
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("the output of the %s `%s`: %w", c.role, c.line, err)
	}
	return nil
}

func (c *command) start(t *task.Task, part *input.Part) (*process, error) {
	args, env := splitCommand(c.line), c.environment(t, part)
	path, shipped, err := locate(args[0], t.WorkDir, env)
	if err == nil && shipped {
		path, err = runnable(path, t.WorkDir)
	}
	if err != nil {
		return nil, err
	}
	args[0] = path
	p, err := startProcess(args, t.WorkDir, env)
	switch {
	case errors.Is(err, syscall.ENOEXEC):
		// Java, like a shell, takes a file without #! for a shell script.
		return startProcess(slices.Insert(args, 0, "/bin/sh"), t.WorkDir, env)
	case errors.Is(err, syscall.ENOENT) && savedOddly(path):
		return nil, fmt.Errorf("%s has CRLF line ends; save it with LF, or send it with -file", path)
	case errors.Is(err, syscall.ENOENT):
		return nil, errors.New("the node lacks the interpreter that its first line names")
	case errors.Is(err, syscall.EACCES) && !isFile(path, 0o111):
		return nil, fmt.Errorf("%s has no execute bit; run chmod +x on it, or send it with -file", path)
	}
	return p, err
}

func startProcess(args []string, dir string, env []string) (_ *process, err error) {
	var read, write [3]*os.File
	for i := range read {
		if err == nil {
			read[i], write[i], err = os.Pipe()
		}
	}
	p := &process{stdin: write[0], stdout: read[1], stderr: read[2], cmd: &exec.Cmd{
		Path: args[0], Args: args, Dir: dir, Env: env,
		Stdin: read[0], Stdout: write[1], Stderr: write[2],
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}}
	if err == nil {
		err = p.cmd.Start()
	}
	closeAll(read[0], write[1], write[2])
	if err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (p *process) kill() { _ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL) } // none may be left

func (p *process) close() { closeAll(p.stdin, p.stdout, p.stderr) }

func closeAll(files ...*os.File) {
	for _, file := range files {
		file.Close()
	}
}

// judge explains a command that did not exit with 0, if that fails the task.
func (c *command) judge(t *task.Task, part *input.Part, waitErr error, stderr string) error {
	exit, ok := errors.AsType[*exec.ExitError](waitErr)
	if !ok {
		return waitErr
	}
	status := exit.Sys().(syscall.WaitStatus)
	// A shell reports a child's signal as 128 more than its number.
	killed := status.Signal() == syscall.SIGKILL || status.ExitStatus() == 128+int(syscall.SIGKILL)
	if !c.mustExitZero && !killed {
		return nil
	}

	var b strings.Builder
	fmt.Fprintf(&b, "the %s `%s` ", c.role, c.line)
	if status.Signaled() {
		fmt.Fprintf(&b, "was killed by %s", unix.SignalName(status.Signal()))
	} else {
		fmt.Fprintf(&b, "failed with exit code %d", status.ExitStatus())
	}
	if part != nil {
		fmt.Fprintf(&b, " on %s", part.Location)
	}
	switch odd := c.oddScript(t); {
	case killed && t.IsMap:
		fmt.Fprintf(&b, "; most likely it ran out of memory: mapreduce.map.memory.mb allows %d MB", t.MemoryBytes>>20)
	case killed:
		fmt.Fprintf(&b, "; most likely it ran out of memory: mapreduce.reduce.memory.mb allows %d MB", t.MemoryBytes>>20)
	case odd != "":
		fmt.Fprintf(&b, "; %s has CRLF line ends or a byte order mark, which some interpreters do not take", odd)
	case stderr == "" && status.Exited():
		fmt.Fprintf(&b, " and wrote no error; if that code is no failure, as with grep's 1, add -D %s=false", mustExitZeroKey)
	}
	if stderr != "" {
		b.WriteString("\nthe end of its standard error:\n" + stderr)
	}
	return errors.New(b.String())
}

// oddScript returns an argument that is a shipped file, and was not saved as plain text.
func (c *command) oddScript(t *task.Task) string {
	for _, arg := range splitCommand(c.line)[1:] {
		if path := filepath.Join(t.WorkDir, arg); isFile(path, 0o777) && savedOddly(path) {
			return arg
		}
	}
	return ""
}
