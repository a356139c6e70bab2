package replay

import (
	"container/list"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
	"github.com/bobbin-cluster/bobbin/internal/sim/workload"
)

// maxPreemptions is how often in a row an application may lose all its
// containers' worth before it is taken to be preempted for ever.
const maxPreemptions = 1000

// app is an application and its master.
type app struct {
	*replay
	spec   *workload.App
	id     id.App
	report App

	queue              *meter // nil until it is admitted
	own                meter
	lifetime, patience *timer
	attempt            int32
	containers         map[id.Container]*container
	setbacks           int // preemptions since a task last finished

	stage  int
	groups []*group // of this stage
	left   int      // its tasks that have not finished
	asks   []*ask   // by their ids
	shared map[askKey]*ask

	wanted  int // containers that it has asked for and not got
	inLine  *list.Element
	cause   Cause
	causeAt time.Duration
}

// container is a master, or a task that runs.
type container struct {
	scheduler.Container
	group *group // nil for a master
	task  int
	end   *timer
}

func (a *app) submit() {
	a.progress()
	s := a.spec
	admission, err := a.sched.Submit(a.clock.Now(), scheduler.Submission{
		ID: a.id, User: scheduler.User{Name: s.User, Groups: s.Groups}, Name: s.Name, Queue: s.Queue,
		Priority: s.Priority, Label: s.Label, Lifetime: s.Lifetime, MaxWait: s.MaxWait,
	})
	if err != nil {
		a.end(Refused, err.Error())
		return
	}
	master, err := a.masterRows()
	if err != nil {
		a.end(Refused, "The container of its master: "+err.Error())
		return
	}
	if a.queues[admission.Queue] == nil {
		a.queues[admission.Queue] = &meter{}
	}
	a.report.Queue, a.queue, a.containers = admission.Queue, a.queues[admission.Queue], map[id.Container]*container{}
	if d := admission.Lifetime; d > 0 {
		a.lifetime = a.after(min(d, horizon), func() { a.end(Killed, fmt.Sprintf("It reached the end of its lifetime of %v.", d)) })
	}
	if d := admission.MaxWait; d > 0 {
		a.patience = a.after(min(d, horizon), func() {
			if why := a.why(); why.Kind != scheduler.NotWaiting {
				a.end(Failed, fmt.Sprintf("It had not started after its maximum wait of %v. %s", d, why.Short()))
			}
		})
	}
	a.loadStage()
	a.beginAttempt(master)
}

func (a *app) why() scheduler.Reason { return a.sched.Why(a.clock.Now(), a.id) }

func (a *app) normalize(size workload.Size, row resource.Request) (resource.Request, error) {
	var unknown string
	if row.Size, unknown = a.vector(size); unknown != "" {
		return row, fmt.Errorf("it asks for %s, which is not in yarn.resource-types", unknown)
	}
	row.Place, row.Count = resource.Anywhere, 1
	return a.sched.Normalize(a.id, row)
}

func (a *app) masterRows() ([]resource.Request, error) {
	if a.spec.Master == nil {
		return nil, nil
	}
	row, err := a.normalize(*a.spec.Master, resource.Request{ID: -1, Label: a.spec.Label})
	return []resource.Request{row}, err
}

func (a *app) beginAttempt(master []resource.Request) {
	a.attempt++
	a.sched.BeginAttempt(id.NewContainer(id.Attempt{App: a.id, Seq: a.attempt}, 0, 1), master)
	if a.want(len(master)); len(master) == 0 {
		a.openStage()
	}
}

func (a *app) loadStage() {
	a.groups = nil
	for i := range a.spec.Stages[a.stage] {
		g := &group{Tasks: &a.spec.Stages[a.stage][i]}
		a.groups, a.left = append(a.groups, g), a.left+g.Count
	}
}

// openStage has the master ask for the tasks of its stage that have not finished.
func (a *app) openStage() {
	a.asks, a.shared = nil, map[askKey]*ask{}
	for _, g := range a.groups {
		if g.Delay > 0 {
			g.delay = a.after(g.Delay, func() { a.request(g) })
		} else {
			a.request(g)
		}
	}
}

func (a *app) granted(granted scheduler.Container) {
	if a.ended() || granted.ID.Attempt.Seq != a.attempt { // by an earlier decision of the same batch
		a.sched.Release(granted.ID)
		return
	}
	c := &container{Container: granted}
	a.containers[c.ID] = c
	a.charge(c.Size)
	if a.want(-1); c.Master {
		a.openStage()
		return
	}
	var locality scheduler.Locality
	c.group, c.task, locality = a.asks[c.RequestID].assign(c.Node.Host)
	a.report.Locality.count(locality)
	if a.report.Started == nil {
		a.report.Started = new(Time(a.now()))
		a.stop(a.patience)
	}
	c.end = a.after(c.group.duration(int(a.id.Seq)+c.task), func() { a.finished(c) })
}

func (a *app) charge(change resource.Vector) {
	a.queue.add(a.now(), change)
	if len(a.apps) <= MaxAppCurves {
		a.own.add(a.now(), change)
	}
}

func (a *app) release(c *container) {
	a.stop(c.end)
	a.sched.Release(c.ID)
	a.charge(c.Size.Times(-1))
	delete(a.containers, c.ID)
}

func (a *app) finished(c *container) {
	a.progress()
	a.release(c)
	a.setbacks = 0
	if a.left--; a.left > 0 {
		return
	}
	if a.stage++; a.stage == len(a.spec.Stages) {
		a.end(Finished, "")
		return
	}
	a.loadStage()
	a.openStage()
}

// preempted has a task run again. A master takes its running tasks with it, and
// the next one keeps those that had finished.
func (a *app) preempted(containerID id.Container) {
	c := a.containers[containerID]
	if c == nil {
		return // it went with its master
	}
	a.report.Preemptions++
	if a.setbacks++; a.setbacks > maxPreemptions*len(a.containers) {
		a.end(Stuck, fmt.Sprintf("It was preempted %d times while none of its tasks finished.", a.setbacks))
		return
	}
	if !c.Master {
		a.interrupt(c)
		c.group.ask.add(c.group, 1)
		return
	}
	a.vacate(a.interrupt)
	master, _ := a.masterRows() // they were good at submission, and nothing has changed
	a.beginAttempt(master)
}

func (a *app) interrupt(c *container) {
	if a.release(c); c.group != nil {
		c.group.again = append(c.group.again, c.task)
		a.report.Lost += a.clock.Now().Sub(c.Granted).Seconds()
	}
}

// vacate drops every request, and hands every container to release.
func (a *app) vacate(release func(*container)) {
	for _, containerID := range slices.SortedFunc(maps.Keys(a.containers), id.Container.Compare) {
		release(a.containers[containerID])
	}
	for _, g := range a.groups {
		a.stop(g.delay)
	}
	for _, k := range a.asks {
		k.dropped = true
	}
	a.want(-a.wanted)
}

func (a *app) ended() bool { return a.report.Outcome != "" }

func (a *app) end(outcome Outcome, reason string) {
	a.progress()
	a.report.Outcome, a.report.Reason, a.report.Ended = outcome, reason, Time(a.now())
	a.sched.End(a.id)
	a.vacate(a.release)
	a.stop(a.lifetime)
	a.stop(a.patience)
	a.containers, a.groups, a.asks, a.shared = nil, nil, nil, nil
	a.unfinished--
}
