package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// formatVersion marks the folder, and each entry of its log and snapshots.
const formatVersion = 1

const (
	formatFile = "FORMAT"
	formatLine = "bobbin manager store, format %d\n"
)

// checkFormat refuses a folder that this release cannot read, before anything in
// it is opened for writing. It marks a new folder.
func checkFormat(dir string) error {
	path := filepath.Join(dir, formatFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return markFormat(dir)
	}
	if err != nil {
		return fmt.Errorf("reading the manager's store: %w", err)
	}
	var version int
	if _, err := fmt.Sscanf(string(text), formatLine, &version); err != nil {
		return fmt.Errorf("%s is damaged: restore the folder from a backup, or name an empty one in yarn.resourcemanager.fs.state-store.uri", path)
	}
	if version != formatVersion {
		return fmt.Errorf("the manager's store in %s has format %d, but this release reads format %d: run the release that wrote it", dir, version, formatVersion)
	}
	return nil
}

func markFormat(dir string) error {
	// The store holds the keys that sign tokens, and users' credentials.
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("making the manager's store (yarn.resourcemanager.fs.state-store.uri): %w", err)
	}
	f, err := os.CreateTemp(dir, formatFile)
	if err != nil {
		return fmt.Errorf("making the manager's store (yarn.resourcemanager.fs.state-store.uri): %w", err)
	}
	defer os.Remove(f.Name())
	_, err = fmt.Fprintf(f, formatLine, formatVersion)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), filepath.Join(dir, formatFile))
}
