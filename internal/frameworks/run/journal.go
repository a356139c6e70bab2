package run

import (
	"github.com/bobbin-cluster/bobbin/client"
)

// journalName is the file in the master's log folder to which it appends a line
// of JSON for each entry. The client follows it like any log, by offset, so the
// master needs no server and the client can resume after any interruption.
const journalName = "events"

// entry is one line of the journal. One field is set.
type entry struct {
	Version  int          `json:"version,omitempty"` // the first line
	Started  *taskStarted `json:"started,omitempty"`
	Ended    *taskEnded   `json:"ended,omitempty"`
	Finished *Result      `json:"finished,omitempty"` // the last line
}

type taskStarted struct {
	Task      int                `json:"task"`
	Container client.ContainerID `json:"container"`
	Node      string             `json:"node"`
}

// taskEnded follows a taskStarted, unless the container never ran.
type taskEnded struct {
	Task      int                `json:"task"`
	Container client.ContainerID `json:"container"`
	Exit      int                `json:"exit"`
	Fate      Fate               `json:"fate"`
	Note      string             `json:"note,omitempty"` // for the user
}

// Result is how a job ended.
type Result struct {
	Code    int    `json:"code"` // for the run command to exit with
	Summary string `json:"summary"`
	Usage   string `json:"usage,omitempty"` // what the tasks used, beside what they asked for
}
