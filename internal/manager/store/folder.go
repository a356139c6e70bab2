package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"

	"github.com/bobbin-cluster/bobbin/internal/mkdir"
)

const logFile, tablesFile, snapshotsDir = "raft.db", "state.db", "snapshots"

// diskKey holds a member's id beside its votes, so that it cannot keep the one
// and lose the others. To Raft, a manager with an emptied disk is a stranger.
var diskKey = []byte("Disk")

// folder is a store's files, open and locked.
type folder struct {
	dir       string
	disk      raft.ServerID
	tables    *tables
	journal   *journal
	snapshots *raft.FileSnapshotStore
}

func boltOptions() *bbolt.Options {
	return &bbolt.Options{Timeout: time.Second, FreelistType: bbolt.FreelistMapType}
}

// openFolder makes a store's files if there are none. It writes nothing to ones that it refuses.
func openFolder(dir string) (*folder, error) {
	marked, err := checkFormat(dir)
	if err != nil {
		return nil, err
	}
	f := &folder{dir: dir}
	if err := f.open(marked); err != nil {
		return nil, errors.Join(fmt.Errorf("opening the manager's store in %s: %w", dir, err), f.close())
	}
	return f, nil
}

func (f *folder) open(marked bool) (err error) {
	// Raft's files are readable by all, and the operator may have made dir so too.
	if err := mkdir.Private(filepath.Join(f.dir, snapshotsDir)); err != nil {
		return err
	}
	if f.snapshots, err = raft.NewFileSnapshotStore(f.dir, 1, io.Discard); err != nil {
		return err
	}
	if err := f.verify(marked); err != nil {
		return err
	}
	db, err := raftboltdb.New(raftboltdb.Options{Path: filepath.Join(f.dir, logFile), BoltOptions: boltOptions()})
	if err != nil {
		return err
	}
	f.journal = newJournal(db)
	if f.tables, err = openTables(filepath.Join(f.dir, tablesFile)); err != nil {
		return err
	}
	if err := f.tables.catchUp(f.snapshots); err != nil {
		return err
	}
	disk, err := db.Get(diskKey)
	if errors.Is(err, raftboltdb.ErrKeyNotFound) {
		disk = []byte(newDisk())
		err = db.Set(diskKey, disk)
	}
	if f.disk = raft.ServerID(disk); err != nil || marked {
		return err
	}
	return markFormat(f.dir) // last, so that a marked folder is a whole one
}

func newDisk() raft.ServerID { return raft.ServerID(rand.Text()) }

// alone returns the members of a store that has only this one.
func (f *folder) alone() raft.Configuration {
	return raft.Configuration{Servers: []raft.Server{seat{disk: f.disk}.server()}}
}

func (f *folder) close() error {
	var errs []error
	if f.journal != nil {
		errs = append(errs, f.journal.Close())
	}
	if f.tables != nil {
		errs = append(errs, f.tables.close())
	}
	return errors.Join(errs...)
}

// empty reports whether the member has never been given an entry.
func (f *folder) empty() bool {
	last, err := f.journal.LastIndex()
	if err != nil || last > 0 {
		return false
	}
	list, err := f.snapshots.List()
	return err == nil && len(list) == 0
}
