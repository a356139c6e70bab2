package storage

import (
	"os"

	"golang.org/x/sys/unix"
)

func renameExclusive(from, to string) error {
	return unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE)
}

// startWriteBack is only a hint: a Sync reports what goes wrong.
func startWriteBack(f *os.File, offset, sizeBytes int64) {
	_ = unix.SyncFileRange(int(f.Fd()), offset, sizeBytes, unix.SYNC_FILE_RANGE_WRITE)
}
