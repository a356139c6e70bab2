package shuffle

import (
	"fmt"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/id"
)

// JobID is an application's id, as MapReduce writes it.
type JobID id.App

// NewJobID returns the id of the job that an application runs.
func NewJobID(app id.App) JobID { return JobID(app) }

// ParseJobID reads an id such as job_1700000000000_0007.
func ParseJobID(s string) (JobID, error) {
	rest, ok := strings.CutPrefix(s, "job_")
	app, err := id.ParseApp("application_" + rest)
	if !ok || err != nil {
		return JobID{}, fmt.Errorf("%q is not a job id such as job_1700000000000_0007", s)
	}
	return JobID(app), nil
}

func (j JobID) String() string { return "job_" + j.digits() }

func (j JobID) digits() string { return fmt.Sprintf("%d_%04d", j.Cluster, j.Seq) }

// TaskKind tells a map from a reducer, by the letter that their ids hold.
type TaskKind byte

// The kinds of task.
const (
	Map    TaskKind = 'm'
	Reduce TaskKind = 'r'
)

// Task returns an id such as task_1700000000000_0007_m_000003. Tasks count from 0.
func (j JobID) Task(kind TaskKind, task int) string {
	return fmt.Sprintf("task_%s_%c_%06d", j.digits(), kind, task)
}

// Attempt returns an id such as attempt_1700000000000_0007_m_000003_0.
func (j JobID) Attempt(kind TaskKind, task, attempt int) string {
	return fmt.Sprintf("attempt_%s_%c_%06d_%d", j.digits(), kind, task, attempt)
}
