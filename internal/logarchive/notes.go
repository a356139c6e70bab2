package logarchive

import (
	"encoding/json"
	"fmt"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/tfile"
)

const (
	notesSection = "Bobbin.notes"
	notesFormat  = 1
)

// Notes are what Bobbin adds to a part, so that a reader can tell whether it has everything.
type Notes struct {
	Number     int    `json:"number"`     // among its node's parts, from 1
	Last       bool   `json:"last"`       // the application has ended, and no part follows
	Containers int    `json:"containers"` // that the node has started for it so far
	Losses     []Loss `json:"losses,omitempty"`
}

// Loss is what the cap took from a container's logs before they were archived.
type Loss struct {
	Container string `json:"container"`
	File      string `json:"file,omitempty"`
	Bytes     int64  `json:"bytes,omitempty"` // from the middle of File
	Files     int64  `json:"files,omitempty"` // whole ones
}

type storedNotes struct {
	Format   int    `json:"format"`
	Checksum uint32 `json:"crc32"` // of all keys and values
	Notes
}

// readNotes returns nil for a part that Hadoop wrote.
func readNotes(file *tfile.Reader) (*storedNotes, error) {
	data, err := file.Section(notesSection)
	if data == nil || err != nil {
		return nil, err
	}
	var notes storedNotes
	switch err := json.Unmarshal(data, &notes); {
	case notes.Format > notesFormat:
		return nil, fmt.Errorf("%w (%d, against %d)", tfile.ErrNewer, notes.Format, notesFormat)
	case err != nil || notes.Format < 1:
		return nil, tfile.ErrDamaged
	}
	return &notes, nil
}
