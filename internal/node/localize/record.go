package localize

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
)

// format is the version of records and of holds.
const format = 1

const recordSuffix = ".json"

// record says what a finished entry holds. Its file was last modified when the entry was last used.
type record struct {
	Format int `json:"format"`
	// Boot is the start of the machine in which it was written. Nothing in the
	// cache is synced, so an entry from an earlier one may have holes in it.
	Boot      string `json:"boot"`
	Key       key    `json:"key"`
	Name      string `json:"name"`
	SizeBytes int64  `json:"size"`
	OnlyApp   string `json:"onlyApp,omitempty"` // empty once a second application has used it
}

func (r record) write(home string) error { return writeJSON(home+recordSuffix, r) }

// holds lists the folders of the shared entries that a container uses.
type holds struct {
	Format int      `json:"format"`
	Homes  []string `json:"entries"`
}

func (c *Cache) holdsFile(container id.Container) string {
	return filepath.Join(c.config.HoldsDir, container.String())
}

func (c *Cache) saveHolds(container id.Container, entries []*entry) error {
	h := holds{Format: format}
	for _, e := range entries {
		if e.Key.shared() {
			h.Homes = append(h.Homes, e.home)
		}
	}
	if len(h.Homes) == 0 {
		return nil
	}
	return writeJSON(c.holdsFile(container), h)
}

// forgetHolds ignores errors: the next start drops the holds of a container that
// has gone, and a time that was not kept only brings an eviction forward.
func (c *Cache) forgetHolds(container id.Container, entries []*entry, used time.Time) {
	_ = os.Remove(c.holdsFile(container))
	for _, e := range entries {
		_ = os.Chtimes(e.home+recordSuffix, used, used)
	}
}

const draftSuffix = ".new"

func writeJSON[T record | holds](path string, value T) error {
	text, _ := json.Marshal(value) // it holds only numbers and text
	err := os.WriteFile(path+draftSuffix, append(text, '\n'), 0o600)
	if err == nil {
		err = os.Rename(path+draftSuffix, path)
	}
	if err != nil {
		_ = os.Remove(path + draftSuffix)
	}
	return err
}

// readJSON takes a file that a power cut has left blank for one that is not there.
func readJSON[T record | holds](path string) (value T, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return value, err
	}
	if len(bytes.Trim(text, "\x00")) == 0 {
		return value, fs.ErrNotExist
	}
	var head struct{ Format int }
	if err := json.Unmarshal(text, &head); err == nil && head.Format > format {
		return value, fmt.Errorf("%s has format %d, but this release reads format %d", path, head.Format, format)
	}
	if err := json.Unmarshal(text, &value); err != nil || head.Format != format {
		return value, errors.Join(fmt.Errorf("%s is damaged", path), err)
	}
	return value, nil
}
