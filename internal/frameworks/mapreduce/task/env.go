package task

import (
	"context"
	"io"
	"net"

	"github.com/bobbin-cluster/bobbin/internal/storage"
)

// Env is the surroundings of one attempt at a task.
type Env struct {
	JobID     string // job_1700000000000_0001
	AttemptID string // attempt_1700000000000_0001_m_000003_0
	Index     int    // among the maps, or among the reduces
	Maps      int    // how many the job has
	Shared    []byte // of the Layout

	Mounts      *storage.Mounts
	WorkDir     string    // where shipped files are, and commands run
	LocalDirs   []string  // for spills, which the task removes
	MemoryBytes int64     // of the whole container
	Stderr      io.Writer // the task's log
	Progress    *Progress

	// MapOutputDir is where a map of a job with reducers leaves its output for
	// the shuffle service. The task makes the folder.
	MapOutputDir string
	// CreateOutput opens the task's part file, at most once. The task closes it.
	// It is nil if the job has no output folder.
	CreateOutput func(context.Context) (io.WriteCloser, error)
	// WorkOutput is the location of the folder that holds the part file until it is committed.
	WorkOutput string

	// These are for reducers.
	MapOutputs    MapOutputs
	ShuffleSecret []byte
	Secure        func(ctx context.Context, socket net.Conn) (net.Conn, error) // optional; readies a socket to a node
}

// MapOutput says where the output of a finished map is.
type MapOutput struct {
	Map       int    `json:"map"`
	AttemptID string `json:"attempt"`
	Address   string `json:"address,omitempty"` // host:port of a shuffle service, or else
	Dir       string `json:"dir,omitempty"`     // the map's Env.MapOutputDir on this machine
}

// MapOutputs tells a reducer of maps as they finish.
type MapOutputs interface {
	// Next waits for news, or for ctx to end. A later output of a map replaces an
	// earlier one, and repeats do no harm. Any error fails the task.
	Next(ctx context.Context) ([]MapOutput, error)
	// Failed reports one failed fetch, from any goroutine. The reducer keeps trying,
	// with pauses that grow from 100 ms to 5 s, until Next replaces the output.
	Failed(out MapOutput, err error)
}
