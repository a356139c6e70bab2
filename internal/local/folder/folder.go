// Package folder knows the folder of a `bobbin up`: where it is by default, and
// whether a cluster is running in it. Clients need that much without the daemons.
package folder

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
)

// Folder is the absolute path of the folder.
type Folder string

// Default returns the folder of an `up` that was given none.
func Default() (Folder, error) {
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return Folder(filepath.Join(state, "bobbin")), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("cannot tell the default folder (%w): name one with --dir", err)
	}
	return Folder(filepath.Join(home, ".local", "state", "bobbin")), nil
}

// Path returns the path of something in the folder.
func (f Folder) Path(names ...string) string {
	return filepath.Join(append([]string{string(f)}, names...)...)
}

// Conf returns the folder that clients use as HADOOP_CONF_DIR.
func (f Folder) Conf() string { return f.Path("conf") }

// The lock is a POSIX record lock, since that can be tested without being
// taken, and no child inherits it. Its holder must not open the file again.
const lockName = "up.lock"

// Lock creates the folder if need be, and claims it until the result is closed
// or the process ends.
func (f Folder) Lock() (io.Closer, error) {
	if err := os.MkdirAll(string(f), 0o755); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(f.Path(lockName), os.O_RDWR|os.O_CREATE, 0o644)
	if err != nil {
		return nil, err
	}
	err = syscall.FcntlFlock(file.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK})
	if err == nil {
		return file, nil
	}
	defer file.Close()
	if errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EACCES) {
		pid, _ := holder(file)
		return nil, fmt.Errorf("a cluster is already running in %s, as process %d: use it, stop it, or name another --dir", f, pid)
	}
	return nil, fmt.Errorf("cannot lock %s: %w", file.Name(), err)
}

// InUse reports whether another process has locked the folder.
func (f Folder) InUse() bool {
	file, err := os.Open(f.Path(lockName))
	if err != nil {
		return false
	}
	defer file.Close()
	_, held := holder(file)
	return held
}

func holder(file *os.File) (pid int32, held bool) {
	lock := syscall.Flock_t{Type: syscall.F_WRLCK}
	err := syscall.FcntlFlock(file.Fd(), syscall.F_GETLK, &lock)
	return lock.Pid, err == nil && lock.Type != syscall.F_UNLCK
}
