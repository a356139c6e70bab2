package store

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/hashicorp/raft"
)

// TakeSnapshot writes the tables to a snapshot, which shortens the log and is
// what a backup holds. It lasts until the next one is taken.
func (t *Term) TakeSnapshot(ctx context.Context) (id string, sizeBytes int64, err error) {
	// Raft takes none while its last entry is a change of members.
	if err := t.Commit([]Write{{Table: notesTable, Key: []byte("nothing")}}); err != nil {
		return "", 0, err
	}
	future := t.raft.Snapshot()
	if err := await(ctx, future); err != nil {
		return "", 0, fmt.Errorf("taking a snapshot: %w", err)
	}
	meta, source, err := future.Open()
	if err != nil {
		return "", 0, err
	}
	return meta.ID, meta.Size, source.Close()
}

// ReadSnapshot reads a part of the latest snapshot. It returns 0 at the end.
func (s *Store) ReadSnapshot(id string, offset int64, into []byte) (int, error) {
	if list, err := s.snapshots.List(); err != nil || len(list) == 0 || list[0].ID != id {
		return 0, cmp.Or(err, errors.New("the snapshot has been replaced, or another manager is active: try again"))
	}
	// Raft's own Open would read the whole file for its checksum each time.
	f, err := os.Open(filepath.Join(s.dir, snapshotsDir, id, "state.bin"))
	if err != nil {
		return 0, err
	}
	defer f.Close()
	n, err := f.ReadAt(into, offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return n, err
}

// CheckBackup reads a backup to its end, and says whether it is whole.
func CheckBackup(backup io.Reader) error {
	_, _, err := readSnapshot(backup, func(Write) error { return nil })
	return err
}

// Restore makes a store of one member from a backup. dir must hold no store.
func Restore(dir string, backup io.ReadSeeker) error {
	if err := cmp.Or(checkOwner(dir), CheckBackup(backup)); err != nil {
		return err
	}
	if _, err := backup.Seek(0, io.SeekStart); err != nil {
		return err
	}
	files := []string{formatFile, logFile, tablesFile, snapshotsDir}
	for _, name := range files {
		if _, err := os.Lstat(filepath.Join(dir, name)); !errors.Is(err, fs.ErrNotExist) {
			return cmp.Or(err, fmt.Errorf("%s holds a store, which a restore would replace: stop its manager, and move the folder away", dir))
		}
	}
	f, err := openFolder(dir)
	if err != nil {
		return err
	}
	taken, err := f.tables.restore(backup)
	if err == nil {
		err = f.refound(taken)
	}
	if err = errors.Join(err, f.close()); err != nil {
		for _, name := range files {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, name)))
		}
	}
	return err
}

// Recover makes one copy of a replicated store the whole of a new one, with all
// that its log holds, committed or not.
func Recover(dir string) (err error) {
	if _, err := os.Stat(filepath.Join(dir, formatFile)); err != nil {
		return fmt.Errorf("there is no store to recover: %w", err)
	} else if err := checkOwner(dir); err != nil {
		return err
	}
	f, err := openFolder(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.close()) }()
	if f.empty() {
		return fmt.Errorf("the store in %s has never held anything: recover another manager's, or restore a backup", dir)
	}
	first, firstErr := f.journal.FirstIndex()
	last, err := f.journal.LastIndex()
	if err := cmp.Or(firstErr, err); err != nil {
		return err
	}
	var entry raft.Log
	for index := max(first, min(f.tables.applied, last), 1); index <= last; index++ {
		if err := f.journal.GetLog(index, &entry); err != nil && !errors.Is(err, raft.ErrLogNotFound) {
			return err
		} else if err == nil && entry.Type == raft.LogCommand {
			f.tables.Apply(&entry)
		}
	}
	return f.refound(cmp.Or(entry.AppendedAt, time.Now()))
}

// checkOwner keeps root from leaving files that the manager's own account could not use.
func checkOwner(dir string) error {
	var folder syscall.Stat_t
	if os.Geteuid() == 0 && syscall.Stat(dir, &folder) == nil && folder.Uid != 0 {
		return fmt.Errorf("%s belongs to uid %d, and what root writes there would shut its manager out: run this as that account", dir, folder.Uid)
	}
	return nil
}

// notesTable is the store's own. rewoundKey tells the next leader that the store was set back.
const notesTable Table = "\x01"

var rewoundKey = []byte("rewound")

// refound starts a new history from the tables, which are as of a certain time.
// The member takes a new id, so that those of the old history cannot reach it.
func (f *folder) refound(asOf time.Time) error {
	if earlier, _, err := f.rewound(); err != nil {
		return err
	} else if !earlier.IsZero() {
		asOf = earlier
	}
	first, firstErr := f.journal.FirstIndex()
	last, lastErr := f.journal.LastIndex()
	term, _ := f.journal.GetUint64(termKey) // a new folder has none
	list, listErr := f.snapshots.List()
	if len(list) > 0 {
		last, term = max(last, list[0].Index), max(term, list[0].Term)
	}
	note, err := encodeEntry([]Write{{notesTable, rewoundKey, binary.AppendVarint(nil, asOf.UnixMilli())}}, 0)
	if err := cmp.Or(firstErr, lastErr, listErr, err); err != nil {
		return err
	}
	// The log takes the note too, or a crash here would leave the tables ahead of it.
	note.Index, note.Term = max(last, f.tables.applied)+1, max(term, 1)
	if err := f.journal.StoreLog(&note); err != nil {
		return err
	}
	f.tables.Apply(&note)
	state, err := f.tables.Snapshot()
	if err != nil {
		return err
	}
	defer state.Release()
	f.disk = newDisk()
	_, transport := raft.NewInmemTransport("")
	sink, err := f.snapshots.Create(raft.SnapshotVersionMax, note.Index, note.Term, f.alone(), note.Index, transport)
	if err != nil {
		return err
	}
	if err := state.Persist(sink); err != nil {
		return err
	}
	if err := f.journal.DeleteRange(first, note.Index); err != nil {
		return err
	}
	if err := f.journal.BoltStore.SetUint64(termKey, note.Term); err != nil {
		return err
	}
	return f.journal.Set(diskKey, []byte(f.disk))
}

// Rewound returns the time that a restore or a recovery has set the store back
// to, or zero, and the write that takes note of it.
func (s *Store) Rewound() (asOf time.Time, noted Write, err error) { return s.rewound() }

func (f *folder) rewound() (asOf time.Time, noted Write, err error) {
	value, err := f.tables.get(notesTable, rewoundKey)
	if millis, n := binary.Varint(value); n > 0 {
		asOf = time.UnixMilli(millis)
	}
	return asOf, Write{Table: notesTable, Key: rewoundKey}, err
}
