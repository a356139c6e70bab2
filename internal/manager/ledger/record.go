package ledger

import (
	"errors"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/manager/storepb"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

func (l *Ledger) encodeApp(r core.Record) *storepb.App {
	return &storepb.App{
		Submission:  l.codec.EncodeSubmission(r.Submission),
		User:        []byte(r.User.Name),
		Groups:      wire.Each(r.User.Groups, func(g string) []byte { return []byte(g) }),
		SubmittedMs: wire.Millis(r.Submitted),
		LaunchedMs:  wire.Millis(r.Launched),
		ExpiresMs:   wire.Millis(r.Expires),
		Attempts: wire.Each(r.Attempts, func(t protocol.AttemptReport) *storepb.Attempt {
			return &storepb.Attempt{Report: wire.EncodeAttemptReport(t), Node: wire.EncodeNode(t.Node), HttpPort: t.HTTPPort}
		}),
		FailuresMs: wire.Each(r.Failures, wire.Millis),
		Verdict: &storepb.Verdict{
			State:       uint32(r.Verdict.State),
			Outcome:     uint32(r.Verdict.Outcome),
			Diagnostics: []byte(r.Verdict.Diagnostics),
			FinishedMs:  wire.Millis(r.Verdict.Finished),
		},
		Usage: &storepb.Usage{
			Millis:           l.codec.EncodeNamed(r.Usage.Millis),
			CountedMs:        wire.Millis(r.Usage.Counted),
			PreemptedMillis:  l.codec.EncodeNamed(r.Usage.PreemptedMillis),
			Preempted:        l.codec.EncodeNamed(r.Usage.Preempted),
			PreemptedTasks:   r.Usage.PreemptedTasks,
			PreemptedMasters: r.Usage.PreemptedMasters,
		},
		Nodes:   wire.Each(r.Nodes, wire.EncodeNode),
		Account: l.codec.EncodeAccount(r.Account),
	}
}

// decodeApp returns as much of the record as it could read, even with an error.
func (l *Ledger) decodeApp(value []byte) (core.Record, error) {
	m := &storepb.App{}
	if err := proto.Unmarshal(value, m); err != nil {
		return core.Record{}, err
	}
	submission, err := l.codec.DecodeSubmission(m.GetSubmission())
	verdict, usage := m.GetVerdict(), m.GetUsage()
	r := core.Record{
		Submission: submission,
		User:       scheduler.User{Name: string(m.GetUser()), Groups: wire.Each(m.GetGroups(), func(g []byte) string { return string(g) })},
		Submitted:  wire.Time(m.GetSubmittedMs()),
		Launched:   wire.Time(m.GetLaunchedMs()),
		Expires:    wire.Time(m.GetExpiresMs()),
		Attempts: wire.Each(m.GetAttempts(), func(t *storepb.Attempt) protocol.AttemptReport {
			report := wire.DecodeAttemptReport(t.GetReport())
			report.Node, report.HTTPPort = wire.DecodeNode(t.GetNode()), t.GetHttpPort()
			return report
		}),
		Failures: wire.Each(m.GetFailuresMs(), wire.Time),
		Verdict: core.Verdict{
			State:       protocol.AppState(verdict.GetState()),
			Outcome:     protocol.Outcome(verdict.GetOutcome()),
			Diagnostics: string(verdict.GetDiagnostics()),
			Finished:    wire.Time(verdict.GetFinishedMs()),
		},
		Usage: core.Usage{
			Millis:           l.codec.DecodeNamed(usage.GetMillis()),
			Counted:          wire.Time(usage.GetCountedMs()),
			PreemptedMillis:  l.codec.DecodeNamed(usage.GetPreemptedMillis()),
			Preempted:        l.codec.DecodeNamed(usage.GetPreempted()),
			PreemptedTasks:   usage.GetPreemptedTasks(),
			PreemptedMasters: usage.GetPreemptedMasters(),
		},
		Nodes:   wire.Each(m.GetNodes(), wire.DecodeNode),
		Account: l.codec.DecodeAccount(m.GetAccount(), string(m.GetUser())),
	}
	switch {
	case len(r.Attempts) == 0 || submission.Priority == nil:
		return r, errors.New("it is incomplete")
	case r.Verdict.State != 0:
		// A resource type that has since been removed matters only to a master that may yet start.
		return r, nil
	}
	return r, err
}

// failedRecord makes a whole record of what is left of one that could not be read.
func failedRecord(app id.App, r core.Record, now time.Time, cause error) core.Record {
	r.Submission.ID, r.Submission.Master, r.Submission.Priority = app, protocol.Launch{}, new(int32(0))
	if len(r.Attempts) == 0 {
		r.Attempts = []protocol.AttemptReport{{ID: id.Attempt{App: app, Seq: 1}}}
	}
	r.Verdict = core.Verdict{
		State: protocol.AppFailed, Outcome: protocol.Failed, Finished: now,
		Diagnostics: "The manager restarted, and could not use the application's stored record: " + cause.Error(),
	}
	return r
}

func encodeLabels(labels core.Labels) *storepb.Labels {
	m := &storepb.Labels{Partitions: wire.Each(labels.Partitions, func(p scheduler.Partition) *yarnpb.NodeLabel {
		return &yarnpb.NodeLabel{Name: &p.Name, IsExclusive: &p.Exclusive}
	})}
	for _, node := range slices.SortedFunc(maps.Keys(labels.Nodes), id.Node.Compare) {
		m.Nodes = append(m.Nodes, &yarnpb.NodeIdToLabels{NodeId: wire.EncodeNode(node), NodeLabels: []string{labels.Nodes[node]}})
	}
	return m
}

func decodeLabels(m *storepb.Labels) core.Labels {
	labels := core.Labels{Nodes: map[id.Node]string{}, Partitions: wire.Each(m.GetPartitions(), func(p *yarnpb.NodeLabel) scheduler.Partition {
		return scheduler.Partition{Name: p.GetName(), Exclusive: p.GetIsExclusive()}
	})}
	for _, node := range m.GetNodes() {
		for _, label := range node.GetNodeLabels() {
			labels.Nodes[wire.DecodeNode(node.GetNodeId())] = label
		}
	}
	return labels
}
