package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"syscall"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

const (
	mendTables = "move it away, and the manager rebuilds it from its log"
	mendLog    = "restore a backup into an empty folder, or if the other managers of the cluster are well, just empty this one"
)

// verifiedRecords is how much of each table a start reads, so that it takes no longer as they grow.
const verifiedRecords = 1000

var errInUse = errors.New("another manager is using it")

// verify reads the folder's files, before any is opened for writing. Both bbolt
// and Raft panic at damage, and mostly where nobody could recover.
func (f *folder) verify(marked bool) error {
	var snapshot, applied, last uint64
	list, err := f.snapshots.List()
	if err != nil {
		return err
	}
	if len(list) > 0 {
		snapshot = list[0].Index
	}
	_, err = f.inspect(tablesFile, mendTables, func(tx *bbolt.Tx) (err error) {
		applied, err = appliedIndex(tx)
		return cmp.Or(err, tx.ForEach(verifyTable))
	})
	if err != nil {
		return err
	}
	found, err := f.inspect(logFile, mendLog, func(tx *bbolt.Tx) (err error) {
		_ = tx.ForEach(func(_ []byte, b *bbolt.Bucket) error { return b.ForEach(func(_, _ []byte) error { return nil }) }) // for its panics
		last, err = verifyLog(tx.DB().Path(), snapshot, marked)
		return err
	})
	switch {
	case err != nil:
		return err
	case !found && (marked || applied+snapshot > 0):
		return fmt.Errorf("%s is missing or empty: %s", logFile, mendLog)
	case max(last, snapshot) < applied:
		// The tables would take its next entries for ones that they hold, and drop them.
		return fmt.Errorf("%s is older than %s: %s", logFile, tablesFile, mendLog)
	}
	return nil
}

// verifyTable checks a table's last records. The rest of a long one, which is the
// history, is left until it is read, like the large values that lie in pages of their own.
func verifyTable(_ []byte, b *bbolt.Bucket) error {
	const largeBytes = 16 << 10
	left := verifiedRecords
	for key, sealed := range entries(b, Descending, nil) {
		if len(sealed) < largeBytes {
			if _, ok := unseal(key, sealed); !ok {
				return fmt.Errorf("the record %.100q fails its checksum", key)
			}
		}
		if left--; left == 0 {
			break
		}
	}
	return nil
}

// surviving turns a panic or a memory fault at a damaged page of the tables into an error.
func surviving(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = damagedTables(fmt.Sprintf("%.200v", cause))
		}
	}()
	return use()
}

func damagedTables(how string) error {
	return fmt.Errorf("%s in the manager's store is damaged (%s): stop the manager, %s", tablesFile, how, mendTables)
}

// inspect has check look at a file, if there is one, and words what it finds.
func (f *folder) inspect(name, remedy string, check func(*bbolt.Tx) error) (found bool, err error) {
	path := filepath.Join(f.dir, name)
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return false, nil
	} else if err != nil {
		return false, err
	}
	err = readOnly(path, func(tx *bbolt.Tx) error {
		if tx.Size() > info.Size() {
			return errors.New("it is cut short")
		}
		return check(tx)
	})
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return true, errInUse
	case err == nil || errors.Is(err, errNewer) || errors.Is(err, fs.ErrPermission):
		return true, err
	}
	return true, fmt.Errorf("%s is damaged (%w): %s", name, err, remedy)
}

func readOnlyOptions() *bbolt.Options {
	options := boltOptions()
	options.ReadOnly = true
	return options
}

// readOnly turns a panic or a memory fault in reading a file into an error.
func readOnly(path string, read func(*bbolt.Tx) error) (err error) {
	var file *os.File
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%.200v", cause)
			_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN) // an Open that panics keeps it
			file.Close()
		}
	}()
	options := readOnlyOptions()
	options.PreLoadFreelist = true
	options.OpenFile = func(name string, flag int, mode fs.FileMode) (_ *os.File, err error) {
		file, err = os.OpenFile(name, flag, mode)
		return file, err
	}
	db, err := bbolt.Open(path, 0, options)
	if err != nil {
		return err
	}
	defer db.Close()
	return db.View(read)
}

// verifyLog checks every entry, and that none is missing since the snapshot.
func verifyLog(path string, snapshot uint64, marked bool) (last uint64, err error) {
	log, err := raftboltdb.New(raftboltdb.Options{Path: path, BoltOptions: readOnlyOptions()})
	if err != nil {
		return 0, err
	}
	defer log.Close()
	if _, err := log.Get(diskKey); err != nil && marked {
		return 0, errors.New("it has no id")
	}
	first, firstErr := log.FirstIndex()
	last, err = log.LastIndex()
	if err := cmp.Or(firstErr, err); err != nil || last == 0 {
		return 0, err
	}
	for index := min(first, snapshot+1); index <= last; index++ {
		var entry raft.Log
		switch err := log.GetLog(index, &entry); {
		case errors.Is(err, raft.ErrLogNotFound) && index <= snapshot:
		case errors.Is(err, raft.ErrLogNotFound):
			return 0, fmt.Errorf("entry %d is neither there nor in a snapshot", index)
		case err != nil || entry.Index != index || entry.Type > raft.LogConfiguration:
			return 0, fmt.Errorf("entry %d cannot be read", index)
		case entry.Type == raft.LogConfiguration:
			raft.DecodeConfiguration(entry.Data)
		case entry.Type == raft.LogCommand || len(entry.Data) > 0:
			if _, _, err := decodeEntry(&entry); err != nil {
				return 0, err
			}
		}
	}
	return last, nil
}
