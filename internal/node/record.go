package node

import (
	"bytes"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/cgroup"
	"github.com/bobbin-cluster/bobbin/internal/node/gpu"
	"github.com/bobbin-cluster/bobbin/internal/node/meter"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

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

	Cgroup    *cgroup.Place `json:"cgroup,omitempty"`
	GPUs      gpu.Devices   `json:"gpus,omitempty"`
	PeakBytes int64         `json:"peak,omitempty"`
	Largest   meter.Process `json:"largest,omitzero"` // at the peak
	OverBytes int64         `json:"over,omitempty"`   // it is being killed for exceeding this limit
}

func newRecord(g protocol.Grant) record {
	return record{
		container: g.ID, Format: format, User: g.User, Size: g.Size, Version: g.Version,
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
