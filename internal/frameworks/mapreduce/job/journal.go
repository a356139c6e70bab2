package job

import (
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/counter"
)

// JournalName is the file in a master's log folder to which it appends an Entry
// a line, in JSON. The submitter follows it like any log, through any restart.
const JournalName = "events"

// Entry is one line of the journal. One field is set.
type Entry struct {
	Version  int       `json:"version,omitempty"` // the first line
	Progress *Progress `json:"progress,omitempty"`
	Setback  *Setback  `json:"setback,omitempty"`
	Result   *Result   `json:"result,omitempty"` // the last line
}

// Progress is how far a job has come.
type Progress struct {
	MapPercent    int `json:"map"`
	ReducePercent int `json:"reduce"`
}

// Setback is an attempt that came to nothing.
type Setback struct {
	Attempt string `json:"attempt"`
	Node    string `json:"node"`
	Failed  bool   `json:"failed"` // or else it was killed
	Reason  string `json:"reason"`
}

// Result is how a job ended.
type Result struct {
	Failure  string         `json:"failure,omitempty"`
	Counters counter.Values `json:"counters"`
}
