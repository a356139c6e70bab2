package run

import (
	"fmt"
	"io"
	"os"
	"strconv"

	"golang.org/x/term"

	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/text"
)

// Console is where an attached job's output and our own remarks go.
type Console struct {
	stdout, stderr stream
}

type stream struct {
	*merger
	terminal bool
}

// NewConsole returns a console on two writers, which it uses from many goroutines.
func NewConsole(stdout, stderr io.Writer) *Console {
	c := &Console{stdout: newStream(stdout), stderr: newStream(stderr)}
	if sameFile(stdout, stderr) {
		c.stderr = c.stdout // or lines longer than a pipe's buffer would mix
	}
	return c
}

func newStream(w io.Writer) stream {
	f, ok := w.(*os.File)
	return stream{merger: &merger{out: w}, terminal: ok && term.IsTerminal(int(f.Fd()))}
}

func sameFile(a, b io.Writer) bool {
	var infos []os.FileInfo
	for _, w := range []io.Writer{a, b} {
		if f, ok := w.(*os.File); ok {
			if info, err := f.Stat(); err == nil {
				infos = append(infos, info)
			}
		}
	}
	return len(infos) == 2 && os.SameFile(infos[0], infos[1])
}

// Sayf writes a remark of our own to standard error.
func (c *Console) Sayf(format string, args ...any) {
	// If standard error is gone, there is nowhere left to say so.
	_, _ = io.WriteString(c.stderr.lines(""), "bobbin: "+text.Block(fmt.Sprintf(format, args...))+"\n")
}

// SayIfLowered tells the user if a job's first report shows a lower priority than they asked for.
func (c *Console) SayIfLowered(spec Spec, report client.Report) {
	if asked := spec.Priority; asked != nil && report.Priority < *asked {
		c.Sayf("the cluster lowered --priority %d to %d, its ceiling (yarn.cluster.max-application-priority)", *asked, report.Priority)
	}
}

// of returns the way in for one of a job's tasks. A person at a terminal is
// shown whose line is whose; a program gets the lines as they are.
func (s stream) of(task, tasks int) *lines {
	if s.terminal && tasks > 1 {
		return s.lines("[" + strconv.Itoa(task) + "] ")
	}
	return s.lines("")
}
