// Package jhist reads the history file that Hadoop's MapReduce master leaves when
// its job ends, in either of its encodings. It reads one event at a time, and
// keeps a bounded summary.
package jhist

import (
	"errors"
	"io"
	"net"
	"strconv"
	"strings"
)

const (
	maxMasters  = 100
	maxAttempts = 100_000
	// maxTextBytes bounds what is kept of the names and errors of all attempts.
	maxTextBytes = 16 << 20
)

// Job is what a history file says. Times are in Unix milliseconds.
type Job struct {
	Name, User                               string
	State                                    string // SUCCEEDED, FAILED, KILLED or ERROR
	Diagnostics                              string
	SubmitMillis, LaunchMillis, FinishMillis int64
	Uber                                     bool
	Maps, Reduces                            Tasks
	Counters                                 []CounterGroup // only a job that succeeded has them
	Masters                                  []Master
	Attempts                                 []Attempt // as they ended; of a huge job, only the first
}

// Tasks counts a job's maps, or its reducers.
type Tasks struct{ Total, Succeeded int }

// CounterGroup is a group of a job's counters.
type CounterGroup struct {
	Name, DisplayName string
	Counts            []Counter
}

// Counter is a total over all of a job's tasks.
type Counter struct {
	Name, DisplayName string
	Value             int64
}

// Master is one run of a job's master.
type Master struct {
	Container, Host string
	Port, HTTPPort  int32
	StartMillis     int64
}

// Attempt is the end of one run of a task. A map whose output was lost ends twice.
type Attempt struct {
	ID    string
	State string // SUCCEEDED, FAILED or KILLED
	Node  string // host:port
	Error string
}

// Read reads a file up to the end of its job.
func Read(r io.Reader) (*Job, error) {
	var job Job
	textBytes := 0
	for e, err := range events(r) {
		if err != nil {
			return nil, err
		}
		switch e.Type {
		case "AM_STARTED":
			if textBytes += len(e.ContainerID) + len(e.NodeManagerHost); len(job.Masters) < maxMasters && textBytes <= maxTextBytes {
				job.Masters = append(job.Masters, Master{e.ContainerID, e.NodeManagerHost, e.NodeManagerPort, e.NodeManagerHTTPPort, e.StartTime})
			}
		case "JOB_SUBMITTED":
			job.Name, job.User, job.SubmitMillis = e.JobName, e.UserName, e.SubmitTime
		case "JOB_INITED":
			job.LaunchMillis, job.Uber, job.Maps.Total, job.Reduces.Total = e.LaunchTime, e.Uberized, e.TotalMaps, e.TotalReduces
		case "JOB_INFO_CHANGED":
			job.SubmitMillis, job.LaunchMillis = e.SubmitTime, e.LaunchTime
		case "MAP_ATTEMPT_FINISHED", "MAP_ATTEMPT_FAILED", "MAP_ATTEMPT_KILLED",
			"REDUCE_ATTEMPT_FINISHED", "REDUCE_ATTEMPT_FAILED", "REDUCE_ATTEMPT_KILLED":
			if textBytes += len(e.AttemptID) + len(e.Hostname) + len(e.Error); len(job.Attempts) < maxAttempts && textBytes <= maxTextBytes {
				job.Attempts = append(job.Attempts, Attempt{e.AttemptID, e.state(), net.JoinHostPort(e.Hostname, strconv.Itoa(int(e.Port))), e.Error})
			}
		case "JOB_FINISHED", "JOB_FAILED", "JOB_KILLED", "JOB_ERROR":
			job.State, job.Diagnostics, job.FinishMillis, job.Counters = e.state(), e.Diagnostics.String, e.FinishTime, e.TotalCounters.Groups
			job.Maps.Succeeded, job.Reduces.Succeeded = e.FinishedMaps, e.FinishedReduces
			return &job, nil
		}
	}
	return nil, errors.New("it ends before its job does")
}

// state returns how the job or the attempt ended. A job's event may be of another type than its status.
func (e event) state() string {
	switch ending := e.Type[strings.LastIndexByte(e.Type, '_')+1:]; {
	case ending == "FINISHED":
		return "SUCCEEDED"
	case e.JobStatus != "":
		return e.JobStatus
	default:
		return ending
	}
}
