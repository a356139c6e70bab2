// Package reaper is the shim process: the parent and subreaper of one container
// at a time. Any binary that imports it becomes a shim when started with [Env].
//
// It takes over in its init function, which runs before that of package os and
// of everything heavier. That holds only while it imports nothing but syscall
// and packages that are ready before syscall; a test checks the order.
//
// A daemon may be newer than the shims that it adopts, so Stop, Signal, Pace
// and the notes in a record keep their form for good.
package reaper

import "strconv"

// Env is the variable that makes a process a shim.
const Env = "BOBBIN_SHIM"

// ListenerFD is where a shim finds its socket. It talks to one daemon at a time.
const ListenerFD = 3

// MaxMessageBytes bounds a message to a shim.
const MaxMessageBytes = 128 << 10

// The kinds of message to a shim. A message is a packet of fields that each end
// in a zero byte, and the first field is its kind.
const (
	kindRun    = "run"
	kindStop   = "stop"
	kindSignal = "signal"
	kindPace   = "pace"
)

// The notes that a shim appends to its container's record, one a line. It also
// sends the last one to the daemon.
const (
	// NoteStarted is followed by the PID of the command, which leads a session.
	NoteStarted = "started"
	// NoteExited is followed by the exit code or -1, by whether a Stop ended the
	// command, by any quoted problem, by the microseconds of CPU that all processes
	// used, by the peak resident bytes of the largest, and by a Shortage. No process
	// is left by then.
	NoteExited = "exited"
	// Unrecorded ends a note that is sent to the daemon but is not in the record.
	Unrecorded = " unrecorded"
)

// Shortage says for lack of whose memory the kernel killed one of a container's processes.
type Shortage int

// Those that a shim tells apart. It knows of none without a cgroup.
const (
	NoShortage      Shortage = iota
	OwnShortage              // the container met its limit
	MachineShortage          // the machine did, or a cgroup above the container's
)

// Cgroup is where a container runs.
type Cgroup struct {
	Unified bool     // it is of version 2
	Dirs    []string // that of the memory controller first; none for no cgroup
}

// Spec says how to run a container. No text in it holds a zero byte.
type Spec struct {
	Record         string // an existing file, to which notes are appended
	Dir            string
	Stdout, Stderr string // files to append to
	Args, Env      []string
	GraceMillis    int64 // from SIGTERM to SIGKILL
	Cgroup         Cgroup
	// Direct, if any, is a program and then its arguments, which do what Args does.
	// Args runs only if that cannot: a shell knows more ways, and says why not.
	Direct []string
	// IDs are the uid, the gid and the further groups to run as, or none for the shim's own.
	IDs []uint32

	// WindowBytes, unless 0, is how far each of stdout and stderr may run ahead
	// of the last Pace. The limit lapses when none has come for PatienceMillis.
	WindowBytes    int64
	PatienceMillis int64
}

// Run returns the message that starts a container on an idle shim.
func Run(s Spec) []byte {
	fields := []string{
		kindRun, s.Record, s.Dir, s.Stdout, s.Stderr,
		itoa(s.GraceMillis), itoa(s.WindowBytes), itoa(s.PatienceMillis), strconv.FormatBool(s.Cgroup.Unified),
	}
	var ids []string
	for _, id := range s.IDs {
		ids = append(ids, itoa(int64(id)))
	}
	for _, list := range [...][]string{s.Cgroup.Dirs, ids, s.Direct, s.Args, s.Env} {
		fields = append(append(fields, strconv.Itoa(len(list))), list...)
	}
	return join(fields...)
}

func parseRun(f []string) Spec {
	s := Spec{
		Record: f[1], Dir: f[2], Stdout: f[3], Stderr: f[4],
		GraceMillis: atoi(f[5]), WindowBytes: atoi(f[6]), PatienceMillis: atoi(f[7]), Cgroup: Cgroup{Unified: f[8] == "true"},
	}
	var ids []string
	f = f[9:]
	for _, list := range [...]*[]string{&s.Cgroup.Dirs, &ids, &s.Direct, &s.Args, &s.Env} {
		end := 1 + atoi(f[0])
		*list, f = f[1:end], f[end:]
	}
	for _, id := range ids {
		s.IDs = append(s.IDs, uint32(atoi(id)))
	}
	return s
}

// Stop returns the message that ends all of a container's processes.
func Stop() []byte { return join(kindStop) }

// Signal returns the message that signals the command's process group.
func Signal(number int) []byte { return join(kindSignal, strconv.Itoa(number)) }

// Pace returns the message that says that the reader lives, and has taken at least so much.
func Pace(stdoutBytes, stderrBytes int64) []byte {
	return join(kindPace, itoa(stdoutBytes), itoa(stderrBytes))
}

func join(fields ...string) []byte {
	var message []byte
	for _, field := range fields {
		message = append(append(message, field...), 0)
	}
	return message
}

func split(message []byte) []string {
	var fields []string
	text, start := string(message), 0
	for i, c := range message {
		if c == 0 {
			fields, start = append(fields, text[start:i]), i+1
		}
	}
	return fields
}

func itoa(n int64) string { return strconv.FormatInt(n, 10) }

func atoi(s string) int64 {
	n, _ := strconv.ParseInt(s, 10, 64)
	return n
}
