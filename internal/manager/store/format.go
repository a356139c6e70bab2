package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/bobbin-cluster/bobbin/internal/mkdir"
)

// formatVersion marks the folder, and each entry of its log and snapshots.
const formatVersion = 1

const (
	formatFile = "FORMAT"
	formatLine = "bobbin manager store, format %d\n"
)

// checkFormat refuses a folder that this release cannot read, before anything in
// it is opened. It makes a missing folder, and reports whether it is marked as a store.
func checkFormat(dir string) (marked bool, err error) {
	path := filepath.Join(dir, formatFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		// The store holds the keys that sign tokens, and users' credentials.
		if err := mkdir.Private(dir); err != nil {
			return false, fmt.Errorf("making the manager's store (yarn.resourcemanager.fs.state-store.uri): %w", err)
		}
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("reading the manager's store: %w", err)
	}
	var version int
	if _, err := fmt.Sscanf(string(text), formatLine, &version); err != nil {
		return false, fmt.Errorf("%s is damaged: %s", path, mendLog)
	}
	if version != formatVersion {
		return false, fmt.Errorf("the manager's store in %s has format %d, but this release reads format %d: %w", dir, version, formatVersion, errNewer)
	}
	return true, nil
}

func markFormat(dir string) error {
	f, err := os.CreateTemp(dir, formatFile)
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = fmt.Fprintf(f, formatLine, formatVersion)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), filepath.Join(dir, formatFile)); err != nil {
		return err
	}
	names, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(names.Sync(), names.Close())
}
