package scheduler

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

func (d *driver) addNodes(n int) {
	for range n {
		d.SetNode(NodeSpec{ID: id.Node{Host: fmt.Sprint("h", len(d.nodes))}, Rack: "/r", Capacity: resource.Of(8192, 8)})
	}
}

// run submits an application that needs no master, and asks for its containers.
func (d *driver) run(queue string, count int32, memoryMB int64) id.App {
	d.t.Helper()
	app := d.newApp()
	_, err := d.Submit(d.clock, Submission{ID: app, User: User{Name: "alice"}, Queue: queue})
	d.BeginAttempt(firstContainer(app, 1), nil)
	err = errors.Join(err, d.Ask(d.clock, app, []resource.Request{{Size: resource.Of(memoryMB, 1), Place: resource.Anywhere, Count: count}}))
	if err != nil {
		d.t.Fatalf("%v", err)
	}
	return app
}

func TestUnknownIDsChangeNothing(t *testing.T) {
	d := newDriver(t, DefaultConfig(Capacity))
	app := d.newApp()
	c := firstContainer(app, 1)
	d.End(app)
	d.BeginAttempt(c, nil)
	d.Blacklist(app, []string{"h"}, nil)
	d.Adopt(Container{ID: c})
	d.Release(c)
	d.Revoke(start, c)
	d.RemoveNode(id.Node{})
	_, moveErr := d.Move(app, "default")
	_, priorityErr := d.SetPriority(app, 1)
	for i, err := range []error{moveErr, priorityErr, d.Ask(start, app, nil), d.Resize(start, c, resource.Of(1024, 1))} {
		if err == nil {
			t.Errorf("call %d was accepted", i)
		}
	}
	_, share := d.Share(app)
	if len(d.schedule()) > 0 || d.Totals() != (Totals{}) || d.Why(start, app).Kind != NotWaiting || !d.Headroom(app).IsZero() || share != 0 {
		t.Error("an unknown application has left a trace")
	}
}

func TestGrantsTellHowLongTheyWaited(t *testing.T) {
	d := newDriver(t, DefaultConfig(FIFO))
	d.clock = d.clock.Add(time.Hour)
	app := d.run("default", 1, 1024)
	d.clock = d.clock.Add(9 * time.Second)
	if err := d.Ask(d.clock, app, []resource.Request{{Size: resource.Of(1024, 1), Place: resource.Anywhere, Count: 3}}); err != nil {
		t.Fatal(err)
	}
	d.clock = d.clock.Add(time.Second)
	d.addNodes(1)
	var waits []time.Duration
	for _, grant := range d.Schedule(d.clock) {
		waits = append(waits, grant.Waited)
	}
	if got := fmt.Sprint(waits); got != "[4s 4s 4s]" {
		t.Errorf("one waited 10s and two 1s, and the grants say %s", got)
	}
}

func TestRowsAreBounded(t *testing.T) {
	d := newDriver(t, DefaultConfig(FIFO))
	app := d.run("", 1, 1024)
	rows := make([]resource.Request, MaxRows)
	for i := range rows {
		rows[i] = resource.Request{Size: resource.Of(1024, 1), Place: fmt.Sprint("h", i), Count: 1}
	}
	if err := d.Ask(start, app, rows); err == nil || !strings.Contains(err.Error(), fmt.Sprint(MaxRows)) || d.apps[app].rows != 1 {
		t.Errorf("Ask = %v, and left %d rows", err, d.apps[app].rows)
	}
	for range 2 { // at the limit, rows may still be replaced
		if err := d.Ask(start, app, rows[1:]); err != nil {
			t.Error(err)
		}
	}
}

func TestAbsurdRequestsDoNoHarm(t *testing.T) {
	d := newDriver(t, DefaultConfig(Fair))
	d.SetNode(NodeSpec{Capacity: resource.Of(64, 8)})
	d.SetNode(NodeSpec{ID: id.Node{Port: 1}, Capacity: resource.Of(math.MinInt64, math.MaxInt64)})
	app := d.run("q", 0, 1024)
	for _, size := range []resource.Vector{{math.MaxInt64, math.MaxInt64}, {math.MinInt64, 1}, {0, 0, 5}} {
		rows := []resource.Request{{Size: size, Place: resource.Anywhere, Count: math.MaxInt32}}
		if err := d.Ask(start, app, rows); err != nil {
			t.Fatal(err)
		}
		d.schedule()
		d.BeginAttempt(firstContainer(app, 1), nil)
		d.finishAll(func(Container) bool { return true })
	}
	if got := d.Totals(); got != (Totals{Capacity: got.Capacity}) {
		t.Errorf("left behind: %+v", got)
	}
}

func TestAdoptedMasterCountsInEitherOrder(t *testing.T) {
	for _, adoptFirst := range []bool{true, false} {
		d := newDriver(t, DefaultConfig(Capacity))
		d.addNodes(1)
		app := d.newApp()
		d.Restore(start, Submission{ID: app}, "root.default")
		master := Container{ID: firstContainer(app, 1), Node: id.Node{Host: "h0"}, Size: resource.Of(2048, 1), Master: true}
		if adoptFirst {
			d.Adopt(master)
		}
		d.BeginAttempt(master.ID, nil)
		d.Adopt(master)
		if err := d.Ask(start, app, []resource.Request{{Size: master.Size, Place: resource.Anywhere, Count: 1}}); err != nil {
			t.Fatal(err)
		}
		granted := d.schedule()[0].Container
		if q, _ := d.Queue("default"); q.AMUsed != master.Size || q.ActiveApps != 1 || granted.ID == master.ID {
			t.Errorf("masters use %v, %d applications are active, and %v was granted", q.AMUsed, q.ActiveApps, granted.ID)
		}
		if _, cluster := d.Share(app); cluster != 50 {
			t.Errorf("its share of the cluster is %v", cluster)
		}
	}
}

func TestParseACL(t *testing.T) {
	for text, want := range map[string]ACL{
		"":                     {},
		" ":                    {},
		"*":                    {Everyone: true},
		"\n  *\n":              {Everyone: true},
		"ann *":                {Everyone: true},
		"* ops":                {Everyone: true},
		"ann,*":                {Users: []string{"ann", "*"}},
		"ann,,bob ops, dev":    {Users: []string{"ann", "bob"}, Groups: []string{"ops", "dev"}},
		" ops":                 {Groups: []string{"ops"}},
		"ann domain users,ops": {Users: []string{"ann"}, Groups: []string{"domain users", "ops"}},
	} {
		if got := ParseACL(text); !reflect.DeepEqual(got, want) {
			t.Errorf("ParseACL(%q) = %+v, want %+v", text, got, want)
		}
	}
}

func TestACLsReachDownward(t *testing.T) {
	cfg := DefaultConfig(Fair)
	cfg.ACLs, cfg.Root.Submit, cfg.Root.Administer = true, &ACL{}, &ACL{}
	cfg.Root.Children = []QueueConfig{{
		Name: "team", Administer: &ACL{Groups: []string{"leads"}}, Children: []QueueConfig{{Name: "x", Submit: &ACL{Users: []string{"ann"}}}},
	}}
	d, lead, ann := newDriver(t, cfg), User{Name: "lee", Groups: []string{"leads"}}, User{Name: "ann"}
	if !d.MaySubmit(ann, "x") || d.MayAdminister(ann, "x") || !d.MaySubmit(lead, "x") || d.MayAdminister(lead, "root") || !d.MayAdminister(lead, "root.team.gone") {
		t.Error("an ACL does not hold for exactly the queues below it")
	}
	if _, err := d.Submit(start, Submission{ID: d.newApp(), User: ann, Queue: "new.leaf"}); !errors.Is(err, ErrDenied) {
		t.Errorf("Submit = %v", err)
	}
	if _, exists := d.Queue("root.new"); exists {
		t.Error("a refused submission has created a queue")
	}
}

func TestSharesCatchUpWithNodes(t *testing.T) {
	cfg := DefaultConfig(Capacity)
	cfg.Root.Children = loadQueues(3)
	d := newDriver(t, cfg)
	d.addNodes(1000)
	d.schedule()
	d.pass(reviewDelay, func() { d.schedule() })
	if q, _ := d.Queue("root.q1.q2.q3"); q.Guarantee != resource.Of(8192, 8) || !d.NextWake().IsZero() {
		t.Errorf("the guarantee is %v, and the next wake %v", q.Guarantee, d.NextWake())
	}
}

// On a large cluster only some of the chances to keep room are taken.
func TestLargeContainersGetTheirShareOfALargeCluster(t *testing.T) {
	d := newDriver(t, DefaultConfig(Fair))
	d.addNodes(256)
	d.run("small", math.MaxInt32, 1024)
	d.schedule()
	d.run("large", math.MaxInt32, 4096)
	running := d.running
	for i := range 20_000 {
		d.clock = d.clock.Add(time.Millisecond)
		j, end := i*7919%len(running), len(running)-1
		d.Release(running[j].ID)
		running[j], running = running[end], running[:end]
		for _, decision := range d.Schedule(d.clock) {
			running = append(running, decision.Container)
		}
	}
	if q, _ := d.Queue("large"); q.AbsoluteUsedCapacity < 0.45 || q.AbsoluteUsedCapacity > 0.51 {
		t.Errorf("the queue has %v of the cluster, and half is its due", q.AbsoluteUsedCapacity)
	}
}

// The hopeless requests come first, and must neither end the round nor be searched for in every slice.
func TestALongPreemptionRoundIsSliced(t *testing.T) {
	const nodes, hopeless = 2400, 50
	cfg := DefaultConfig(Capacity)
	cfg.Preemption.Enabled, cfg.Preemption.PerRound = true, 0.25
	cfg.Root.Children = []QueueConfig{{Name: "a", Capacity: Percent(50), UserLimitFactor: new(-1.0)}, {Name: "b", Capacity: Percent(50)}}
	d := newDriver(t, cfg)
	d.addNodes(nodes)
	d.run("a", 8*nodes, 1024)
	d.Schedule(start)
	for range hopeless {
		d.run("b", 1, 9216)
	}
	d.run("b", 4*nodes, 1024)
	d.Schedule(start)
	var calls, warned int
	d.pass(2*cfg.Preemption.Interval-time.Millisecond, func() {
		calls++
		warned += len(d.Schedule(d.clock))
	})
	if err := d.Check(); err != nil || warned != 2*nodes || calls < 3 || calls >= hopeless {
		t.Errorf("%d calls warned %d containers, and a quarter is %d; Check = %v", calls, warned, 2*nodes, err)
	}
}

func TestCheckFindsBrokenBooks(t *testing.T) {
	d := newDriver(t, DefaultConfig(FIFO))
	d.addNodes(1)
	d.run("", 1, 1024)
	d.schedule()
	d.partitions[0].root.books[used].sum[resource.Memory]++
	if err := d.Check(); err == nil || !strings.Contains(err.Error(), "queue root do not balance") {
		t.Errorf("Check = %v", err)
	}
}
