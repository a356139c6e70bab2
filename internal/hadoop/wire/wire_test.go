package wire

import (
	"errors"
	"math"
	"net/url"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/field"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

var (
	container = id.NewContainer(id.Attempt{App: id.App{Cluster: 1_700_000_000_000, Seq: 7}, Seq: 2}, 3, 4)
	node      = id.Node{Host: "::1", Port: 45454}
	size      = resource.Vector{2048, 2, 5}
	moment    = time.UnixMilli(1_700_000_000_123)
	status    = protocol.ContainerStatus{ID: container, Size: size, Ended: true, Exit: exit.Success, Diagnostics: "not UTF-8: \xff"}
	grant     = protocol.Grant{ID: container, Node: node, Size: size, Priority: 1, RequestID: 9, Version: 2}
	placement = protocol.Placement{Grant: grant, HTTPPort: 8042}
	usage     = protocol.NodeUsage{Machine: protocol.Usage{MemoryMB: 1, VirtualMB: 2, Cores: 3}, Containers: protocol.Usage{Cores: 0.5}}
	health    = protocol.Health{Sick: true, Report: "disk", Checked: moment}
)

func testCodec(t *testing.T) Codec {
	types, err := resource.NewTypes(resource.Type{Name: "scratch", Unit: "Gi"})
	if err != nil {
		t.Fatal(err)
	}
	return Codec{types}
}

func unsigned(*field.Writer, *protocol.Grant) {}

// roundTrip sends a value through real bytes, where defaults and required fields count.
func roundTrip[V any, M proto.Message](t *testing.T, value V, encode func(V) M, decode func(M) V) {
	t.Helper()
	sent := encode(value)
	data, err := proto.Marshal(sent)
	received := sent.ProtoReflect().New().Interface().(M)
	if err := errors.Join(err, proto.Unmarshal(data, received)); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(value, decode(received), cmp.Comparer(func(a, b url.URL) bool { return a.String() == b.String() })); diff != "" {
		t.Errorf("%T changed on the wire:\n%s", value, diff)
	}
}

func TestRoundTrips(t *testing.T) {
	c := testCodec(t)
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	ask := resource.Request{Priority: 1, ID: 0, Size: size, Place: "*", Count: 3, Strict: true, Label: "gpu"}
	roundTrip(t, protocol.Submission{
		ID: container.App(), Name: "n", Type: "T", Queue: "q", Tags: []string{"t"}, Priority: new(int32(0)), Label: "l", Unmanaged: true,
		MasterAsks: []resource.Request{ask}, MaxAttempts: 3, FailureWindow: time.Minute, KeepContainers: true, Lifetime: time.Hour, MaxWait: time.Second,
		Master: protocol.Launch{
			Command: []string{"a", "b"}, Env: []protocol.Variable{{Name: "K"}}, Credentials: []byte{1}, ACLs: protocol.ACLs{View: "*", Modify: " g"},
			Services: []protocol.ServiceData{{Service: "s", Data: []byte{2}}},
			Files: []protocol.File{
				{Name: "x/y", Source: url.URL{Scheme: "file", Path: "/a b#c%"}, Kind: protocol.Plain, Visibility: protocol.Private, SizeBytes: 1, Modified: moment},
				{Name: "z", Source: url.URL{Scheme: "hdfs", Host: "nn:8020", Path: "/z"}, Kind: protocol.Pattern, Visibility: protocol.Public, Pattern: ".*"},
			},
		},
	}, c.EncodeSubmission, func(m *yarnpb.ApplicationSubmissionContext) protocol.Submission {
		s, err := c.DecodeSubmission(m)
		must(err)
		return s
	})

	gang, resize := ask, protocol.Resize{ID: container, Version: 1, Size: size, Grow: true}
	gang.Gang = true
	roundTrip(t, protocol.Allocate{
		ResponseID: 1, Progress: 0.5, Asks: []resource.Request{ask, gang}, Release: []id.Container{container}, Resize: []protocol.Resize{resize},
		Blacklist: []string{"a"}, Unblacklist: []string{"b"}, TrackingURL: "u",
	}, c.EncodeAllocate, func(m *bobbinpb.AllocateGangsRequest) protocol.Allocate {
		a, err := c.DecodeAllocate(m.GetAllocate(), m.GetGangAsks())
		must(err)
		return a
	})
	roundTrip(t, protocol.Allocation{
		ResponseID: 2, Granted: []protocol.Placement{placement}, Ended: []protocol.ContainerStatus{status}, Inherited: []protocol.Placement{placement},
		Resized: []protocol.Resized{{Placement: placement}}, Refused: []protocol.RefusedResize{{Resize: resize, Reason: "r", CurrentVersion: 2}},
		Doomed: []id.Container{container}, Headroom: size, ClusterNodes: 3, Priority: 4,
		ChangedNodes: []protocol.NodeReport{{
			ID: node, HTTPPort: 1, Rack: "/r", Label: "l", State: protocol.NodeUnhealthy, Health: health, Capacity: size, Granted: size, Containers: 1, Usage: usage,
		}},
	}, func(a protocol.Allocation) *yarnpb.AllocateResponse { return c.EncodeAllocation(a, unsigned) }, c.DecodeAllocation)
	roundTrip(t, protocol.Enrolment{Queue: "q", Largest: size, Inherited: []protocol.Placement{placement}, MemoryOnly: true},
		func(e protocol.Enrolment) *yarnpb.RegisterApplicationMasterResponse {
			return c.EncodeEnrolment(e, unsigned)
		}, c.DecodeEnrolment)
	roundTrip(t, protocol.Farewell{Outcome: protocol.Killed, Diagnostics: "d", TrackingURL: "u"}, EncodeFarewell, DecodeFarewell)

	roundTrip(t, protocol.Registration{
		Node: node, HTTPPort: 1, Capacity: size, Version: Version, Label: new(""), Health: health, Apps: []id.App{container.App()}, Native: true,
		Containers: []protocol.HeldContainer{{ContainerStatus: status, Priority: 1, Label: "l", Version: 1, Created: moment}},
	}, c.EncodeRegistration, c.DecodeRegistration)
	roundTrip(t, protocol.Welcome{Action: protocol.Shutdown, Lease: 5, Message: "m"}, EncodeWelcome, DecodeWelcome)
	roundTrip(t, protocol.Heartbeat{Node: node, ResponseID: 1, Containers: []protocol.ContainerStatus{status}, Usage: usage}, c.EncodeHeartbeat, c.DecodeHeartbeat)
	roundTrip(t, protocol.Orders{
		ResponseID: 1, Action: protocol.Resync, Interval: time.Second, Kill: []id.Container{container}, Forget: []id.Container{container},
		EndApps: []id.App{container.App()}, Signals: []protocol.ContainerSignal{{ID: container, Signal: protocol.ThreadDump}}, Resize: []protocol.Grant{grant},
	}, func(o protocol.Orders) *yarnpb.NodeHeartbeatResponse { return c.EncodeOrders(o, unsigned) }, c.DecodeOrders)

	endpoint := protocol.Endpoint{Host: "h", Port: 1, TrackingURL: "u"}
	roundTrip(t, protocol.AttemptReport{ID: container.Attempt, State: protocol.AttemptRunning, Started: moment, Master: container}, EncodeAttemptReport, DecodeAttemptReport)
	roundTrip(t, protocol.AppReport{
		ID: container.App(), User: "u", Name: "n", Type: "T", Queue: "q", Priority: 1, State: protocol.AppFinished, Outcome: protocol.Failed, Progress: 1,
		Submitted: moment, Finished: moment, Expires: moment, Attempt: protocol.AttemptReport{ID: container.Attempt, Endpoint: endpoint},
		Usage: protocol.AppUsage{Containers: 1, Used: size, Seconds: size.Times(1 << 40), PreemptedSeconds: size},
	}, func(r protocol.AppReport) *yarnpb.ApplicationReport { return c.EncodeAppReport(r, moment) }, c.DecodeAppReport)
}

func TestAsksInOtherUnitsAreConvertedAndUnknownOnesRefused(t *testing.T) {
	c := testCodec(t)
	decode := func(name, unit string, amount int64) (resource.Vector, error) {
		return c.decodeWanted(&yarnpb.Resource{ResourceValueMap: []*yarnpb.ResourceInformation{{Key: &name, Units: &unit, Value: &amount}}})
	}
	if v, err := decode("scratch", "Ti", 2); v[2] != 2048 || err != nil {
		t.Errorf("2 Ti is %v, %v", v, err)
	}
	if _, err := decode("yarn.io/gpu", "", 0); err != nil {
		t.Errorf("none of an unknown resource: %v", err)
	}
	for _, name := range []string{"yarn.io/gpu", "scratch"} {
		if _, err := decode(name, "furlongs", 1); !errors.Is(err, protocol.ErrBadRequest) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestJavasNeverDoesNotOverflow(t *testing.T) {
	if at := moment.Add(Duration(math.MaxInt64, time.Second)); at.Year() < 2100 || Duration(-1, time.Second) != 0 {
		t.Errorf("never is %v", at)
	}
}
