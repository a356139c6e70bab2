// Package node is the NodeManager daemon. It drives package core: calls and
// answers go in under one lock, and each effect runs on a goroutine of its own.
package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/token"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/account"
	"github.com/bobbin-cluster/bobbin/internal/node/cgroup"
	"github.com/bobbin-cluster/bobbin/internal/node/core"
	"github.com/bobbin-cluster/bobbin/internal/node/disk"
	"github.com/bobbin-cluster/bobbin/internal/node/gpu"
	"github.com/bobbin-cluster/bobbin/internal/node/launch"
	"github.com/bobbin-cluster/bobbin/internal/node/logs"
	"github.com/bobbin-cluster/bobbin/internal/node/shim"
	"github.com/bobbin-cluster/bobbin/internal/node/shuffle"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

const (
	callTimeout = 10 * time.Second
	// killPatience is how long Shutdown waits for containers beyond their grace.
	killPatience = 10 * time.Second
	// farewellPatience is how long it then tries to tell the manager.
	farewellPatience = 2 * time.Second
)

// Node is a running NodeManager.
type Node struct {
	settings  Settings
	log       *slog.Logger
	id        id.Node
	httpPort  int32
	services  []protocol.ServiceData // what each auxiliary service tells masters
	codec     wire.Codec
	layout    disk.Layout
	accounts  *account.Directory
	isolation []string

	state    *state
	spent    *spentLog
	files    files
	health   checkup
	launcher *launch.Launcher
	shims    *shim.Pool
	cgroups  *cgroup.Pool // nil without
	gpus     *gpu.Pool
	logs     *logs.Store
	shuffle  *shuffle.Server
	gate     *access.Gate
	manager  *ipc.Client
	server   *ipc.Server
	web      *http.Server
	tally    tally

	nodeKeys, containerKeys token.Keyring

	ctx    context.Context // ends when the node closes
	cancel context.CancelFunc
	work   sync.WaitGroup

	mu         sync.Mutex
	core       *core.Core
	containers map[id.Container]*container // until they are forgotten
	endedCPU   time.Duration               // of containers that have ended since the last measurement
	closed     bool

	poked      signal // the core may have a call to send
	emptied    signal // no container lives
	registered chan struct{}
	closing    sync.Once
	done       chan struct{}
	err        error // set before done
}

// signal wakes one goroutine, and never blocks the sender.
type signal chan struct{}

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Start opens the node's folders and ports, adopts the containers that an
// earlier daemon left, and begins to register.
func Start(settings Settings, log *slog.Logger) (_ *Node, err error) {
	if runtime.GOOS != "linux" {
		return nil, errors.New("a NodeManager runs only on Linux")
	}
	if err := settings.checkListen(); err != nil {
		return nil, err
	}
	n := &Node{
		settings: settings, codec: wire.Codec{Types: settings.Types},
		layout: disk.NewLayout(settings.LocalDirs, settings.LogDirs), accounts: account.NewDirectory(settings.Users), gpus: gpu.NewPool(settings.GPUs),
		containers: map[id.Container]*container{},
		poked:      make(signal, 1), emptied: make(signal, 1),
		registered: make(chan struct{}), done: make(chan struct{}),
	}
	var undo []func()
	defer func() {
		if err != nil {
			for _, f := range slices.Backward(undo) {
				f()
			}
		}
	}()
	if n.state, err = openState(settings); err != nil {
		return nil, err
	}
	undo = append(undo, n.state.close)
	records, err := n.state.records(log)
	if err != nil {
		return nil, err
	}
	ports, err := n.listen(len(records) > 0)
	if err != nil {
		return nil, err
	}
	undo = append(undo, ports.close)
	n.log = log.With("node", n.id.String())
	if n.gate, err = access.Open(settings.Access, []string{n.id.Address()}, n.log); err != nil {
		return nil, err
	}
	undo = append(undo, func() { n.gate.Close() })
	if err := n.openShuffle(portOf(ports.shuffle)); err != nil {
		return nil, err
	}
	n.launcher, err = launch.New(launch.Config{
		Node: n.id, HTTPPort: n.httpPort, Services: n.services, Home: settings.Home, ConfDir: settings.ConfDir,
		Whitelist: settings.Whitelist, Grace: settings.Grace, AdminEnv: settings.AdminEnv,
	})
	if err != nil {
		return nil, err
	}
	n.openCgroups() // before any shim starts, since it may move the daemon
	undo = append(undo, n.closeCgroups)
	if n.shims, err = shim.Open(filepath.Join(settings.RecoveryDir, "shims")); err != nil {
		return nil, err
	}
	undo = append(undo, n.shims.Close)
	n.core = core.New(core.Config{
		Node: n.id, HTTPPort: n.httpPort, Capacity: settings.Capacity, Version: wire.Version, Label: settings.Label,
		GrantLifetime: settings.GrantLifetime, CallTimeout: callTimeout, Services: serviceNames,
	})
	if err := n.adopt(records); err != nil {
		return nil, err
	}
	if err := n.openFiles(); err != nil {
		return nil, err
	}
	undo = append(undo, func() { n.files.Close() })
	if err := n.openLogs(); err != nil {
		return nil, err
	}
	undo = append(undo, n.logs.Close)
	n.openHealth()
	n.begin(ports)
	return n, nil
}

// begin sets the node going. Nothing can fail from here on.
func (n *Node) begin(ports listeners) {
	n.ctx, n.cancel = context.WithCancel(context.Background())
	n.connect()
	n.serveContainers()
	n.serveLogs()
	n.log.Info("node started", "capacity", n.settings.Types.Format(n.settings.Capacity), "adopted", len(n.containers))
	for _, sentence := range n.isolation {
		n.log.Info(sentence)
	}

	n.tell(func(time.Time) {
		for _, c := range n.containers {
			n.work.Go(func() { n.await(c, c.process) })
		}
	})
	bell := &doorbell{answered: make(signal, 1), welcomed: make(signal, 1)}
	n.work.Go(func() { n.track(bell) })
	n.work.Go(func() { n.listenForOrders(bell) })
	n.work.Go(n.measure)
	n.work.Go(n.keepLogs)
	n.work.Go(n.watchHealth)
	n.work.Go(func() { n.failOn(n.server.Serve(n.gate.Listen(ports.containers))) })
	n.work.Go(func() { n.failOn(n.web.Serve(n.gate.Listen(ports.web))) })
	n.work.Go(func() { n.failOn(n.shuffle.Serve(n.gate.Listen(ports.shuffle))) })
}

func (n *Node) failOn(err error) {
	if err != nil && n.ctx.Err() == nil {
		go n.close(fmt.Errorf("node %v cannot serve: %w", n.id, err))
	}
}

// ask gives the core an input that it may refuse, and sets about the effects.
func (n *Node) ask(input func(now time.Time) error) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.closed {
		return protocol.Refuse(protocol.ErrNotReady, "node %v is restarting or shutting down", n.id)
	}
	now := time.Now()
	err := input(now)
	for _, effect := range n.core.Effects() {
		n.perform(effect)
	}
	if at, ok := n.core.Wake(); !ok || !at.After(now) {
		n.poked.raise()
	}
	if n.core.Live() == 0 {
		n.emptied.raise()
	}
	return err
}

// tell gives the core an input. A closed node drops it: the next daemon finds out afresh.
func (n *Node) tell(input func(now time.Time)) {
	_ = n.ask(func(now time.Time) error {
		input(now)
		return nil
	})
}

// ID returns the node's name and container port.
func (n *Node) ID() id.Node { return n.id }

// HTTPPort returns the port of its web server.
func (n *Node) HTTPPort() int32 { return n.httpPort }

// Registered is closed once the manager has first welcomed the node.
func (n *Node) Registered() <-chan struct{} { return n.registered }

// Done is closed once the node has ended, for whatever reason.
func (n *Node) Done() <-chan struct{} { return n.done }

// Err returns why the node ended by itself, and otherwise nil.
func (n *Node) Err() error {
	select {
	case <-n.done:
		return n.err
	default:
		return nil
	}
}

// Close ends the daemon and leaves its containers running, for the next to adopt.
func (n *Node) Close() error {
	n.close(nil)
	return nil
}

func (n *Node) close(cause error) {
	n.closing.Do(func() {
		n.mu.Lock()
		n.closed = true
		n.mu.Unlock()
		n.cancel()
		n.server.Close()
		n.web.Close()
		n.shuffle.Close()
		n.manager.Close()
		n.shims.Close()
		n.work.Wait()
		n.closeCgroups()
		n.files.Close()
		n.logs.Close()
		n.gate.Close()
		n.spent.close()
		n.state.close()
		n.err = cause
		close(n.done)
	})
}

// Shutdown stops every container, waits until they are gone, reports them and
// unregisters. What a manager that is away does not hear, the next daemon tells it.
func (n *Node) Shutdown() error {
	defer n.Close()
	n.tell(func(time.Time) { n.core.Leave() })
	for deadline := time.After(n.settings.Grace + killPatience); n.live() > 0; {
		select {
		case <-n.emptied:
		case <-n.done:
			return nil
		case <-deadline:
			return fmt.Errorf("node %v shut down with %d containers that SIGKILL has not ended: their shims keep trying", n.id, n.live())
		}
	}
	select {
	case <-n.done:
	case <-time.After(farewellPatience):
		n.log.Warn("shutting down without having told the ResourceManager", "addresses", n.settings.Managers)
	}
	return nil
}

func (n *Node) live() int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.core.Live()
}
