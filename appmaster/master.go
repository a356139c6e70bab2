// Package appmaster is for writing an ApplicationMaster: the program that asks
// a YARN cluster for containers, and decides what runs in them.
//
// A master calls [Register], states what it needs with [Master.Ask], acts on
// each event from [Master.Next], and ends with [Master.Finish]. The package
// keeps the heartbeat going, and carries on through lost messages and restarts
// of the manager and the nodes.
//
// Everything but gangs and notes works with Hadoop's own daemons too.
//
// docs/own-master.md in the repository is a tutorial.
package appmaster

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/launch"
	"github.com/bobbin-cluster/bobbin/internal/master"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/remote"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// ErrClosed is what a master returns after [Master.Finish] or [Master.Close].
var ErrClosed = errors.New("the master is closed")

// Config says how to register. The zero value suits a master that the cluster started.
type Config struct {
	// ConfDir names the cluster, as in [client.Config].
	ConfDir string
	// Unmanaged names an application that was submitted as unmanaged, whose
	// master this process will be.
	Unmanaged client.AppID
	// Host, Port and TrackingURL tell clients where to find the master's own
	// server, if it has one.
	Host        string
	Port        int
	TrackingURL string
}

// Master is a registered ApplicationMaster. It is safe for concurrent use, and
// only the methods that take a context wait for the cluster.
type Master struct {
	cluster *remote.Cluster
	attempt id.Attempt
	ctx     context.Context // ends when the master does, with the reason as its cause
	stop    context.CancelCauseFunc
	workers sync.WaitGroup
	ready   chan struct{} // closed by the first registration
	due     signal        // the core has something to say
	news    signal        // events holds something

	connection atomic.Pointer[ipc.Client] // the heartbeat's, for other calls to share

	mu       sync.Mutex
	core     *master.Core
	codec    wire.Codec
	headroom resource.Vector
	events   []Event                        // at most a few for each container
	grants   map[id.Container]*yarnpb.Token // of the containers that have yet to be started
	nodes    map[id.Node]*node
	surveyed bool // the core knows the nodes' racks
}

// signal wakes one waiter, now or when it next waits.
type signal chan struct{}

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Register makes this process the master of its application. The context covers
// only the registration. Call [Master.Close] when done.
func Register(ctx context.Context, config Config) (*Master, error) {
	cluster, err := remote.Open(remote.Options{ConfDir: config.ConfDir, Patient: config.Unmanaged == "", AsApp: config.Unmanaged == ""})
	if err != nil {
		return nil, err
	}
	token, attempt, err := identify(ctx, cluster, config.Unmanaged)
	if err != nil {
		cluster.Close()
		return nil, err
	}
	m := &Master{
		cluster: cluster, attempt: attempt, ready: make(chan struct{}), due: make(signal, 1), news: make(signal, 1),
		core:   master.New(attempt, protocol.Endpoint{Host: config.Host, Port: int32(config.Port), TrackingURL: config.TrackingURL}),
		grants: map[id.Container]*yarnpb.Token{}, nodes: map[id.Node]*node{},
	}
	m.ctx, m.stop = context.WithCancelCause(context.Background())
	m.workers.Go(func() { m.stop(m.converse(token)) })
	select {
	case <-m.ready:
		return m, nil
	case <-m.ctx.Done():
		err = context.Cause(m.ctx)
	case <-ctx.Done():
		err = ctx.Err()
	}
	m.Close()
	return nil, fmt.Errorf("registering as the master of %v: %w", attempt.App, err)
}

// App returns the application's id.
func (m *Master) App() client.AppID { return client.AppID(m.attempt.App.String()) }

// Attempt returns which of the application's masters this is, from 1.
func (m *Master) Attempt() int { return int(m.attempt.Seq) }

// Largest returns the largest container that the application may ask for.
func (m *Master) Largest() client.Resources {
	m.mu.Lock()
	defer m.mu.Unlock()
	enrolment, _ := m.core.Enrolment()
	return m.sizeOf(enrolment.Largest)
}

// Headroom returns how much more the application could have been given when
// the manager last answered.
func (m *Master) Headroom() client.Resources {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.sizeOf(m.headroom)
}

// SetProgress reports how far the application has come, from 0 to 1.
func (m *Master) SetProgress(fraction float32) {
	if fraction >= 0 { // and so not NaN
		m.tell(func() { m.core.SetProgress(min(fraction, 1)) })
	}
}

// Next waits for the next event. Any error but the context's is final: the
// application was killed, say, or the manager stayed away for longer than
// yarn.resourcemanager.connect.max-wait.ms. The program should then exit.
func (m *Master) Next(ctx context.Context) (Event, error) {
	for {
		if event := m.take(); event != nil {
			return event, nil
		}
		select {
		case <-m.news:
		case <-m.ctx.Done():
			return nil, context.Cause(m.ctx)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (m *Master) take() Event {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.events) == 0 {
		return nil
	}
	event := m.events[0]
	if m.events = m.events[1:]; len(m.events) > 0 {
		m.news.raise() // for another caller of Next
	}
	return event
}

// Finish ends the application, and returns once the manager has recorded the
// outcome. The cluster then stops its containers, this one included.
func (m *Master) Finish(ctx context.Context, outcome client.Outcome, diagnostics string) error {
	const maxDiagnosticsBytes = 64 << 10 // all that a manager keeps
	parsed, err := protocol.ParseOutcome(string(outcome))
	if err != nil {
		return err
	}
	m.tell(func() {
		m.core.Finish(protocol.Farewell{Outcome: parsed, Diagnostics: protocol.Clip(diagnostics, maxDiagnosticsBytes)})
	})
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-m.ctx.Done():
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if done, err := m.core.Done(); done && err == nil {
		return nil
	}
	return context.Cause(m.ctx)
}

// Close ends the master's connections. If it has not finished, the cluster will
// count the attempt as failed.
func (m *Master) Close() {
	m.tell(func() { m.stop(ErrClosed) }) // under the lock, so that no worker starts after it
	m.workers.Wait()
	m.cluster.Close()
}

// tell changes the core, and has the heartbeat go now if there is reason to.
func (m *Master) tell(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
	if m.core.Due() {
		m.due.raise()
	}
}

// spawn starts a worker unless the master has ended. The lock is held.
func (m *Master) spawn(work func()) {
	if m.ctx.Err() == nil {
		m.workers.Go(work)
	}
}

// publish passes the core's events on to Next. The lock is held.
func (m *Master) publish(events []master.Event) {
	for _, e := range events {
		c := containerOf(e.Container.Grant)
		switch e.Kind {
		case master.Granted:
			m.emit(Granted{Container: c, Request: RequestID(e.Want), Size: m.sizeOf(e.Container.Size)})
		case master.Inherited:
			m.emit(Inherited{Container: c, Size: m.sizeOf(e.Container.Size)})
		case master.Ended:
			delete(m.grants, e.Container.ID)
			m.emit(Ended{Container: c, Exit: Exit(e.Exit), Diagnostics: e.Reason, Used: usageOf(e.Used)})
		case master.Missed:
			m.emit(Missed{ID: c.ID, Exit: Exit(e.Exit), Diagnostics: e.Reason})
		case master.Doomed:
			m.emit(Preempting{Container: c})
		case master.Resized:
			m.emit(Resized{Container: c, Size: m.sizeOf(e.Container.Size)})
		case master.NotResized:
			m.emit(Resized{Container: c, Size: m.sizeOf(e.Container.Size), Err: errors.New(e.Reason)})
		case master.Doubted:
			m.order(e.Container.Node, order{kind: audit, container: e.Container.ID})
		case master.Rejected:
			m.emit(Rejected{Request: RequestID(e.Want), Err: errors.New(e.Reason)})
		}
	}
}

func (m *Master) emit(event Event) {
	m.events = append(m.events, event)
	m.news.raise()
}

func (m *Master) sizeOf(v resource.Vector) client.Resources {
	return client.Resources(launch.SizeOf(v, m.codec.Types))
}

func containerOf(g protocol.Grant) client.Container {
	return client.Container{ID: client.ContainerID(g.ID.String()), Node: g.Node.String()}
}
