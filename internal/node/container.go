package node

import (
	"context"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/core"
	"github.com/bobbin-cluster/bobbin/internal/node/launch"
	"github.com/bobbin-cluster/bobbin/internal/node/shim"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

const (
	errorTailBytes = 4 << 10
	// exitLost is what Hadoop reports for a container whose exit code it could not learn.
	exitLost exit.Status = 154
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
	abandon context.CancelFunc
	spec    *shim.Spec // from its localization to its launch

	recorded sync.WaitGroup // until the first write of its record is over

	mu      sync.Mutex
	record  record
	onDisk  bool
	process *shim.Container // while it runs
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

// adopt takes over what earlier daemons left.
func (n *Node) adopt(records []record) (err error) {
	for app, user := range n.layout.Apps() {
		n.core.AdoptApp(app, user)
	}
	for app, user := range n.shuffle.Users() { // so that a secret goes even if its folders have
		n.core.AdoptApp(app, user)
	}
	for _, r := range records {
		c := n.add(r)
		c.onDisk = true
		if c.process, err = n.shims.Adopt(c.file, launch.Mark(r.WorkDir)); err != nil {
			return err
		}
		n.core.Adopt(r.grant(n.id), r.Verdict)
	}
	var spent []core.Spent
	n.spent, spent, err = openSpentLog(n.state.dir, time.Now())
	for _, s := range spent {
		n.core.AdoptSpent(s)
	}
	return err
}

// perform begins an effect. It runs under Node.mu, and does not wait.
func (n *Node) perform(effect core.Effect) {
	on := func(which id.Container, do func(*container)) {
		c := n.containers[which]
		n.work.Go(func() { do(c) })
	}
	switch e := effect.(type) {
	case core.Localize:
		c := n.add(newRecord(e.Grant, n.layout.WorkDir(e.Grant.User, e.Grant.ID)))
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
	if err != nil {
		err = fmt.Errorf("%v could not start on node %v: %w", c.id, n.id, err)
	}
	n.tell(func(time.Time) { n.core.Localized(c.id, err) })
}

func (n *Node) prepare(ctx context.Context, c *container, e core.Localize) error {
	c.mu.Lock()
	c.onDisk = true
	err := os.WriteFile(c.file, c.record.line(), 0o600)
	workDir := c.record.WorkDir
	c.mu.Unlock()
	c.recorded.Done()
	if err != nil {
		return err
	}
	if err := n.tellServices(e.Grant, e.Launch); err != nil {
		return err
	}
	fetched, err := n.fetch(ctx, e.Grant, e.Launch, workDir)
	if err != nil {
		return err
	}
	spec, err := n.launcher.Prepare(e.Grant, e.Launch, fetched)
	spec.Record, c.spec = c.file, &spec
	return err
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
		n.await(c, process)
	}
}

// start returns no process if a kill came first.
func (c *container) start(shims *shim.Pool) (_ *shim.Container, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.record.Verdict == 0 {
		c.process, err = shims.Start(*c.spec, launch.Mark(c.record.WorkDir))
	}
	c.spec = nil
	return c.process, err
}

func (n *Node) await(c *container, process *shim.Container) {
	outcome, err := process.Wait()
	if err != nil {
		return // the node is closing, and the container runs on
	}
	c.mu.Lock()
	c.process = nil
	c.mu.Unlock()
	n.exited(c, outcome)
}

func (n *Node) exited(c *container, o shim.Outcome) {
	// Where the command's own code is unknown, a kill's verdict is the best there is.
	how := core.Exit{Status: exit.Status(o.Code), Killed: o.Stopped || o.Lost || o.Dropped}
	switch {
	case o.Stopped:
	case o.Lost:
		how.Status, how.Diagnostics = exitLost, fmt.Sprintf("%v was lost: %s.", c.id, o.Problem)
		n.log.Warn("a container's shim died", "container", c.id.String())
	case o.Dropped:
		how.Status, how.Diagnostics = exit.Aborted, fmt.Sprintf("%v was lost: %s.", c.id, o.Problem)
	case o.Code < 0:
		how.Status, how.Diagnostics = exit.Invalid, fmt.Sprintf("%v could not start on node %v: %s", c.id, n.id, o.Problem)
	case o.Code != 0 || o.Problem != "":
		how.Diagnostics = n.explain(c.id, o)
	}
	n.tell(func(time.Time) { n.core.Exited(c.id, how) })
}

func (n *Node) explain(container id.Container, o shim.Outcome) string {
	text := fmt.Sprintf("Container exited with exit code %d", o.Code)
	if number := o.Code - 128; number > 0 && number < 32 {
		text += fmt.Sprintf(", which stands for signal %d (%v)", number, syscall.Signal(number))
	}
	if text += "."; o.Problem != "" {
		text += " Its node " + o.Problem + "."
	}
	if name, tail := n.logs.LastErrors(container, errorTailBytes); tail != "" {
		text += fmt.Sprintf(" The end of %s:\n%s", name, tail)
	}
	return text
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
	n.amend(c, func(r *record) { r.Verdict = verdict })
	c.ifRunning((*shim.Container).Stop)
}

func (n *Node) resize(c *container, to protocol.Grant) {
	n.amend(c, func(r *record) {
		if to.Version > r.Version {
			r.Size, r.Version = to.Size, to.Version
		}
	})
}

func (n *Node) amend(c *container, change func(*record)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.record
	if change(&c.record); c.onDisk && c.record != before {
		n.warnOf(shim.Append(c.file, c.record.line()), "a container's record could not be updated")
	}
}

// clean does not hold a container back for a folder that will not go: it is
// tried again when the application ends.
func (n *Node) clean(c *container) {
	n.warnOf(n.layout.RemoveContainer(c.user, c.id), "a container's folder could not be removed")
	n.releaseFiles(c.id)
	n.tell(func(time.Time) { n.core.Cleaned(c.id) })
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
