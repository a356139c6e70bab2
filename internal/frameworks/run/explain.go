package run

import (
	"bytes"
	"fmt"
	"io"
	"net/url"
	"os"
	"path"
	"strings"

	"github.com/bobbin-cluster/bobbin/appmaster"
)

// The shell's codes for a program that did not run, and for a killed one.
const (
	codeCannotRun = 126
	codeNotFound  = 127
	codeKilled    = 128 + 9
)

// exitCode turns a task's end into a process's exit code.
func exitCode(exit int) int {
	switch {
	case exit == int(appmaster.ExitNotStarted):
		return codeCannotRun
	case exit < 0:
		return codeKilled
	default:
		return min(exit, 255)
	}
}

func tasks(n int) string {
	if n == 1 {
		return "1 task"
	}
	return fmt.Sprintf("%d tasks", n)
}

// how completes a sentence that starts with a task.
func how(end End) string {
	switch exit := appmaster.Exit(end.Exit); {
	case exit > 0:
		return fmt.Sprintf("failed with exit code %d", end.Exit)
	case exit == appmaster.ExitNotStarted:
		return "could not start"
	case exit == appmaster.ExitPreempted:
		return "was preempted"
	case exit == appmaster.ExitOutOfMemory:
		return "was killed for using more than its --memory, with status " + exit.String()
	default:
		return "was ended by the cluster with status " + exit.String()
	}
}

// note tells an attached user of a task's end, unless there is nothing to tell.
// They have seen its standard error, so only the cluster's own reasons are added.
func (s Spec) note(task int, end End, fate Fate) string {
	if fate == Succeeded || fate == Stopped {
		return ""
	}
	note := fmt.Sprintf("task %d %s", task, how(end))
	switch {
	case fate == Failed:
	case s.Gang:
		note += "; the gang will run again"
	default:
		note += "; it will run again"
	}
	if hint := s.hint(end.Exit); hint != "" {
		return note + ": " + hint
	}
	if reason := strings.TrimSpace(end.Diagnostics); end.Exit < 0 && reason != "" {
		return note + ": " + reason
	}
	return note
}

// hint names the likely reason why the program did not run, as far as the
// master can see from its own node. The shell's message alone often misleads.
func (s Spec) hint(exit int) string {
	if exit != codeCannotRun && exit != codeNotFound {
		return ""
	}
	program := s.Command.Args[0]
	source, shipped := s.source(program)
	switch {
	case !strings.Contains(program, "/"):
		if shipped {
			return fmt.Sprintf("to run the shipped file, write ./%s", program)
		}
		return ""
	case source == "":
		return fmt.Sprintf("a task starts in a folder of its own, so ship %s with --file or give its full path", program)
	}
	info, err := os.Stat(source)
	switch {
	case err != nil || !info.Mode().IsRegular():
		return ""
	case !shipped && info.Mode()&0o111 == 0:
		return fmt.Sprintf("%s has no execute permission: chmod +x it", program)
	case hasWindowsShebang(source):
		return fmt.Sprintf("%s has Windows (CRLF) line ends: convert it, with dos2unix for example", program)
	default:
		return ""
	}
}

// source returns the path from which a program comes, or "" if it is relative
// and nothing was shipped under that name.
func (s Spec) source(program string) (source string, shipped bool) {
	if path.IsAbs(program) {
		return program, false
	}
	for _, f := range s.Command.Files {
		rest, ok := strings.CutPrefix(path.Clean(program)+"/", f.Name+"/")
		if u, err := url.Parse(f.URL); ok && err == nil {
			return path.Join(u.Path, rest), true
		}
	}
	return "", false
}

func hasWindowsShebang(name string) bool {
	f, err := os.Open(name)
	if err != nil {
		return false
	}
	defer f.Close()
	head, _ := io.ReadAll(io.LimitReader(f, 256))
	line, _, _ := bytes.Cut(bytes.TrimPrefix(head, []byte("\uFEFF")), []byte("\n"))
	return bytes.HasPrefix(line, []byte("#!")) && bytes.HasSuffix(line, []byte("\r"))
}
