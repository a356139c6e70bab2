package history

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	pb "github.com/bobbin-cluster/bobbin/internal/hadoop/mapreducepb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

const succeeded = `Avro-Json
{}
{"type":"JOB_SUBMITTED","event":{"e":{"jobName":"from the file","userName":"ada"}}}
{"type":"MAP_ATTEMPT_FINISHED","event":{"e":{"attemptId":"attempt_1_0001_m_000000_0"}}}
{"type":"REDUCE_ATTEMPT_FAILED","event":{"e":{"attemptId":"attempt_1_0001_r_000012_3","error":"oops"}}}
{"type":"JOB_FINISHED","event":{"e":{"totalCounters":{"groups":[{"name":"g","counts":[{"name":"c","value":7}]}]}}}}`

var (
	quiet = slog.New(slog.DiscardHandler)
	job   = &pb.JobId{AppId: wire.EncodeApp(id.App{Cluster: 1, Seq: 1})}
)

func write(t *testing.T, path, text string) {
	nodetest.Must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)))
}

// start serves a folder, beside a manager that knows the job as app, or not at all.
// The keys in set are true.
func start(t *testing.T, dir string, app *protocol.AppReport, set ...string) *ipc.Client {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	nodetest.Must(t, err)
	manager := ipc.NewServer(ipc.ServerOptions{Log: quiet})
	rpc.GetApplicationReport.Handle(manager, func(context.Context, ipc.Caller, *yarnpb.GetApplicationReportRequest) (*yarnpb.GetApplicationReportResponse, error) {
		if app == nil {
			return nil, protocol.Refuse(protocol.ErrUnknownApp, "no such application")
		}
		return &yarnpb.GetApplicationReportResponse{ApplicationReport: wire.Codec{}.EncodeAppReport(*app, time.Now())}, nil
	})
	rpc.Judge.Handle(manager, func(context.Context, ipc.Caller, *bobbinpb.JudgeRequest) (*bobbinpb.JudgeResponse, error) {
		return nil, protocol.Refuse(protocol.ErrUnknownApp, "no such application")
	})
	go manager.Serve(l) //nolint:errcheck // every call would fail

	config := conf.New()
	config.Set(AddressKey, "127.0.0.1:0")
	config.Set(DirKey, dir)
	config.Set("yarn.resourcemanager.address", l.Addr().String())
	config.Set("yarn.resourcemanager.resource-tracker.address", l.Addr().String())
	for _, key := range set {
		config.Set(key, "true")
	}
	settings, err := LoadSettings(config)
	nodetest.Must(t, err)
	s, err := Start(settings, quiet)
	nodetest.Must(t, err)
	client := ipc.NewClient(s.Address(), ipc.ClientOptions{User: "ada"})
	t.Cleanup(func() {
		nodetest.Must(t, errors.Join(client.Close(), s.Close()))
		manager.Close()
	})
	return client
}

func finished(outcome protocol.Outcome) *protocol.AppReport {
	return &protocol.AppReport{User: "ada", Name: "from the manager", State: protocol.AppFinished, Outcome: outcome}
}

func TestWhoseWordHolds(t *testing.T) {
	for name, c := range map[string]struct {
		app              *protocol.AppReport
		user, file       string
		report, counters string
	}{
		"both":             {finished(protocol.Succeeded), "ada", succeeded, "J_SUCCEEDED from the file", "c=7"},
		"they differ":      {finished(protocol.Failed), "ada", succeeded, "J_FAILED from the file", "c=7"},
		"no file":          {finished(protocol.Killed), "", "", "J_KILLED from the manager", "none"},
		"nobody says":      {finished(protocol.Undefined), "", "", "J_ERROR from the manager", "none"},
		"another's file":   {finished(protocol.Failed), "bob", succeeded, "J_FAILED from the manager", "none"},
		"a damaged file":   {finished(protocol.Succeeded), "ada", succeeded[:100], "J_SUCCEEDED from the manager", "job_1_0001-x.jhist: an event is damaged"},
		"long forgotten":   {nil, "bob", succeeded, "J_SUCCEEDED from the file", "c=7"},
		"never heard of":   {nil, "", "", "none", "job_1_0001 is unknown"},
		"it has not ended": {&protocol.AppReport{State: protocol.AppRunning}, "", "", "ask its master", "ask its master"},
	} {
		dir := filepath.Join(t.TempDir(), "history")
		if c.file != "" {
			write(t, filepath.Join(dir, c.user, "job_1_0001-x.jhist"), c.file)
			write(t, filepath.Join(dir, c.user, "job_1_00010-x.jhist"), "another job's")
		}
		client := start(t, dir, c.app)
		report, counters := "none", "none"
		if answer, err := rpc.GetJobReport.Call(t.Context(), client, &pb.GetJobReportRequest{JobId: job}); err != nil {
			report = err.Error()
		} else if r := answer.GetJobReport(); r != nil {
			report = fmt.Sprint(r.GetJobState(), " ", r.GetJobName())
		}
		if answer, err := rpc.GetCounters.Call(t.Context(), client, &pb.GetCountersRequest{JobId: job}); err != nil {
			counters = err.Error()
		} else if all := answer.GetCounters(); all != nil {
			first := all.GetCounterGroups()[0].GetValue().GetCounters()[0]
			counters = fmt.Sprint(first.GetKey(), "=", first.GetValue().GetValue())
		}
		if !strings.Contains(report, c.report) || !strings.Contains(counters, c.counters) {
			t.Errorf("%s: got the report %q and the counters %q", name, report, counters)
		}
	}
}

func TestEventsComeInPagesAndLeadToDiagnostics(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "ada", "job_1_0001-x.jhist"), succeeded)
	client := start(t, dir, finished(protocol.Succeeded))
	for page, want := range map[[2]int32][]string{
		{0, 1}: {"0 TACE_SUCCEEDED []"}, {1, 1<<31 - 1}: {"1 TACE_FAILED [oops]"}, {2, 10}: nil, {-5, 1}: {"0 TACE_SUCCEEDED []"}, {0, -1}: nil,
	} {
		answer, err := rpc.GetTaskAttemptCompletionEvents.Call(t.Context(), client,
			&pb.GetTaskAttemptCompletionEventsRequest{JobId: job, FromEventId: &page[0], MaxEvents: &page[1]})
		nodetest.Must(t, err)
		got := wire.Each(answer.GetCompletionEvents(), func(e *pb.TaskAttemptCompletionEvent) string {
			why, err := rpc.GetDiagnostics.Call(t.Context(), client, &pb.GetDiagnosticsRequest{TaskAttemptId: e.GetAttemptId()})
			nodetest.Must(t, err)
			return fmt.Sprint(e.GetEventId(), e.GetStatus(), why.GetDiagnostics())
		})
		if !slices.Equal(got, want) {
			t.Errorf("page %v is %q, want %q", page, got, want)
		}
	}
}

func TestOnlyOldHistoryFilesAreSwept(t *testing.T) {
	dir, old := filepath.Join(t.TempDir(), "ada"), time.Now().Add(-8*24*time.Hour)
	const fresh = "job_1_0002-x.jhist"
	kept := []string{"job_1_0001.txt", fresh, "notes.jhist"}
	for _, name := range append([]string{"job_1_0001-x.jhist", ".job_1_0001-x.jhist.crc", "job_1_0001.summary", "job_1_0001_conf.xml_tmp"}, kept...) {
		if write(t, filepath.Join(dir, name), ""); name != fresh {
			nodetest.Must(t, os.Chtimes(filepath.Join(dir, name), old, old))
		}
	}
	start(t, filepath.Dir(dir), nil)
	nodetest.Eventually(t, "only the others are left", func() bool {
		left, err := os.ReadDir(dir)
		return err == nil && slices.Equal(wire.Each(left, os.DirEntry.Name), kept)
	})
}

func TestItListensWidelyOnlyWhenInsecure(t *testing.T) {
	// The port is out of range, so these would listen nowhere even if they were let through.
	for _, s := range []Settings{{Address: "0.0.0.0:99999"}, {Address: "127.0.0.1:99999", BindHost: "0.0.0.0"}} {
		if _, err := Start(s, quiet); err == nil || !strings.Contains(err.Error(), "insecure") {
			t.Errorf("%+v: %v", s, err)
		}
	}
}

func TestWithACLsAForgottenJobIsNoneToAUser(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "bob", "job_1_0001-x.jhist"), succeeded)
	client := start(t, dir, nil, "yarn.acl.enable")
	if answer, err := rpc.GetJobReport.Call(t.Context(), client, &pb.GetJobReportRequest{JobId: job}); err != nil || answer.GetJobReport() != nil {
		t.Errorf("got %v, %v", answer, err)
	}
	if answer, err := rpc.GetCounters.Call(t.Context(), client, &pb.GetCountersRequest{JobId: job}); err == nil {
		t.Errorf("got %v", answer)
	}
}
