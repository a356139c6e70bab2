package master

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

var small, large = resource.Of(128, 1), resource.Of(1024, 1)

// exchange plays the manager to a registered core.
type exchange struct {
	*Core
	t *testing.T
}

func registered(t *testing.T) exchange {
	x := exchange{New(id.Attempt{}, protocol.Endpoint{}), t}
	x.register()
	x.Survey([]protocol.NodeReport{
		{ID: node("a"), Rack: "/r1"}, {ID: node("b"), Rack: "/r1"}, {ID: node("c"), Rack: "/r2"}, {ID: node("d"), Rack: "/r3"},
	})
	return x
}

func (x exchange) register() {
	x.t.Helper()
	call, _ := x.Call()
	if call.Register == nil {
		x.t.Fatalf("the call is %+v, want a registration", call)
	}
	x.Registered(call.Seq, protocol.Enrolment{})
}

// answer checks the next heartbeat, answers it, and checks the events.
func (x exchange) answer(wantCall string, a protocol.Allocation, wantEvents string) {
	x.t.Helper()
	call := x.expect(wantCall)
	a.ResponseID = protocol.NextResponseID(call.Allocate.ResponseID)
	x.check(x.Allocated(call.Seq, a), wantEvents)
}

func (x exchange) refuse(wantCall string, cause protocol.Cause, wantEvents string) {
	x.t.Helper()
	x.check(x.Refused(x.expect(wantCall).Seq, protocol.Refuse(cause, "no")), wantEvents)
}

func (x exchange) expect(want string) Call {
	x.t.Helper()
	call, _ := x.Call()
	var parts []string
	for _, r := range call.Allocate.Asks {
		parts = append(parts, fmt.Sprintf("%d:%s=%d%s%s", r.ID, r.Place, r.Count, mark(r.Strict, "!"), mark(r.Gang, "gang")))
	}
	for _, c := range call.Allocate.Release {
		parts = append(parts, fmt.Sprintf("release%d", c.Seq))
	}
	for _, r := range call.Allocate.Resize {
		parts = append(parts, fmt.Sprintf("resize%d@%d=%d%s", r.ID.Seq, r.Version, r.Size[resource.Memory], mark(r.Grow, "+")))
	}
	for _, place := range call.Allocate.Blacklist {
		parts = append(parts, "-"+place)
	}
	for _, place := range call.Allocate.Unblacklist {
		parts = append(parts, "+"+place)
	}
	if got := strings.Join(parts, " "); got != want {
		x.t.Fatalf("the call says %q, want %q", got, want)
	}
	return call
}

func (x exchange) check(events []Event, want string) {
	x.t.Helper()
	var parts []string
	for _, e := range events {
		n := e.Container.ID.Seq
		parts = append(parts, map[EventKind]string{
			Granted: fmt.Sprintf("%d->want%d", n, e.Want), Inherited: fmt.Sprintf("inherited%d", n), Ended: fmt.Sprintf("ended%d=%d", n, int(e.Exit)),
			Doomed: fmt.Sprintf("doomed%d", n), Resized: fmt.Sprintf("resized%d", n), NotResized: fmt.Sprintf("unresized%d", n),
			Rejected: fmt.Sprintf("rejected%d", e.Want), Doubted: fmt.Sprintf("doubted%d", n), Missed: fmt.Sprintf("missed%d=%d", n, int(e.Exit)),
		}[e.Kind])
	}
	if got := strings.Join(parts, " "); got != want {
		x.t.Fatalf("the events are %q, want %q", got, want)
	}
}

func mark(on bool, text string) string {
	if on {
		return text
	}
	return ""
}

func node(host string) id.Node { return id.Node{Host: host, Port: 1} }
func box(n int64) id.Container { return id.Container{Seq: n} }

// grants returns containers numbered from first, one on each host.
func grants(group, first int64, hosts ...string) (a protocol.Allocation) {
	for i, host := range hosts {
		a.Granted = append(a.Granted, protocol.Placement{Grant: protocol.Grant{ID: box(first + int64(i)), Node: node(host), RequestID: group, Size: small}})
	}
	return a
}

func ends(n int64, status exit.Status) protocol.Allocation {
	return protocol.Allocation{Ended: []protocol.ContainerStatus{{ID: box(n), Ended: true, Exit: status}}}
}

var nothing protocol.Allocation

func TestCallRepeatsUnchangedAndLateAnswersAreIgnored(t *testing.T) {
	x := registered(t)
	x.Ask(Want{Size: small, Count: 2})
	first := x.expect("1:*=2")
	x.Ask(Want{Size: small, Count: 1})
	x.answer("1:*=2", grants(1, 1, "a"), "1->want1")
	x.check(x.Allocated(first.Seq, grants(1, 1, "a")), "")
	if call := x.expect("1:*=2"); call.Allocate.ResponseID != 1 {
		t.Errorf("response id %d, want 1", call.Allocate.ResponseID)
	}
	x.check(x.Refused(first.Seq, protocol.ErrUnknownAttempt), "")
	x.answer("1:*=2", nothing, "")
	if done, _ := x.Done(); done || x.Due() {
		t.Errorf("done %v and due %v, want neither", done, x.Due())
	}
}

func TestNearestMatchesAreMadeFirst(t *testing.T) {
	x := registered(t)
	for _, host := range []string{"a", "c", "a"} {
		x.Ask(Want{Size: small, Count: 1, Hosts: []string{host}})
	}
	x.Ask(Want{Size: small, Count: 1})
	x.answer("1:*=4 1:/r1=2 1:/r2=1 1:a=2 1:c=1", grants(1, 1, "d", "b", "a"), "3->want1 2->want3 1->want4")
	x.answer("1:*=1 1:/r1=0 1:a=0", grants(1, 4, "d", "d"), "4->want2")
	x.answer("1:*=0 1:/r2=0 1:c=0 release5", ends(5, exit.Aborted), "")
}

func TestStrictWantsAndGangsHaveRowsOfTheirOwn(t *testing.T) {
	x := registered(t)
	x.Ask(Want{Size: small, Count: 1, Hosts: []string{"a"}, Racks: []string{"/r2"}, Strict: true})
	gang := x.Ask(Want{Size: small, Count: 3, Gang: true})
	x.answer("1:*=1! 1:/r1=1! 1:/r2=1 1:a=1 2:*=3gang", nothing, "")
	x.Cancel(gang)
	x.answer("2:*=0gang", grants(2, 1, "a", "b", "c"), "")
	x.answer("release1 release2 release3", nothing, "")
}

func TestEverythingIsRepeatedToARestartedManager(t *testing.T) {
	x := registered(t)
	x.Ask(Want{Size: small, Count: 6})
	x.Blacklist("d", true)
	x.answer("1:*=6 -d", grants(1, 1, "a", "a", "a", "a", "a"), "1->want1 2->want1 3->want1 4->want1 5->want1")
	for n := range int64(3) {
		x.Start(box(n + 1))
	}
	x.Release(box(1))
	x.Release(box(4))
	x.Resize(box(2), large)
	x.answer("1:*=1 release1 release4 resize2@0=1024+", ends(3, 0), "ended3=0")

	x.refuse("", protocol.ErrNotRegistered, "doubted2")
	x.register()
	// The manager may take the first call for a repeat of an old one, so it says nothing.
	if call := x.expect(""); call.Allocate.ResponseID != 0 {
		t.Errorf("response id %d after registering, want 0", call.Allocate.ResponseID)
	}
	x.answer("", nothing, "")
	x.answer("1:*=1 release1 resize2@0=1024+ -d", ends(3, 0), "")
	x.Start(box(5))
	x.check(x.StartFailed(box(5), protocol.Refuse(protocol.ErrStaleGrant, "stale")), "ended5=-100")
	lost := protocol.Allocation{ChangedNodes: []protocol.NodeReport{{ID: node("a"), State: protocol.NodeLost}}}
	x.answer("release5", lost, "ended2=-100")
	x.answer("release2", nothing, "")
	if len(x.held)+len(x.dying) != 0 {
		t.Errorf("still holding %v and %v", x.held, x.dying)
	}
}

func TestAnAuditEndsWhatItsNodeKnowsToHaveEnded(t *testing.T) {
	x := registered(t)
	x.Ask(Want{Size: small, Count: 3})
	x.answer("1:*=3", grants(1, 1, "a", "a", "a"), "1->want1 2->want1 3->want1")
	x.check(x.Audited(protocol.ContainerStatus{ID: box(1)}, protocol.ContainerStatus{ID: box(2), Ended: true, Exit: 7}), "ended2=7")
	x.check(x.Missing(box(3)), "ended3=-100")
	x.check(x.Missing(box(2)), "")
}

func TestFailedStartIsBlamedOnlyOnABadLaunch(t *testing.T) {
	for cause, want := range map[error]string{
		protocol.ErrBadToken: "ended1=-100", io.EOF: "ended1=-100", protocol.ErrInvalid: "ended1=-1000", protocol.ErrUnknownService: "ended1=-1000",
	} {
		x := registered(t)
		x.Ask(Want{Size: small, Count: 1})
		x.answer("1:*=1", grants(1, 1, "a"), "1->want1")
		if !x.Start(box(1)) || x.Start(box(1)) {
			t.Fatal("a container must start exactly once")
		}
		x.check(x.StartFailed(box(1), cause), want)
		x.answer("1:*=0 release1", ends(1, exit.Aborted), "")
	}
}

func TestOnlyTheImpossibleWantIsRejected(t *testing.T) {
	x := registered(t)
	x.Ask(Want{Size: small, Count: 1})
	x.Ask(Want{Size: small, Count: 1, Label: "none"})
	x.Ask(Want{Size: large, Count: 1})
	x.Blacklist("d", true)
	x.refuse("1:*=1 2:*=1 3:*=1 -d", protocol.ErrBadRequest, "")
	x.answer("1:*=1 -d", nothing, "")
	x.refuse("2:*=1", protocol.ErrBadRequest, "rejected2")
	x.answer("3:*=1", grants(1, 1, "a"), "1->want1")
}

func TestWarningIsToldOncePerThreat(t *testing.T) {
	x := registered(t)
	x.Ask(Want{Size: small, Count: 1})
	x.answer("1:*=1", grants(1, 1, "a"), "1->want1")
	doom := protocol.Allocation{Doomed: []id.Container{box(1), box(9)}}
	x.answer("1:*=0", doom, "doomed1")
	x.answer("", doom, "")
	x.answer("", nothing, "")
	x.answer("", doom, "doomed1")
}

func TestTheEndOfAnEarlierAttemptsContainerIsToldOnce(t *testing.T) {
	x := registered(t)
	kept, gone := id.Container{Attempt: id.Attempt{Seq: -1}, Seq: 1}, id.Container{Attempt: id.Attempt{Seq: -1}, Seq: 2}
	x.answer("", protocol.Allocation{Inherited: []protocol.Placement{{Grant: protocol.Grant{ID: kept}}}}, "inherited1")
	ends := protocol.Allocation{Ended: []protocol.ContainerStatus{{ID: kept, Exit: 1}, {ID: gone, Exit: 2}, {ID: box(3)}}}
	x.answer("", ends, "ended1=1 missed2=2")
	x.answer("", ends, "")
}

func TestResize(t *testing.T) {
	x := registered(t)
	inherited := protocol.Allocation{Inherited: grants(0, 1, "a").Granted}
	x.answer("", inherited, "inherited1")
	x.answer("", inherited, "")
	x.Resize(box(1), large)
	x.expect("resize1@0=1024+")
	x.Resize(box(1), small)
	grown := protocol.Resized{Placement: protocol.Placement{Grant: protocol.Grant{ID: box(1), Size: large, Version: 1}}}
	x.answer("resize1@0=1024+", protocol.Allocation{Resized: []protocol.Resized{grown}}, "resized1")
	refusal := protocol.RefusedResize{Resize: protocol.Resize{ID: box(1), Version: 1}, CurrentVersion: 1}
	x.answer("resize1@1=128", protocol.Allocation{Refused: []protocol.RefusedResize{refusal}}, "unresized1")
	x.answer("", nothing, "")
}

func TestFinishSurvivesARestartAndALostAnswer(t *testing.T) {
	x := registered(t)
	x.Finish(protocol.Farewell{Outcome: protocol.Succeeded})
	x.Finish(protocol.Farewell{Outcome: protocol.Failed})
	call, _ := x.Call()
	x.Refused(call.Seq, protocol.ErrNotRegistered)
	x.register()
	if call, _ = x.Call(); call.Finish == nil || call.Finish.Outcome != protocol.Succeeded {
		t.Fatalf("the call is %+v, want the first farewell", call)
	}
	x.Refused(call.Seq, protocol.ErrUnknownAttempt)
	if done, err := x.Done(); !done || err != nil {
		t.Errorf("Done() = %v, %v", done, err)
	}
}

func TestDismissedMasterStops(t *testing.T) {
	x := registered(t)
	x.refuse("", protocol.ErrUnknownAttempt, "")
	if _, ok := x.Call(); ok {
		t.Error("it goes on calling")
	}
	if _, err := x.Done(); !errors.Is(err, protocol.ErrUnknownAttempt) {
		t.Errorf("Done() gives %v", err)
	}
}

func TestSpentWantsAreForgotten(t *testing.T) {
	x := registered(t)
	x.Ask(Want{Size: small, Count: 1, Hosts: []string{"a"}})
	for range 1000 {
		x.Cancel(x.Ask(Want{Size: small, Count: 1, Hosts: []string{"a"}}))
	}
	var lengths []int
	for _, r := range x.demand.groups[1].rows {
		lengths = append(lengths, len(r.queue))
	}
	if slices.Max(lengths) > 10 || len(x.demand.wants) != 1 {
		t.Errorf("queues of %v and %d wants for one that stands", lengths, len(x.demand.wants))
	}
}
