package scheduler

import (
	"fmt"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

type container struct {
	inApp  link[container]
	app    *app
	node   *node
	claim  *claim
	growth *ask
	guest  bool // it borrows a node of a label that it did not ask for
	fate   fate

	Container
	origin  *origin
	warning link[container]
	killAt  time.Time
}

// Container returns a container as it is on the books now.
func (s *Scheduler) Container(containerID id.Container) (Container, bool) {
	if c := s.containers.find(containerID); c != nil {
		return c.Container, true
	}
	return Container{}, false
}

// Adopt puts a running container back on the books, whatever the limits say.
// Its application and its node must be known.
func (s *Scheduler) Adopt(running Container) {
	a, n := s.apps[running.ID.App()], s.nodes[running.Node]
	if a == nil || n == nil || s.containers.find(running.ID) != nil {
		return
	}
	running.Size = s.sane(running.Size)
	c := &container{Container: running, app: a, node: n, guest: !admitsLabel(a.queue.Labels, n.Label)}
	s.dropHoldsOn(n)
	s.install(c)
	s.refresh(c.claim)
	a.skipID(c.ID)
	if c.Master && !a.ended && a.master == nil && a.masterAsk == nil {
		s.setRunning(a, true)
		a.setAdmitted(true)
		s.setMaster(c)
	}
}

// skipID keeps a from minting an id that is in use.
func (a *app) skipID(inUse id.Container) {
	if inUse.Attempt == a.nextID.Attempt {
		a.nextID.Seq = max(a.nextID.Seq, inUse.Seq+1)
	}
}

func (s *Scheduler) setMaster(c *container) {
	c.app.master = c
	s.chargeMaster(c.app, c.claim, c.Size)
}

// install puts c on its node and on the books. The caller refreshes its claim.
func (s *Scheduler) install(c *container) {
	s.containers.add(c)
	c.app.containers.push(&c.inApp, c)
	c.node.containers = append(c.node.containers, c)
	s.occupy(c, 1)
	s.publish(c.node)
	s.book(c)
}

// Release gives a container's room back.
func (s *Scheduler) Release(containerID id.Container) {
	if c := s.containers.find(containerID); c != nil {
		s.release(c)
	}
}

func (s *Scheduler) release(c *container) {
	s.prefetch(c)
	a, n := c.app, c.node
	if c.growth != nil {
		s.dropAsk(c.growth)
	}
	if a.master == c {
		a.master = nil
		s.dischargeMaster(a)
	}
	c.inApp.leave()
	n.containers = without(n.containers, c)
	s.occupy(c, -1)
	s.unbook(c)
	s.containers.remove(c)
	if c.fate != safe {
		n.victims = without(n.victims, c)
		c.warning.leave()
	}
	s.gained(n)
	s.forgetIfDone(a)
	s.oldContainers.put(c)
}

// prefetch reads a word of everything that releasing c will touch. On a large
// cluster none of it is in the processor's cache, and reads that stand side by
// side wait for memory together, where release would wait for each in turn.
func (s *Scheduler) prefetch(c *container) {
	n, cl := c.node, c.claim
	s.fetched = c.app.seq + n.free[resource.Memory] + cl.books[used].count + cl.entry.rank.seq
	s.fetched += cl.tenant.books[used].count + cl.tenant.entry.rank.seq + cl.leaf.books[used].count + cl.leaf.entry.rank.seq
	for _, st := range n.seats {
		s.fetched += st.pool.leaf(st.slot).openMB
	}
}

// occupy takes c's room from its node, or gives it back.
func (s *Scheduler) occupy(c *container, times int64) {
	s.add(&c.node.free, &c.Size, -times)
	if c.Master {
		s.add(&c.node.masters, &c.Size, times)
	}
}

func (s *Scheduler) book(c *container) {
	p := c.node.partition
	c.Label = p.label
	if c.guest = c.guest && p.shared; c.guest {
		p = s.partitions[spareIndex]
	}
	c.claim = c.app.claim(p)
	s.post(c.claim, used, &c.Size, 1)
	if c.fate != safe {
		s.post(c.claim, doomed, &c.Size, 1)
	}
}

func (s *Scheduler) unbook(c *container) {
	s.post(c.claim, used, &c.Size, -1)
	if c.fate != safe {
		s.post(c.claim, doomed, &c.Size, -1)
	}
	for a := c.claim.leaf; a != nil; a = a.parent {
		if a.parked.len > 0 || !a.blocked.empty() {
			s.unblock(a)
		}
	}
	s.refresh(c.claim)
	s.limitsStale = true
}

// Resize changes a container's size, after rounding it as Normalize does. A
// shrink holds at once, and [Scheduler.Container] shows the result; its room
// may be granted to another before the node has heard. A growth comes later, as
// a Grow decision. Each call cancels a growth that is still waiting.
func (s *Scheduler) Resize(now time.Time, containerID id.Container, size resource.Vector) error {
	c := s.containers.find(containerID)
	if c == nil || c.app.ended {
		return fmt.Errorf("%s is not running", containerID)
	}
	size, err := s.round(c.app.queue, size)
	if err != nil {
		return err
	}
	shrinks := size.Fits(c.Size)
	if !shrinks && !c.Size.Fits(size) {
		return fmt.Errorf("%s cannot grow in one resource and shrink in another at once: resize it twice", containerID)
	}
	if !shrinks && !s.growing && !s.fits(new(s.need(size)), &c.node.Capacity) {
		return fmt.Errorf("%s cannot grow to %s: its node, %s, has only %s in all",
			containerID, s.cfg.Types.Format(size), c.Node, s.cfg.Types.Format(c.node.Capacity))
	}
	s.tick(now)
	if c.growth != nil {
		s.dropAsk(c.growth)
	}
	if shrinks {
		s.setSize(c, size)
		s.gained(c.node)
		return nil
	}
	key := askKey{c.Priority, c.RequestID, size.Sub(c.Size), c}
	k := s.newAsk(c.app, key)
	k.count, k.strict = 1, true
	c.app.asks[key], c.growth = k, k
	s.setRow(k, &resource.Request{Place: c.node.self.name, Count: 1})
	s.list(k)
	return nil
}

func (s *Scheduler) setSize(c *container, size resource.Vector) {
	s.unbook(c)
	s.occupy(c, -1)
	c.Size = size
	s.occupy(c, 1)
	s.publish(c.node)
	s.book(c)
	s.refresh(c.claim)
	if c.app.master == c {
		s.setMaster(c)
	}
}
