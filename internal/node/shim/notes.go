package shim

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/node/shim/proc"
	"github.com/bobbin-cluster/bobbin/internal/node/shim/reaper"
)

// shimNote names the shim that was given the container: its socket, PID and start time.
const shimNote = "shim %s %d %d\n"

// notes is what the pool and the shim have appended to a container's record.
// Its other lines are the caller's.
type notes struct {
	socket  string
	shim    proc.Process
	session int
	outcome *Outcome
}

// Append adds a line to a container's record, in one write, as the shim may be doing too.
func Append(record string, line []byte) error {
	f, err := os.OpenFile(record, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = f.Write(line)
	return errors.Join(err, f.Close())
}

func noteShim(record string, s *shim) error {
	return Append(record, fmt.Appendf(nil, shimNote, s.name, s.process.PID, s.process.StartTicks))
}

// readNotes takes what it can: a record that a crash cut short is a lost container.
func readNotes(record string) (n notes) {
	text, _ := os.ReadFile(record)
	for line := range strings.Lines(string(text)) {
		_, _ = fmt.Sscanf(line, shimNote, &n.socket, &n.shim.PID, &n.shim.StartTicks)
		_, _ = fmt.Sscanf(line, reaper.NoteStarted+" %d\n", &n.session)
		if outcome := parseOutcome(line); outcome != nil {
			n.outcome = outcome
		}
	}
	return n
}

func parseOutcome(note string) *Outcome {
	o := Outcome{Unrecorded: strings.HasSuffix(note, reaper.Unrecorded)}
	const indispensable = 3
	var cpuMicros int64
	n, _ := fmt.Sscanf(note, reaper.NoteExited+" %d %t %q %d %d %d", &o.Code, &o.Stopped, &o.Problem, &cpuMicros, &o.LargestBytes, &o.Shortage)
	if n < indispensable {
		return nil
	}
	o.CPU = time.Duration(cpuMicros) * time.Microsecond
	return &o
}
