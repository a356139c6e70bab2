package node

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/bobbin-cluster/bobbin/internal/node/disk"
)

// format is the version of everything in the recovery folder.
const format = 1

// state is the recovery folder: the node's ports, and a record of each container
// until the manager says to forget it. The [spentLog] is there too.
//
// Records are never synced. They need only outlive the daemon, since a crash of
// the machine ends the containers too.
type state struct {
	dir   string
	locks []*os.File
}

// openState makes the node's folders, and claims those that two daemons cannot share.
func openState(settings Settings) (_ *state, err error) {
	s := &state{dir: settings.RecoveryDir}
	defer func() {
		if err != nil {
			s.close()
		}
	}()
	if err := checkTrusted(settings); err != nil { // or else root would make its folders wherever a user's link led
		return nil, err
	}
	if err := cmp.Or(disk.MakeRoot(filepath.Dir(s.dir)), os.MkdirAll(s.recordDir(), 0o700)); err != nil {
		return nil, fmt.Errorf("%s: %w", recoveryKey, err)
	}
	if err := s.lock(s.dir); err != nil {
		return nil, err
	}
	lockOnce := func(dir string) error {
		if slices.ContainsFunc(s.locks, func(f *os.File) bool { return f.Name() == dir }) {
			return nil
		}
		return s.lock(dir)
	}
	if err := cmp.Or(openRoots(localDirsKey, settings.LocalDirs, lockOnce), openRoots(logDirsKey, settings.LogDirs, func(string) error { return nil })); err != nil {
		return nil, err
	}
	if err := checkTrusted(settings); err != nil { // a user may have made one of them first
		return nil, err
	}
	return s, nil
}

func checkTrusted(settings Settings) error {
	if settings.Users.Switch {
		for _, dir := range slices.Concat([]string{settings.RecoveryDir}, settings.LocalDirs, settings.LogDirs) {
			if err := disk.CheckTrusted(dir); err != nil {
				return err
			}
		}
	}
	return nil
}

var errInUse = errors.New("another NodeManager is using")

// openRoots puts up with failed disks while one is left. The health checks name them.
func openRoots(key string, dirs []string, claim func(dir string) error) error {
	var failures []error
	for _, dir := range dirs {
		if err := cmp.Or(disk.MakeRoot(dir), claim(dir)); errors.Is(err, errInUse) {
			return err
		} else if err != nil {
			failures = append(failures, err)
		}
	}
	if len(failures) == len(dirs) {
		return fmt.Errorf("%w: set %s to folders that the node may write", errors.Join(failures...), key)
	}
	return nil
}

func (s *state) lock(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	s.locks = append(s.locks, f)
	err = syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return fmt.Errorf("%w %s: stop it, or give this one its own %s and %s", errInUse, dir, recoveryKey, localDirsKey)
	} else if err != nil {
		return fmt.Errorf("lock %s, which must be on a local disk: %w", dir, err)
	}
	return nil
}

func (s *state) close() {
	for _, f := range s.locks {
		_ = syscall.Flock(int(f.Fd()), syscall.LOCK_UN) // a child between fork and exec would keep it
		f.Close()
	}
}

type ports struct {
	Format     int   `json:"format"`
	Containers int32 `json:"containerPort"`
	Web        int32 `json:"webPort"`
	Shuffle    int32 `json:"shufflePort"`
}

func (s *state) portsFile() string { return filepath.Join(s.dir, "node.json") }

// ports returns those that the node last had, or zeros.
func (s *state) ports() (p ports, err error) {
	text, err := os.ReadFile(s.portsFile())
	if errors.Is(err, fs.ErrNotExist) {
		return p, nil
	} else if err != nil {
		return p, err
	}
	if err := decode(s.portsFile(), text, &p); errors.Is(err, errDamaged) {
		return p, fmt.Errorf("%w: remove it, and the node starts under a new port", err)
	} else if err != nil {
		return p, err
	}
	return p, nil
}

func (s *state) savePorts(p ports) error {
	f, err := os.Create(s.portsFile() + ".new")
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(f).Encode(p), f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), s.portsFile())
}

var errDamaged = errors.New("is damaged")

func decode[T any](path string, text []byte, into *T) error {
	var head struct{ Format int }
	err := json.Unmarshal(text, &head)
	switch {
	case head.Format > format:
		return fmt.Errorf("%s has format %d, and this Bobbin reads up to %d: run the newer Bobbin that wrote it", path, head.Format, format)
	case err != nil || head.Format < 1 || json.Unmarshal(text, into) != nil:
		return fmt.Errorf("%s %w", path, errDamaged)
	}
	return nil
}
