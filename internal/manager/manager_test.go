package manager

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/token"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/remote"
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// site is a manager's configuration folder, and the manager that runs on it.
type site struct {
	*testing.T
	*Daemon
	*Manager
	dir string
}

func newSite(t *testing.T, properties ...conf.Property) *site {
	s := &site{T: t, dir: t.TempDir()}
	defaults := []conf.Property{{Key: "hadoop.tmp.dir", Value: s.dir}}
	for _, port := range []string{"", "scheduler.", "resource-tracker.", "admin.", "webapp."} {
		defaults = append(defaults, conf.Property{Key: "yarn.resourcemanager." + port + "address", Value: "127.0.0.1:0"})
	}
	s.must(conf.WriteFile(filepath.Join(s.dir, "yarn-site.xml"), append(defaults, properties...)))
	return s
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// start starts a manager, in place of the one that is running.
func (s *site) start() error {
	if s.Daemon != nil {
		s.must(s.Close())
	}
	config, err := conf.Load(s.dir)
	s.must(err)
	settings, err := LoadSettings(config)
	if err != nil {
		return err
	}
	d, err := Start(settings, slog.New(slog.DiscardHandler))
	if s.Daemon = d; err == nil {
		s.Cleanup(func() { s.must(d.Close()) })
		s.Manager, err = d.Active()
	}
	return err
}

func (s *site) setCapacities(a, b int) {
	const root = "yarn.scheduler.capacity.root."
	s.must(conf.WriteFile(filepath.Join(s.dir, "capacity-scheduler.xml"), []conf.Property{
		{Key: root + "queues", Value: "default,b"}, {Key: root + "default.capacity", Value: fmt.Sprint(a)}, {Key: root + "b.capacity", Value: fmt.Sprint(b)},
	}))
}

func (s *site) dial(address string, options ipc.ClientOptions) *ipc.Client {
	c := ipc.NewClient(address, options)
	s.Cleanup(func() { c.Close() })
	return c
}

func (s *site) as(user string) *ipc.Client {
	return s.dial(s.Addresses().Client, ipc.ClientOptions{User: user})
}

func call[Req, Resp any](s *site, method ipc.Method[Req, Resp], c *ipc.Client, req *Req) *Resp {
	s.Helper()
	answer, err := method.Call(s.Context(), c, req)
	s.must(err)
	return answer
}

func (s *site) submitUnmanaged(user string, tune func(*protocol.Submission)) *yarnpb.SubmitApplicationRequest {
	client := s.as(user)
	submission := protocol.Submission{Unmanaged: true}
	submission.ID = wire.DecodeApp(call(s, rpc.GetNewApplication, client, &yarnpb.GetNewApplicationRequest{}).GetApplicationId())
	tune(&submission)
	request := &yarnpb.SubmitApplicationRequest{ApplicationSubmissionContext: s.codec.EncodeSubmission(submission)}
	call(s, rpc.SubmitApplication, client, request)
	return request
}

func (s *site) report(user string, app *yarnpb.ApplicationId) *yarnpb.ApplicationReport {
	return call(s, rpc.GetApplicationReport, s.as(user), &yarnpb.GetApplicationReportRequest{ApplicationId: app}).GetApplicationReport()
}

func TestAnUnmanagedMasterOverTheWire(t *testing.T) {
	s := newSite(t)
	s.must(s.start())
	submitted := s.submitUnmanaged("alice", func(*protocol.Submission) {})
	app := submitted.GetApplicationSubmissionContext().GetApplicationId()
	if s.report("bob", app).GetAmRmToken() != nil {
		t.Error("another user was given the master's token")
	}
	masterToken := s.report("alice", app).GetAmRmToken()
	master := s.dial(s.Addresses().Scheduler, ipc.ClientOptions{Token: masterToken})
	call(s, rpc.RegisterApplicationMaster, master, wire.EncodeEndpoint(protocol.Endpoint{}))
	ask := resource.Request{Size: resource.Of(100, 1), Place: resource.Anywhere, Count: 1}
	call(s, rpc.Allocate, master, s.codec.EncodeAllocate(protocol.Allocate{Asks: []resource.Request{ask}}).GetAllocate())
	if call(s, rpc.AwaitNews, master, &bobbinpb.AwaitRequest{}).GetReady() {
		t.Error("there is news before there is a node")
	}

	news := make(chan error)
	go func() {
		answer, err := rpc.AwaitNews.Call(t.Context(), master, &bobbinpb.AwaitRequest{WaitMs: new(int32(60_000))})
		if err == nil && !answer.GetReady() {
			err = errors.New("the waiting call was not woken")
		}
		news <- err
	}()
	node := id.Node{Host: "127.0.0.1", Port: 1}
	welcome := call(s, rpc.RegisterNodeManager, s.dial(s.Addresses().Tracker, ipc.ClientOptions{User: "yarn"}),
		s.codec.EncodeRegistration(protocol.Registration{Node: node, Capacity: resource.Of(4096, 4), Version: wire.Version}))
	s.must(<-news)

	answer := call(s, rpc.Allocate, master, &yarnpb.AllocateRequest{ResponseId: new(int32(1))})
	var nodesKeys token.Keyring
	nodesKeys.Add(token.DecodeKey(welcome.GetContainerTokenMasterKey()))
	grant, err := nodesKeys.VerifyGrant(s.codec, wire.ContainerToken(answer.GetAllocatedContainers()[0]))
	if err != nil || grant.User != "alice" || grant.Size != resource.Of(1024, 1) || grant.Lease != welcome.GetRmIdentifier() || len(answer.GetNmTokens()) != 1 {
		t.Errorf("the node would see %+v, %v", grant, err)
	}

	// The token outlives the manager, and neither a repeated farewell nor a repeated submission has any effect.
	s.must(s.start())
	master = s.dial(s.Addresses().Scheduler, ipc.ClientOptions{Token: masterToken})
	farewell := wire.EncodeFarewell(protocol.Farewell{Outcome: protocol.Succeeded})
	if _, err := rpc.FinishApplicationMaster.Call(t.Context(), master, farewell); !errors.Is(err, protocol.ErrNotRegistered) {
		t.Errorf("after a restart: %v", err)
	}
	call(s, rpc.RegisterApplicationMaster, master, wire.EncodeEndpoint(protocol.Endpoint{}))
	call(s, rpc.FinishApplicationMaster, master, farewell)
	s.must(s.start())
	call(s, rpc.FinishApplicationMaster, s.dial(s.Addresses().Scheduler, ipc.ClientOptions{Token: masterToken}), farewell)
	call(s, rpc.SubmitApplication, s.as("alice"), submitted)
	call(s, rpc.ForceKillApplication, s.as("alice"), &yarnpb.KillApplicationRequest{ApplicationId: app})
	if r := s.report("alice", app); r.GetFinalApplicationStatus() != yarnpb.FinalApplicationStatus_APP_SUCCEEDED || r.GetAmRmToken() != nil {
		t.Errorf("in the end: %v", r)
	}
}

func TestOnlyATrueTokenOpensTheMastersPort(t *testing.T) {
	s := newSite(t)
	s.must(s.start())
	app := s.submitUnmanaged("alice", func(*protocol.Submission) {}).GetApplicationSubmissionContext().GetApplicationId()
	forged := s.report("alice", app).GetAmRmToken()
	forged.Password[0]++
	for name, options := range map[string]ipc.ClientOptions{"none": {User: "alice"}, "forged": {Token: forged}} {
		_, err := rpc.RegisterApplicationMaster.Call(t.Context(), s.dial(s.Addresses().Scheduler, options), &yarnpb.RegisterApplicationMasterRequest{})
		if _, refused := errors.AsType[*protocol.Refusal](err); !refused {
			t.Errorf("%s: %v", name, err)
		}
	}
	if state := s.report("alice", app).GetYarnApplicationState(); state != yarnpb.YarnApplicationState_ACCEPTED {
		t.Errorf("it is %v", state)
	}
}

func TestTheLastGoodQueuesStayInForce(t *testing.T) {
	s := newSite(t)
	wantCapacity := func(want float32) {
		t.Helper()
		if got := call(s, rpc.GetQueueInfo, s.as("alice"), &yarnpb.GetQueueInfoRequest{QueueName: new("b")}).GetQueueInfo().GetCapacity(); got != want {
			t.Errorf("queue b has %v, want %v", got, want)
		}
	}
	refresh := func() error {
		_, err := rpc.RefreshQueues.Call(t.Context(), s.dial(s.Addresses().Admin, ipc.ClientOptions{User: "alice"}), &yarnpb.RefreshQueuesRequest{})
		return err
	}
	s.setCapacities(60, 60)
	atStart := s.start()
	if atStart == nil || !strings.Contains(atStart.Error(), "120") {
		t.Fatalf("with nothing to fall back on: %v", atStart)
	}
	s.setCapacities(50, 50)
	s.must(s.start())
	s.setCapacities(75, 25)
	s.must(refresh())
	wantCapacity(0.25)

	s.setCapacities(60, 60)
	if err := refresh(); err == nil || !strings.Contains(err.Error(), atStart.Error()) {
		t.Errorf("a refresh says %v, but a start says %v", err, atStart)
	}
	wantCapacity(0.25)
	s.must(s.start())
	wantCapacity(0.25)
	s.setCapacities(50, 50)
	s.must(s.start())
	wantCapacity(0.5)
}

func TestListingCoversTheLiveAndTheRetired(t *testing.T) {
	s := newSite(t)
	s.setCapacities(50, 50)
	s.must(s.start())
	s.submitUnmanaged("alice", func(s *protocol.Submission) { s.Name, s.Type, s.Tags = "live", "SPARK", []string{"Livy-1"} })
	retired := s.submitUnmanaged("bob", func(s *protocol.Submission) { s.Name, s.Queue = "retired", "b" }).GetApplicationSubmissionContext().GetApplicationId()
	call(s, rpc.ForceKillApplication, s.as("bob"), &yarnpb.KillApplicationRequest{ApplicationId: retired})
	s.must(s.start())

	for _, c := range []struct {
		want string
		req  *yarnpb.GetApplicationsRequest
	}{
		{"live retired", &yarnpb.GetApplicationsRequest{}},
		{"live", &yarnpb.GetApplicationsRequest{Limit: new(int64(1))}},
		{"live", &yarnpb.GetApplicationsRequest{ApplicationTypes: []string{"spark"}, ApplicationTags: []string{"x", "LIVY-1"}}},
		{"live", &yarnpb.GetApplicationsRequest{Scope: yarnpb.ApplicationsRequestScope_OWN.Enum()}},
		{"retired", &yarnpb.GetApplicationsRequest{Queues: []string{"b"}, Users: []string{"bob"}}},
		{"retired", &yarnpb.GetApplicationsRequest{ApplicationStates: []yarnpb.YarnApplicationState{yarnpb.YarnApplicationState_KILLED}}},
		{"retired", &yarnpb.GetApplicationsRequest{FinishBegin: new(int64(1))}},
		{"", &yarnpb.GetApplicationsRequest{StartEnd: new(int64(1))}},
	} {
		names := wire.Each(call(s, rpc.GetApplications, s.as("alice"), c.req).GetApplications(), (*yarnpb.ApplicationReport).GetName)
		if got := strings.Join(names, " "); got != c.want {
			t.Errorf("%v lists %q, want %q", c.req, got, c.want)
		}
	}
	_, err := rpc.GetApplicationAttemptReport.Call(t.Context(), s.as("bob"), &yarnpb.GetApplicationAttemptReportRequest{
		ApplicationAttemptId: &yarnpb.ApplicationAttemptId{ApplicationId: retired, AttemptId: new(int32(2))},
	})
	if !errors.Is(err, protocol.ErrUnknownAttempt) {
		t.Errorf("an attempt that never began: %v", err)
	}
}

func TestUnsafeSettingsAreRefused(t *testing.T) {
	for want, property := range map[string]conf.Property{
		"--insecure":     {Key: "yarn.resourcemanager.bind-host", Value: "0.0.0.0"},
		"Kerberos":       {Key: "hadoop.security.authentication", Value: "kerberos"},
		"ha.rm-ids":      {Key: "yarn.resourcemanager.ha.enabled", Value: "true"},
		"two heartbeats": {Key: "yarn.nm.liveness-monitor.expiry-interval-ms", Value: "500"},
	} {
		if err := newSite(t, property).start(); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), property.Key) {
			t.Errorf("%s: got %v, want %q", property.Key, err, want)
		}
	}
}

func TestAPanicInTheCoreStopsTheManager(t *testing.T) {
	s := newSite(t)
	s.must(s.start())
	app := s.submitUnmanaged("alice", func(*protocol.Submission) {}).GetApplicationSubmissionContext().GetApplicationId()
	s.tell(func(c *core.Core) {
		s.must(c.Kill(scheduler.User{Name: "alice"}, wire.DecodeApp(app), ""))
		panic("a bug")
	})
	<-s.Done()
	if _, err := s.Metrics(); !errors.Is(err, protocol.ErrStandby) || !strings.Contains(s.Err().Error(), "a bug") {
		t.Errorf("it answers %v, having stopped with %v", err, s.Err())
	}
	s.must(s.start())
	if state := s.report("alice", app).GetYarnApplicationState(); state != yarnpb.YarnApplicationState_ACCEPTED {
		t.Errorf("half a step left it %v", state)
	}
}

func TestAFailedStoreSaysWhatHasChanged(t *testing.T) {
	s := newSite(t)
	s.must(s.start())
	request := s.submitUnmanaged("alice", func(*protocol.Submission) {})
	app := request.GetApplicationSubmissionContext().GetApplicationId()
	s.must(s.ledger.Close())
	_, err := rpc.ForceKillApplication.Call(t.Context(), s.as("alice"), &yarnpb.KillApplicationRequest{ApplicationId: app})
	if !errors.Is(err, ipc.ErrFault) || !strings.Contains(err.Error(), "is in force") {
		t.Errorf("a kill that was not stored: %v", err)
	}
}

func TestANodeMustBeNamedSoThatOthersReachIt(t *testing.T) {
	own := []net.Addr{&net.IPNet{IP: net.ParseIP("192.0.2.1")}}
	for _, c := range []struct {
		name, from string
		ok         bool
	}{
		{"127.0.0.2", "127.0.0.1", true},
		{"localhost", "192.0.2.1", true},
		{"worker", "192.0.2.9", true},
		{"127.0.0.1", "192.0.2.9", false},
		{"localhost", "192.0.2.9", false},
		{"0.0.0.0", "192.0.2.9", false},
	} {
		err := checkNodeName(c.name, net.ParseIP(c.from), func() ([]net.Addr, error) { return own, nil })
		if (err == nil) != c.ok {
			t.Errorf("%s from %s: %v", c.name, c.from, err)
		}
	}
}

func TestALaunchMayWaitForEver(t *testing.T) {
	s := newSite(t, conf.Property{Key: "yarn.client.nodemanager-connect.max-wait-ms", Value: "-1"})
	if s.must(s.start()); s.Manager.settings.launchWait != remote.Forever {
		t.Errorf("it waits %v", s.Manager.settings.launchWait)
	}
}
