package node

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// fence keeps a manager that has been deposed from being obeyed. Every reign gives
// higher leases than the one before, and a node starts only the grants that bear
// its lease. So it is enough never to take a lower one, and to take orders only
// from the manager that gave it.
type fence struct {
	path     string
	highest  int64
	welcomed uint64 // the client's failovers before the last registration
}

type fenceRecord struct {
	Format int   `json:"format"`
	Lease  int64 `json:"lease"`
}

// leastOrderedLease is above the leases of Hadoop's own managers, which are
// readings of their several clocks, and so in no order.
const leastOrderedLease = 1 << 52

func openFence(recoveryDir string) (*fence, error) {
	f := &fence{path: filepath.Join(recoveryDir, "lease.json")}
	text, err := os.ReadFile(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return f, nil
	} else if err != nil {
		return nil, err
	}
	var record fenceRecord
	if err = decode(f.path, text, &record); errors.Is(err, errDamaged) {
		err = fmt.Errorf("%w: remove it", err)
	}
	f.highest = record.Lease
	return f, err
}

// admit refuses the welcome of an earlier reign than the node has seen.
func (f *fence) admit(welcome protocol.Welcome) error {
	if welcome.Action == protocol.Shutdown || welcome.Lease < leastOrderedLease || welcome.Lease >= f.highest {
		return nil
	}
	return fmt.Errorf("it has been replaced by a later one; if the cluster was set up anew with a clock that is behind, remove %s and restart the node", f.path)
}

// raise records a lease before any grant that bears it can start.
func (f *fence) raise(lease int64) error {
	if lease < leastOrderedLease || lease <= f.highest {
		return nil
	}
	f.highest = lease
	file, err := os.Create(f.path + ".new")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, "{\"format\":%d,\"lease\":%d}\n", format, lease)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), f.path)
}

// screen returns orders as they are if the manager that welcomed the node gave them.
func (f *fence) screen(manager *ipc.Client, orders protocol.Orders) protocol.Orders {
	if manager.Failovers() != f.welcomed {
		return protocol.Orders{Action: protocol.Resync}
	}
	return orders
}
