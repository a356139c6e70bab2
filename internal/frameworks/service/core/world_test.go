package core_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/service/core"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/service/spec"
)

type failer interface{ Fatalf(string, ...any) }

// world is a cluster with one service on it. What the service asks for happens only
// when a test says so, or lets time pass. The commands "crash" and "hang" do that.
type world struct {
	t          failer
	now, wake  time.Time
	service    *core.Service
	definition core.Definition
	stored     []byte // the status
	finished   bool

	nodes      []client.Node
	asks       map[core.Ticket]core.Ask
	containers map[client.ContainerID]*container
	granted    int
	pending    []func() // answers that are on their way, in order
	log        []string
}

type container struct {
	node, instance, command string
	stopping                bool
}

func newWorld(t failer, yarnfile string) *world {
	w := &world{t: t, now: time.Unix(1e9, 0), asks: map[core.Ticket]core.Ask{}, containers: map[client.ContainerID]*container{}}
	for i, host := range []string{"a", "b", "c"} {
		w.nodes = append(w.nodes, client.Node{ID: host + ":1", Rack: fmt.Sprint("/r", i/2)})
	}
	w.definition = core.Definition{Run: "run", Current: w.parse(yarnfile)}
	w.newMaster()
	return w
}

func (w *world) parse(components string) spec.Service {
	s, _, err := spec.Parse(fmt.Appendf(nil, `{"name": "s", "version": "%d", "resource": {"memory": 1}, "components": [%s]}`, w.definition.Generation+1, components))
	w.must(err)
	return s
}

func (w *world) must(err error) {
	if err != nil {
		w.t.Fatalf("%v", err)
	}
}

// copyOf passes a record through its stored form.
func copyOf[R core.Record](w *world, record R) R {
	encoded, err := core.Encode(record)
	w.must(err)
	record, err = core.Decode[R](encoded)
	w.must(err)
	return record
}

func (w *world) status() core.Status {
	status, err := core.Decode[core.Status](w.stored)
	w.must(err)
	return status
}

// newMaster loses all that is not stored, and hands over the containers that run.
func (w *world) newMaster() {
	w.service, w.pending = core.New(w.now, "run", copyOf(w, w.definition), w.status(), uint64(w.granted)), nil
	clear(w.asks)
	maps.DeleteFunc(w.containers, func(_ client.ContainerID, c *container) bool { return c.instance == "" })
	for _, id := range slices.Sorted(maps.Keys(w.containers)) {
		w.later(id, func() { w.service.Inherited(w.now, id) })
	}
	w.step()
}

func (w *world) define() {
	w.definition.Edit++
	w.service.Define(copyOf(w, w.definition))
	w.step()
}

func (w *world) flex(component string, count int) {
	w.definition.Current.Component(component).Count = count
	w.define()
}

func (w *world) upgrade(components string) {
	if status := w.status(); status.Settled || w.definition.Previous == nil {
		w.definition.Previous = new(w.definition.Current)
	}
	w.definition.Generation++
	w.definition.Current = w.parse(components)
	w.define()
}

func (w *world) cancel() {
	w.definition.Generation++
	w.definition.Current, w.definition.Previous = *w.definition.Previous, nil
	w.define()
}

// later queues news of a container, which is dropped if the container has gone by then.
func (w *world) later(id client.ContainerID, news func()) {
	w.pending = append(w.pending, func() {
		if w.containers[id] != nil {
			news()
		}
	})
}

func (w *world) end(id client.ContainerID, end core.End) {
	delete(w.containers, id)
	w.service.Ended(w.now, id, end)
}

func (w *world) step() {
	var effects []core.Effect
	effects, w.wake = w.service.Step(w.now)
	var err error
	w.stored, err = core.Encode(w.service.Status())
	w.must(err)
	for _, effect := range effects {
		switch e := effect.(type) {
		case core.Ask:
			w.asks[e.Ticket] = e
		case core.Cancel:
			delete(w.asks, e.Ticket)
		case core.Start:
			w.start(e)
		case core.Stop:
			w.log, w.containers[e.Container].stopping = append(w.log, "stop "+w.containers[e.Container].instance), true
			w.later(e.Container, func() { w.end(e.Container, core.End{Exit: -105}) })
		case core.Release:
			delete(w.containers, e.Container)
		case core.Probe:
			w.later(e.Container, func() {
				w.service.Probed(w.now, e.Container, map[string]string{"hang": "silent", "crash": "silent"}[w.containers[e.Container].command])
			})
		case core.Survey:
			w.pending = append(w.pending, func() { w.service.Surveyed(w.now, w.nodes) })
		case core.Finish:
			w.finished = true
		}
	}
}

func (w *world) start(e core.Start) {
	name := e.Launch.Values["COMPONENT_INSTANCE_NAME"]
	if id := w.find(name); id != "" {
		w.t.Fatalf("%s starts in %s while it runs in %s", name, e.Container, id)
	}
	c := w.containers[e.Container]
	c.instance, c.command = name, e.Launch.Values.Expand(e.Launch.Command)
	w.log = append(w.log, fmt.Sprintf("%s: %s", name, c.command))
	w.later(e.Container, func() { w.service.Started(w.now, e.Container) })
	if c.command == "crash" {
		w.later(e.Container, func() { w.end(e.Container, core.End{Exit: 1, Reason: "crashed"}) })
	}
}

func (w *world) find(instance string) client.ContainerID {
	for id, c := range w.containers {
		if c.instance == instance {
			return id
		}
	}
	return ""
}

// act delivers one answer or grants one container, on the nth node that would do.
func (w *world) act(nth int) (acted bool) {
	if w.finished {
		return false
	}
	if len(w.pending) > 0 {
		news := w.pending[0]
		w.pending = w.pending[1:]
		news()
		w.step()
		return true
	}
	for _, ticket := range slices.Sorted(maps.Keys(w.asks)) {
		allowed := w.asks[ticket].Nodes
		fit := slices.DeleteFunc(slices.Clone(w.nodes), func(n client.Node) bool { return allowed != nil && !slices.Contains(allowed, n.ID) })
		if len(fit) > 0 {
			delete(w.asks, ticket)
			w.granted++
			granted := client.Container{ID: client.ContainerID(fmt.Sprintf("c%04d", w.granted)), Node: fit[nth%len(fit)].ID}
			w.containers[granted.ID] = &container{node: granted.Node}
			w.service.Granted(ticket, granted, "ip")
			w.step()
			return true
		}
	}
	return false
}

// pass lets the cluster answer all that it is asked, for a while.
func (w *world) pass(d time.Duration) {
	until := w.now.Add(d)
	for steps := 0; ; steps++ {
		switch {
		case steps > 100_000:
			w.t.Fatalf("the service never rests: %+v", w.status())
		case w.act(0):
		case w.finished || w.wake.IsZero() || w.wake.After(until):
			w.now = until
			return
		default:
			w.now = slices.MaxFunc([]time.Time{w.now, w.wake}, time.Time.Compare)
			w.step()
		}
	}
}

// want lets time pass, and checks the state and what was started and stopped since the last check.
func (w *world) want(d time.Duration, state core.State, log string) {
	w.pass(d)
	if got := strings.Join(w.log, ", "); got != log || w.status().State != state {
		w.t.Fatalf("got %s after %q\nwant %s after %q\n%+v", w.status().State, got, state, log, w.status())
	}
	w.log = nil
}

func (w *world) exit(instance string, code int) {
	w.end(w.find(instance), core.End{Exit: code, Blameless: code == -102, Reason: fmt.Sprint("exited with ", code)})
	w.step()
}

// component returns the JSON of one whose port is checked.
func component(name string, count int, command string, more ...string) string {
	return fmt.Sprintf(`{"name": %q, "number_of_containers": %d, "launch_command": %q, "ports": ["p"], %s}`, name, count, cmp.Or(command, "run"),
		strings.Join(append(more, `"readiness_check": {"type": "PORT", "properties": {"port": "${THIS_PORT.p}"}}`), ","))
}

func apartFrom(name, scope string) string {
	return fmt.Sprintf(`"placement_policy": {"constraints": [{"type": "ANTI_AFFINITY", "scope": %q, "target_tags": [%q]}]}`, scope, name)
}
