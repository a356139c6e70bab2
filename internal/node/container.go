package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/cgroup"
	"github.com/bobbin-cluster/bobbin/internal/node/core"
	"github.com/bobbin-cluster/bobbin/internal/node/disk"
	"github.com/bobbin-cluster/bobbin/internal/node/launch"
	"github.com/bobbin-cluster/bobbin/internal/node/shim"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

var signals = map[protocol.Signal]syscall.Signal{
	protocol.ThreadDump: syscall.SIGQUIT, protocol.GracefulShutdown: syscall.SIGTERM, protocol.ForcefulShutdown: syscall.SIGKILL,
}

// container is what the effects on one container share. They may overtake each
// other, and mu is held across their I/O, so it is never taken under Node.mu.
type container struct {
	id      id.Container
	user    string
	file    string // of the record
	adopted bool
	began   time.Time // when it was accepted; zero if adopted
	abandon context.CancelFunc
	gauge   gauge
	spec    *shim.Spec // from its localization to its launch

	recorded sync.WaitGroup // until the first write of its record is over

	mu            sync.Mutex
	record        record
	onDisk        bool
	process       *shim.Container // while it runs
	group         *cgroup.Group   // nil if it has none
	groupReusable bool
}

func (c *container) traces() shim.Traces {
	return shim.Traces{Mark: launch.Mark(c.record.WorkDir), Group: c.group}
}

func (n *Node) add(r record) *container {
	c := &container{id: r.container, user: r.User, file: n.state.recordFile(r.container), abandon: func() {}, record: r}
	n.containers[c.id] = c
	return c
}

func (n *Node) find(which id.Container) *container {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.containers[which]
}

// perform begins an effect. It runs under Node.mu, and does not wait.
func (n *Node) perform(effect core.Effect) {
	on := func(which id.Container, do func(*container)) {
		c := n.containers[which]
		n.work.Go(func() { do(c) })
	}
	switch e := effect.(type) {
	case core.Localize:
		c := n.add(newRecord(e.Grant))
		c.began = time.Now()
		c.recorded.Add(1)
		var ctx context.Context
		ctx, c.abandon = context.WithCancel(n.ctx)
		n.work.Go(func() { n.localize(ctx, c, e) })
	case core.Launch:
		on(e.ID, n.launch)
	case core.Kill:
		on(e.ID, func(c *container) { n.kill(c, e.Verdict) })
	case core.Signal:
		on(e.ID, func(c *container) { c.ifRunning(func(p *shim.Container) { p.Signal(signals[e.Signal]) }) })
	case core.Resize:
		on(e.Grant.ID, func(c *container) { n.resize(c, e.Grant) })
	case core.Clean:
		on(e.ID, n.clean)
	case core.Forget:
		on(e.ID, func(c *container) {
			n.spend(core.Spent(e))
			n.forget(c)
		})
		delete(n.containers, e.ID)
	case core.Bar:
		n.work.Go(func() { n.spend(core.Spent(e)) })
	case core.RemoveApp:
		n.work.Go(func() {
			n.dropFiles(e.App)
			n.endAppLogs(e.App, e.User)
			n.warnOf(n.shuffle.Forget(e.App), "an application's shuffle secret could not be removed")
			n.warnOf(n.layout.RemoveApp(e.User, e.App), "an application's folder could not be removed")
		})
	}
}

func (n *Node) warnOf(err error, message string) {
	if err != nil {
		n.log.Warn(message, "error", err)
	}
}

func (n *Node) localize(ctx context.Context, c *container, e core.Localize) {
	defer c.abandon()
	err := n.prepare(ctx, c, e)
	n.beginLogs(e.Grant, e.Launch)
	if err == nil {
		n.tally.localizing.Since(c.began)
	} else {
		err = fmt.Errorf("%v could not start on node %v: %w", c.id, n.id, err)
	}
	if errors.Is(err, disk.ErrNoFolder) {
		err = core.Failure{Status: exit.DisksFailed, Cause: err}
	}
	n.tell(func(time.Time) { n.core.Localized(c.id, err) })
}

func (n *Node) prepare(ctx context.Context, c *container, e core.Localize) error {
	site, err := n.enroll(c)
	if err != nil {
		return err
	}
	if site.Owner, err = n.accounts.Lookup(c.user); err != nil {
		return err
	}
	if err := n.tellServices(e.Grant, e.Launch); err != nil {
		return err
	}
	fetched, err := n.fetch(ctx, e.Grant, e.Launch, site.Layout.WorkDir(c.user, c.id))
	if err != nil {
		return err
	}
	spec, err := n.launcher.Prepare(site, e.Grant, e.Launch, fetched)
	spec.Record, c.spec = c.file, &spec
	return err
}

// enroll gives a container its part of the machine, and writes its record even if there is none.
func (n *Node) enroll(c *container) (site launch.Site, err error) {
	defer c.recorded.Done()
	c.mu.Lock()
	defer c.mu.Unlock()
	if site.Layout, err = n.layout.Usable(); err == nil {
		c.record.WorkDir = site.Layout.WorkDir(c.user, c.id)
		err = n.equip(c)
	}
	if len(n.settings.GPUs) > 0 {
		site.Env = c.record.GPUs.Env()
	}
	c.onDisk = true
	return site, errors.Join(err, os.WriteFile(c.file, c.record.line(), 0o600))
}

// awaitRecord returns once a restart of the daemon could no longer lose a container without a trace.
func (n *Node) awaitRecord(container id.Container) {
	if c := n.find(container); c != nil {
		c.recorded.Wait()
	}
}

func (n *Node) launch(c *container) {
	process, err := c.start(n.shims)
	switch {
	case err != nil:
		n.exited(c, shim.Outcome{Code: -1, Problem: err.Error()})
	case process == nil:
		n.exited(c, shim.Outcome{Code: -1, Stopped: true})
	default:
		n.tally.launching.Since(c.began)
		n.await(c, process)
	}
}

// start returns no process if a kill came first.
func (c *container) start(shims *shim.Pool) (_ *shim.Container, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.record.Verdict == 0 {
		c.process, err = shims.Start(*c.spec, c.traces())
	}
	c.spec = nil
	return c.process, err
}

func (n *Node) await(c *container, process *shim.Container) {
	ctx, stop := context.WithCancel(n.ctx)
	go n.watch(ctx, c, process) // not waited for: a stuck process can block a reader of /proc
	outcome, err := process.Wait()
	if stop(); err == nil { // or else the node is closing, and the container runs on
		n.exited(c, outcome)
	}
}

func (c *container) ifRunning(do func(*shim.Container)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.process != nil {
		do(c.process)
	}
}

// kill records the verdict first, so that a restart in between finishes the job.
func (n *Node) kill(c *container, verdict exit.Status) {
	c.abandon()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.record.Verdict != verdict {
		c.record.Verdict = verdict
		n.save(c)
	}
	if c.process != nil {
		c.process.Stop()
	}
}

// resize leaves a container its GPUs, which its processes go on seeing.
func (n *Node) resize(c *container, to protocol.Grant) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r := &c.record; to.Version > r.Version {
		r.Size, r.Version = to.Size, to.Version
		n.save(c)
		n.limit(c)
	}
}

// save appends a container's changed record to its file. It runs under c.mu.
func (n *Node) save(c *container) {
	if c.onDisk {
		n.warnOf(shim.Append(c.file, c.record.line()), "a container's record could not be updated")
	}
}

// clean does not hold a container back for a folder that will not go: it is
// tried again when the application ends.
func (n *Node) clean(c *container) {
	c.mu.Lock()
	workDir := c.record.WorkDir
	c.mu.Unlock()
	n.warnOf(disk.RemoveWorkDir(workDir), "a container's folder could not be removed")
	n.unequip(c)
	n.releaseFiles(c.id)
	n.tell(func(time.Time) {
		n.core.Cleaned(c.id)
		if status, err := n.core.Status(c.id); err == nil {
			n.tally.ended[outcomeOf(status.Exit)].Add(1)
		}
	})
	n.endLogs(c.id)
}

func (n *Node) spend(s core.Spent) {
	n.warnOf(n.spent.add(time.Now(), s), "a used token could not be noted, so a restarted node would not know of it")
}

func (n *Node) forget(c *container) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.onDisk = false
	if err := os.Remove(c.file); !os.IsNotExist(err) {
		n.warnOf(err, "a container's record could not be removed")
	}
}
