package access

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/mkdir"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

const (
	auditFileBytes = 64 << 20
	auditOldFiles  = 4
	// Refusals past so many in a second are only counted, so that a stranger cannot
	// push the record of what was done out of the files.
	refusalsPerSecond = 20
	maxFieldBytes     = 1 << 10
)

// entry is one thing that somebody did, or tried to.
type entry struct {
	User, RealUser string
	From           net.Addr
	Action, Target string
}

func entryOf(caller ipc.Caller, action, target string) entry {
	return entry{User: caller.User, RealUser: caller.RealUser, From: caller.Remote, Action: action, Target: target}
}

// audit is the log of refusals and changes.
type audit struct {
	log  *slog.Logger
	file *rotatingFile // nil if log is the daemon's own

	mu       sync.Mutex
	second   time.Time
	refusals int // in that second
	omitted  int // since the last line
}

func openAudit(path string, log *slog.Logger) (*audit, error) {
	if path == "" {
		return &audit{log: log}, nil
	}
	file := &rotatingFile{path: path, limitBytes: auditFileBytes, log: log}
	if err := errors.Join(mkdir.Open(filepath.Dir(path)), file.open()); err != nil {
		return nil, fmt.Errorf("%w: set %s to a file that the daemon may write", err, AuditKey)
	}
	return &audit{log: slog.New(slog.NewJSONHandler(file, nil)), file: file}, nil
}

func (a *audit) record(e entry, err error) {
	omitted, ok := a.admit(refused(err))
	if !ok {
		return
	}
	result, reason := "done", ""
	if refused(err) {
		result, reason = "refused", err.Error()
	} else if err != nil {
		result, reason = "failed", err.Error()
	}
	fields := []any{"result", result, "from", fmt.Sprint(e.From)}
	for _, field := range [][2]string{{"user", e.User}, {"realUser", e.RealUser}, {"action", e.Action}, {"target", e.Target}, {"reason", reason}} {
		if field[1] != "" {
			fields = append(fields, field[0], protocol.Clip(field[1], maxFieldBytes))
		}
	}
	if omitted > 0 {
		fields = append(fields, "refusalsOmitted", omitted)
	}
	a.log.Info("audit", fields...)
}

func (a *audit) admit(refusal bool) (omitted int, ok bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if now := time.Now(); now.Sub(a.second) >= time.Second {
		a.second, a.refusals = now, 0
	}
	if refusal {
		if a.refusals++; a.refusals > refusalsPerSecond {
			a.omitted++
			return 0, false
		}
	}
	omitted, a.omitted = a.omitted, 0
	return omitted, true
}

func (a *audit) close() error {
	if a.file == nil {
		return nil
	}
	return a.file.close()
}

// rotatingFile moves itself to PATH.1 when it is full, and that to PATH.2. Several
// daemons may share one, so each looks at the path before every write.
type rotatingFile struct {
	path       string
	limitBytes int64
	log        *slog.Logger // takes the lines that the file cannot

	mu   sync.Mutex
	file *os.File
}

func (f *rotatingFile) open() error {
	const flags = os.O_WRONLY | os.O_APPEND
	file, err := os.OpenFile(f.path, flags|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		giveToFolder(file)
	} else if errors.Is(err, fs.ErrExist) {
		file, err = os.OpenFile(f.path, flags, 0)
	}
	if err == nil {
		f.file.Close()
		f.file = file
	}
	return err
}

// giveToFolder makes a new file its folder's owner's, so that a node that runs
// as root does not shut out a manager that does not. Others cannot, and need not.
func giveToFolder(file *os.File) {
	if folder, err := os.Stat(filepath.Dir(file.Name())); err == nil {
		_ = file.Chown(int(folder.Sys().(*syscall.Stat_t).Uid), -1)
	}
}

func (f *rotatingFile) Write(line []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	err := f.rotate()
	if err == nil {
		_, err = f.file.Write(line)
	}
	if err != nil {
		f.log.Error("the audit log cannot be written", "error", err, "line", string(line))
	}
	return len(line), nil
}

func (f *rotatingFile) rotate() error {
	held, err := f.file.Stat()
	if err != nil {
		return err
	}
	if named, err := os.Stat(f.path); err != nil || !os.SameFile(held, named) {
		return f.open()
	} else if held.Size() < f.limitBytes {
		return nil
	}
	for n := auditOldFiles; n > 0; n-- {
		newer := fmt.Sprintf("%s.%d", f.path, n-1)
		if n == 1 {
			newer = f.path
		}
		if err := os.Rename(newer, fmt.Sprintf("%s.%d", f.path, n)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return f.open()
}

func (f *rotatingFile) close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.file.Close()
}
