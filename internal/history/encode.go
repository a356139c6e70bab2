package history

import (
	"cmp"
	"fmt"

	pb "github.com/bobbin-cluster/bobbin/internal/hadoop/mapreducepb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/shuffle"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/history/jhist"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

var outcomes = map[protocol.Outcome]pb.JobState{
	protocol.Succeeded: pb.JobState_J_SUCCEEDED, protocol.Failed: pb.JobState_J_FAILED, protocol.Killed: pb.JobState_J_KILLED,
}

// state never guesses at success: a job of which nobody says how it ended is an error.
func (e ended) state() pb.JobState {
	var byManager, byFile pb.JobState
	if e.app != nil {
		byManager = outcomes[e.app.Outcome]
	}
	if e.file != nil {
		if s := pb.JobState(pb.JobState_value["J_"+e.file.State]); s >= pb.JobState_J_SUCCEEDED {
			byFile = s
		}
	}
	return cmp.Or(byManager, byFile, pb.JobState_J_ERROR)
}

func (e ended) report(job *pb.JobId) *pb.JobReport {
	r := &pb.JobReport{JobId: job, JobState: new(e.state())}
	if f := e.file; f != nil {
		r.User, r.JobName, r.Diagnostics, r.IsUber = &f.User, &f.Name, &f.Diagnostics, &f.Uber
		r.SubmitTime, r.StartTime, r.FinishTime = &f.SubmitMillis, &f.LaunchMillis, &f.FinishMillis
		r.MapProgress, r.ReduceProgress = progress(f.Maps), progress(f.Reduces)
		r.HistoryFile, r.JobFile = new(f.path.String()), new(f.path.Join("..", f.id.String()+"_conf.xml").String())
		r.AmInfos = encodeMasters(f.Masters)
		return r
	}
	r.User, r.JobName, r.Diagnostics = &e.app.User, &e.app.Name, &e.app.Diagnostics
	r.SubmitTime, r.StartTime, r.FinishTime = new(wire.Millis(e.app.Submitted)), new(wire.Millis(e.app.Launched)), new(wire.Millis(e.app.Finished))
	if r.GetJobState() == pb.JobState_J_SUCCEEDED {
		r.MapProgress, r.ReduceProgress = new(float32(1)), new(float32(1))
	}
	return r
}

func progress(tasks jhist.Tasks) *float32 {
	if tasks.Succeeded >= tasks.Total {
		return new(float32(1))
	}
	return new(float32(tasks.Succeeded) / float32(tasks.Total))
}

func encodeMasters(masters []jhist.Master) (infos []*pb.AMInfo) {
	for _, m := range masters {
		if container, err := id.ParseContainer(m.Container); err == nil {
			infos = append(infos, &pb.AMInfo{
				ApplicationAttemptId: wire.EncodeAttempt(container.Attempt), ContainerId: wire.EncodeContainer(container), StartTime: &m.StartMillis,
				NodeManagerHost: &m.Host, NodeManagerPort: &m.Port, NodeManagerHttpPort: &m.HTTPPort,
			})
		}
	}
	return infos
}

func encodeCounters(groups []jhist.CounterGroup) *pb.Counters {
	if len(groups) == 0 {
		return nil
	}
	counter := func(c jhist.Counter) *pb.StringCounterMap {
		return &pb.StringCounterMap{Key: &c.Name, Value: &pb.Counter{Name: &c.Name, DisplayName: &c.DisplayName, Value: &c.Value}}
	}
	return &pb.Counters{CounterGroups: wire.Each(groups, func(g jhist.CounterGroup) *pb.StringCounterGroupMap {
		return &pb.StringCounterGroupMap{Key: &g.Name, Value: &pb.CounterGroup{Name: &g.Name, DisplayName: &g.DisplayName, Counters: wire.Each(g.Counts, counter)}}
	})}
}

func encodeCompletion(job *pb.JobId, event int, attempt jhist.Attempt) (*pb.TaskAttemptCompletionEvent, error) {
	var cluster, seq int64
	var kind rune
	var task, run int32
	_, err := fmt.Sscanf(attempt.ID, "attempt_%d_%d_%c_%d_%d", &cluster, &seq, &kind, &task, &run)
	status, known := pb.TaskAttemptCompletionEventStatus_value["TACE_"+attempt.State]
	if err != nil || !known {
		return nil, fmt.Errorf("the end of attempt %q is damaged", attempt.ID)
	}
	taskType := pb.TaskType_MAP
	if kind == rune(shuffle.Reduce) {
		taskType = pb.TaskType_REDUCE
	}
	return &pb.TaskAttemptCompletionEvent{
		AttemptId: &pb.TaskAttemptId{TaskId: &pb.TaskId{JobId: job, TaskType: &taskType, Id: &task}, Id: &run},
		Status:    new(pb.TaskAttemptCompletionEventStatus(status)), MapOutputServerAddress: &attempt.Node, EventId: new(int32(event)),
	}, nil
}

func attemptName(job shuffle.JobID, attempt *pb.TaskAttemptId) string {
	kind := shuffle.Map
	if attempt.GetTaskId().GetTaskType() == pb.TaskType_REDUCE {
		kind = shuffle.Reduce
	}
	return job.Attempt(kind, int(attempt.GetTaskId().GetId()), int(attempt.GetId()))
}
