package protocol

import (
	"fmt"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
)

// LogPage is a part of what one node holds of an application's logs.
type LogPage struct {
	Containers []ContainerLogs
	More       bool

	Started int  // containers that have had a log folder here, on all pages
	Live    int  // those of them whose logs may still change
	Expired bool // the node has none, and has removed logs as old as the application's
}

// ContainerLogs describes one container's logs.
type ContainerLogs struct {
	Container id.Container
	Files     []LogFile
	Ended     bool
	LostFiles int64 // removed by the cap, or not the container's own
}

// LogFile describes a log file.
type LogFile struct {
	Name         string // relative to its container's folder
	SizeBytes    int64  // as written, with what was dropped
	DroppedBytes int64
	Modified     time.Time
}

// LogCursor is a place in a log file. Offsets count what the cap has dropped.
type LogCursor struct {
	Name   string
	Offset int64
}

// LogChunk is what follows a cursor. It begins further on if the cap has dropped
// what lay between, and at 0 if the file has been started afresh.
type LogChunk struct {
	Offset int64
	Data   []byte
}

// End returns the offset to read on from.
func (c LogChunk) End() int64 { return c.Offset + int64(len(c.Data)) }

// GapNotice is shown in place of what the cap has dropped.
func GapNotice(droppedBytes int64) string {
	return fmt.Sprintf("\n[bobbin: %d bytes were dropped here, to keep the container's logs within their cap]\n", droppedBytes)
}
