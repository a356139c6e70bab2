package node

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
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
func openState(settings Settings) (*state, error) {
	s := &state{dir: settings.RecoveryDir}
	if err := os.MkdirAll(filepath.Dir(s.dir), 0o755); err != nil {
		return nil, fmt.Errorf("%s: %w", recoveryKey, err)
	}
	if err := os.MkdirAll(s.recordDir(), 0o700); err != nil {
		return nil, fmt.Errorf("%s: %w", recoveryKey, err)
	}
	for _, dir := range slices.Concat(settings.LocalDirs, settings.LogDirs) {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return nil, fmt.Errorf("%w: set %s and %s to folders that the node may write", err, localDirsKey, logDirsKey)
		}
	}
	for _, dir := range slices.Compact(slices.Sorted(slices.Values(append([]string{s.dir}, settings.LocalDirs...)))) {
		if err := s.lock(dir); err != nil {
			s.close()
			return nil, err
		}
	}
	return s, nil
}

func (s *state) lock(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	s.locks = append(s.locks, f)
	err = syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return fmt.Errorf("another NodeManager is using %s: stop it, or give this one its own %s and %s", dir, recoveryKey, localDirsKey)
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

// record is a line of the file named after a container. The last one holds; the
// lines between are package shim's.
type record struct {
	container id.Container

	Format        int             `json:"format"`
	User          string          `json:"user"`
	WorkDir       string          `json:"workDir"`
	Size          resource.Vector `json:"size"`
	Version       int32           `json:"version"`
	Priority      int32           `json:"priority"`
	RequestID     int64           `json:"requestId"`
	Label         string          `json:"label,omitempty"`
	Master        bool            `json:"master,omitempty"`
	CreatedMillis int64           `json:"created"`
	ExpiresMillis int64           `json:"expires"`
	Verdict       exit.Status     `json:"verdict,omitempty"` // it is being killed
}

func newRecord(g protocol.Grant, workDir string) record {
	return record{
		container: g.ID, Format: format, User: g.User, WorkDir: workDir, Size: g.Size, Version: g.Version,
		Priority: g.Priority, RequestID: g.RequestID, Label: g.Label, Master: g.Master,
		CreatedMillis: wire.Millis(g.Created), ExpiresMillis: wire.Millis(g.Expires),
	}
}

func (r record) grant(node id.Node) protocol.Grant {
	return protocol.Grant{
		ID: r.container, Node: node, User: r.User, Size: r.Size, Version: r.Version,
		Priority: r.Priority, RequestID: r.RequestID, Label: r.Label, Master: r.Master,
		Created: wire.Time(r.CreatedMillis), Expires: wire.Time(r.ExpiresMillis),
	}
}

func (r record) line() []byte {
	text, _ := json.Marshal(r) // it holds only numbers and text
	return append(text, '\n')
}

func (s *state) recordDir() string { return filepath.Join(s.dir, "containers") }

func (s *state) recordFile(container id.Container) string {
	return filepath.Join(s.recordDir(), container.String())
}

// records returns the containers of earlier daemons. A damaged record is left
// as it is and costs only its own container.
func (s *state) records(log *slog.Logger) ([]record, error) {
	entries, err := os.ReadDir(s.recordDir())
	if err != nil {
		return nil, err
	}
	var records []record
	for _, entry := range entries {
		container, err := id.ParseContainer(entry.Name())
		if err != nil {
			continue
		}
		switch r, err := readRecord(s.recordFile(container)); {
		case errors.Is(err, errDamaged):
			log.Warn("a container cannot be adopted: remove its record once it is sure not to run", "error", err)
		case err != nil:
			return nil, err
		case r != nil:
			r.container = container
			records = append(records, *r)
		}
	}
	return records, nil
}

// readRecord removes a file that a crash left empty, and returns nil for it.
func readRecord(path string) (*record, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if len(text) == 0 {
		return nil, os.Remove(path)
	}
	var last *record
	for line := range bytes.Lines(text) {
		r := new(record)
		if last != nil && line[0] != '{' {
			continue
		}
		if err := decode(path, line, r); err == nil {
			last = r
		} else if last == nil || !errors.Is(err, errDamaged) { // a later line may have been cut short
			return nil, err
		}
	}
	return last, nil
}
