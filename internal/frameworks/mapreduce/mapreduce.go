// Package mapreduce is Bobbin's native MapReduce. Its parts are the packages below:
//
//   - submit plans a job, stages it and watches it.
//   - master runs it, by the decisions of core, and commits it with output.
//   - worker runs one attempt, in a container or inside the master.
//   - job is what those three agree on.
//   - task and the rest are what happens inside an attempt.
package mapreduce

import (
	"context"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/job"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/master"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/worker"
)

// Role returns what a program must do if its arguments say that the cluster
// started it as a job's master or task, and otherwise nil.
func Role(args []string) func(context.Context, job.Programs) error {
	if len(args) != 1 {
		return nil
	}
	switch args[0] {
	case job.MasterCommand:
		return master.Main
	case job.TaskCommand:
		return worker.Main
	}
	return nil
}
