package scheduler

import (
	"fmt"
	"maps"
	"slices"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

type app struct {
	containers list[container] // the oldest first
	master     *container
	priority   int32
	seq        int64
	nextID     id.Container
	claims     []*claim // the first is in the default partition
	claimStore [1]*claim
	queue      *queue
	label      string
	nativeOnly bool

	begun    bool // it has an attempt
	running  bool // it counts against the running limits
	admitted bool // it has passed the AM limits too
	ended    bool

	asks      map[askKey]*ask
	rows      int
	blacklist map[string]bool

	masterAsk *ask   // until it is granted
	charged   *claim // where its master counts against the AM limits
	charge    resource.Vector

	id    id.App
	user  *user
	entry entry[app]
	line  *order[app] // where it waits for a limit

	inAll, inQueue, inMasters, inUser link[app]
}

// End makes an application want nothing more, and frees its place under the
// application and AM limits. It is forgotten once its containers are released.
func (s *Scheduler) End(appID id.App) {
	a := s.live(appID)
	if a == nil {
		return
	}
	s.dropAttempt(a)
	s.setRunning(a, false)
	a.count(-1, 0)
	a.ended = true
	s.forgetIfDone(a)
}

func (s *Scheduler) live(appID id.App) *app {
	if a := s.apps[appID]; a != nil && !a.ended {
		return a
	}
	return nil
}

func unknownApp(appID id.App) error { return fmt.Errorf("%s is not running", appID) }

func (s *Scheduler) forgetIfDone(a *app) {
	if !a.ended || a.containers.len > 0 {
		return
	}
	a.closeClaims()
	a.inQueue.leave()
	a.inAll.leave()
	delete(s.apps, a.id)
	if a.user.apps--; a.user.apps == 0 {
		delete(s.users, a.user.name)
	}
	s.prune(a.queue)
}

// BeginAttempt drops the previous attempt's asks and blacklist, but not its
// containers, and mints container ids from first on. The normalized rows in
// master ask for the master's container. With none, the master is unmanaged or
// runs already, and no limit holds it back.
func (s *Scheduler) BeginAttempt(first id.Container, master []resource.Request) {
	a := s.live(first.App())
	if a == nil {
		return
	}
	adopted := a.master
	s.dropAttempt(a)
	a.begun, a.nextID = true, first
	for c := range a.containers.all {
		a.skipID(c.ID)
	}
	anywhere := slices.IndexFunc(master, func(r resource.Request) bool { return r.Place == resource.Anywhere })
	if anywhere < 0 {
		s.setRunning(a, true)
		a.setAdmitted(true)
		if adopted != nil && adopted.ID.Attempt == first.Attempt {
			s.setMaster(adopted)
		}
		return
	}
	r := master[anywhere]
	k := s.newAsk(a, askKey{r.Priority, r.ID, s.sane(r.Size), nil})
	k.master, k.count, k.strict, k.label = true, 1, r.Strict, r.Label
	for _, r := range master[:min(len(master), MaxRows)] {
		if r.Place != resource.Anywhere {
			s.setRow(k, &r)
		}
	}
	a.masterAsk = k
	s.list(k)
}

func (s *Scheduler) dropAttempt(a *app) {
	for _, k := range a.sortedAsks() {
		s.dropAsk(k)
	}
	s.dischargeMaster(a)
	a.setAdmitted(false)
	a.master, a.blacklist = nil, nil
}

// sortedAsks returns a's asks in the order in which they are served.
func (a *app) sortedAsks() []*ask {
	asks := slices.Collect(maps.Values(a.asks))
	if a.masterAsk != nil {
		asks = append(asks, a.masterAsk)
	}
	slices.SortFunc(asks, func(k, l *ask) int { return k.turn.compare(l.turn) })
	return asks
}

// Blacklist changes the hosts, racks and host:port names on which an
// application gets no containers. Names beyond [MaxRows] are ignored.
func (s *Scheduler) Blacklist(appID id.App, add, remove []string) {
	a := s.live(appID)
	if a == nil || len(add)+len(remove) == 0 {
		return
	}
	if a.blacklist == nil {
		a.blacklist = map[string]bool{}
	}
	changed := false
	for _, name := range add {
		if !a.blacklist[name] && len(a.blacklist) < MaxRows && len(name) <= maxPlaceBytes {
			a.blacklist[name], changed = true, true
		}
	}
	for _, name := range remove {
		changed = changed || a.blacklist[name]
		delete(a.blacklist, name)
	}
	if changed {
		for _, k := range a.sortedAsks() {
			s.update(k)
		}
	}
}

// count adds to the numbers of applications that a's user and queues have.
func (a *app) count(live, admitted int) {
	t := a.claims[0].tenant
	t.live, t.admitted = t.live+live, t.admitted+admitted
	for q := a.queue; q != nil; q = q.parent {
		q.live, q.admitted = q.live+live, q.admitted+admitted
	}
}
