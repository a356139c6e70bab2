package streaming

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/task"
	"github.com/bobbin-cluster/bobbin/internal/text"
)

const (
	tailBytes = 2 << 10
	tailLines = 15
)

// reporter reads a command's standard error. It acts on the reporter lines, and
// passes the rest to the task's log.
type reporter struct {
	task   *task.Task
	prefix []byte
	recent []byte // the end of what was passed on
}

func (r *reporter) read(stderr io.Reader) {
	in := bufio.NewReader(stderr)
	for midLine := false; ; {
		piece, err := in.ReadSlice('\n')
		if order, ok := bytes.CutPrefix(piece, r.prefix); len(piece) > 0 && (midLine || !ok || !r.obey(string(order))) {
			r.log(piece)
		}
		if midLine = errors.Is(err, bufio.ErrBufferFull); err != nil && !midLine {
			return
		}
	}
}

// obey reports whether a line made sense. One that does not belongs in the log.
func (r *reporter) obey(order string) bool {
	switch verb, rest, _ := strings.Cut(order, ":"); verb {
	case "status":
		r.task.SetStatus(strings.TrimSpace(rest))
		return true
	case "counter":
		if columns := strings.Split(strings.TrimSpace(rest), ","); len(columns) == 3 {
			if n, err := strconv.ParseInt(strings.TrimSpace(columns[2]), 10, 64); err == nil {
				r.task.Count(columns[0], columns[1], n)
				return true
			}
		}
	}
	return false
}

func (r *reporter) log(piece []byte) {
	r.task.Touch()
	_, _ = r.task.Stderr.Write(piece) // a log that fails does not fail its task
	if r.recent = append(r.recent, piece...); len(r.recent) > 4*tailBytes {
		r.recent = append(r.recent[:0], r.recent[len(r.recent)-tailBytes:]...)
	}
}

// tail returns the last lines of the log, indented and safe to show.
func (r *reporter) tail() string {
	end := strings.TrimSpace(string(r.recent[max(len(r.recent)-tailBytes, 0):]))
	if end == "" {
		return ""
	}
	lines := strings.Split(text.Block(strings.ReplaceAll(end, "\r\n", "\n")), "\n")
	return "  " + strings.Join(lines[max(len(lines)-tailLines, 0):], "\n  ")
}
