package health

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

const maxComplaintBytes = 1 << 10

// run returns what the script finds wrong, or "". As in Hadoop, that is its lines
// that begin with ERROR, and a script that exits with a code other than 0 is
// taken to be at fault itself: one bad edit must not stop a whole cluster.
func (s Script) run(ctx context.Context) (complaint string, fault error) {
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	var output complaints
	cmd := exec.CommandContext(ctx, s.Command[0], s.Command[1:]...)
	cmd.Stdout, cmd.SysProcAttr = &output, &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second // for a child that it left holding its output
	switch err := cmd.Run(); {
	case ctx.Err() != nil:
		return s.timedOut(), nil
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return "", err
	}
	return output.String(), nil
}

func (s Script) timedOut() string {
	return fmt.Sprintf("the health script %s timed out after %v", s.Command[0], s.Timeout)
}

// complaints keeps the first of a script's ERROR lines, however much it prints.
type complaints struct {
	kept, line []byte
}

func (c *complaints) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		c.line = append(c.line, piece[:min(len(piece), maxComplaintBytes-len(c.line))]...)
		if piece[len(piece)-1] == '\n' {
			c.endLine()
		}
	}
	return len(p), nil
}

func (c *complaints) endLine() {
	if bytes.HasPrefix(c.line, []byte("ERROR")) && len(c.kept) < maxComplaintBytes {
		c.kept = append(append(c.kept, bytes.TrimSpace(c.line)...), "; "...)
	}
	c.line = c.line[:0]
}

func (c *complaints) String() string {
	c.endLine()
	return strings.ToValidUTF8(strings.TrimSuffix(string(c.kept), "; "), "\uFFFD")
}
