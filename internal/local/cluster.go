// Package local runs a whole cluster in one process, on loopback.
package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/history"
	"github.com/bobbin-cluster/bobbin/internal/local/folder"
	"github.com/bobbin-cluster/bobbin/internal/manager"
	"github.com/bobbin-cluster/bobbin/internal/node"
	"github.com/bobbin-cluster/bobbin/internal/node/core"
	"github.com/bobbin-cluster/bobbin/internal/web"
)

// LogName is the file in a cluster's folder that takes its daemons' log.
const LogName = "bobbin.log"

const maxNodes = 1000

// Options describe a cluster.
type Options struct {
	Dir         folder.Folder
	ConfDir     string // the user's own files, if any
	Nodes       int    // 0 for as many as last time, or else 1
	Racks       int    // 0 leaves racks to the user's files
	Node        client.Resources
	Scheduler   string // fifo, capacity or fair; empty leaves it to the user's files
	RandomPorts bool
	Logging     Logging
}

// Cluster is a running manager, its nodes and a history server.
type Cluster struct {
	layout
	files   []io.Closer
	manager *manager.Daemon
	web     *web.Server
	history *history.Server
	nodes   []*node.Node
	failed  chan error
	// dismissed counts the nodes that the manager has sent away. The cluster goes on until the last.
	dismissed atomic.Int32
}

// Start returns a cluster once all its nodes have registered.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	c := &Cluster{layout: layout{Options: options}, failed: make(chan error, 1)}
	if err := c.start(ctx); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context) error {
	user, err := c.check()
	if err != nil {
		return err
	}
	lock, err := c.Dir.Lock()
	if err != nil {
		return err
	}
	c.files = append(c.files, lock)
	if err := c.furnish(user); err != nil {
		return err
	}
	log, err := openLog(c.Dir.Path(LogName))
	if err != nil {
		return err
	}
	c.files = append(c.files, log)
	if err := c.startDaemons(c.Logging.To(log)); err != nil {
		return err
	}
	return c.awaitNodes(ctx)
}

// awaitNodes waits for each node to register, or to be sent away.
func (c *Cluster) awaitNodes(ctx context.Context) error {
	registered := false
	for _, n := range c.nodes {
		select {
		case <-n.Registered():
			registered = true
		case <-n.Done():
			if !errors.Is(n.Err(), core.ErrDismissed) {
				return fmt.Errorf("node %v has stopped: %w", n.ID(), n.Err())
			}
		case err := <-c.failed:
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if !registered {
		return c.nodes[0].Err()
	}
	return nil
}

// check makes the options' paths absolute, and returns the user's own properties.
func (c *Cluster) check() (*conf.Config, error) {
	dir, err := filepath.Abs(string(c.Dir))
	c.Dir = folder.Folder(dir)
	switch {
	case err != nil:
		return nil, err
	case strings.ContainsAny(dir, ",\n") || strings.Contains(dir, "${"):
		return nil, fmt.Errorf("Hadoop's configuration cannot name %q: use a folder with no comma, newline or ${ in its path", dir) //nolint:staticcheck // a name
	case c.Nodes < 0 || c.Nodes > maxNodes:
		return nil, fmt.Errorf("--nodes is %d: use 1 to %d", c.Nodes, maxNodes)
	case c.Node.MemoryMB < SmallestMB || c.Node.VCores < 1:
		return nil, fmt.Errorf("a node of %d MB and %d vcores could run nothing: give it at least %d MB and 1 vcore", c.Node.MemoryMB, c.Node.VCores, SmallestMB)
	case c.Scheduler != "" && schedulerClasses[c.Scheduler] == "":
		return nil, fmt.Errorf("there is no scheduler named %q: use fifo, capacity or fair", c.Scheduler)
	case c.ConfDir == "":
		return conf.New(), nil
	}
	if c.ConfDir, err = filepath.Abs(c.ConfDir); err != nil {
		return nil, err
	}
	theirs, _ := os.Stat(c.ConfDir)
	if ours, err := os.Stat(c.Dir.Conf()); err == nil && os.SameFile(ours, theirs) {
		return nil, fmt.Errorf("the cluster writes %s anew at every start, so it cannot be --conf: keep your files in another folder, or name another --dir", c.ConfDir)
	}
	return conf.Load(c.ConfDir)
}

// furnish settles the ports, and writes the folder's files.
func (c *Cluster) furnish(user *conf.Config) (err error) {
	if c.ports, err = loadPorts(c.Dir); err != nil {
		return err
	}
	if entries, _ := os.ReadDir(c.Dir.Conf()); c.ports.Version == 0 && len(entries) > 0 {
		return fmt.Errorf("%s holds files that `bobbin up` did not write, and would replace: name another --dir, and pass these with --conf", c.Dir.Conf())
	}
	c.Nodes = cmp.Or(c.Nodes, len(c.ports.Nodes), 1)
	if c.Racks < 0 || c.Racks > c.Nodes {
		return fmt.Errorf("--racks is %d, but %d nodes can fill 1 to %[2]d", c.Racks, c.Nodes)
	}
	if err := c.ports.settle(c.Nodes, c.RandomPorts); err != nil {
		return err
	}
	if err := c.ports.save(c.Dir); err != nil {
		return err
	}
	return c.writeFiles(user)
}

func (c *Cluster) startDaemons(log *slog.Logger) error {
	config, err := c.managerConfig()
	if err != nil {
		return err
	}
	settings, err := manager.LoadSettings(config)
	if err != nil {
		return err
	}
	LogWarnings(log, config)
	settings.Reload = c.managerConfig
	if c.manager, err = manager.Start(settings, log); err != nil {
		return err
	}
	c.web = web.Start(c.manager, log)
	go c.watch("the manager", c.manager)

	shared, err := conf.Load(c.Dir.Conf())
	if err != nil {
		return err
	}
	for i := range c.Nodes {
		settings, err := node.LoadSettings(c.nodeConfig(shared, i))
		if err != nil {
			return err
		}
		settings.ShareMachine(i, c.Nodes)
		n, err := node.Start(settings, log)
		if err != nil {
			return err
		}
		c.nodes = append(c.nodes, n)
		go c.watch("node "+n.ID().String(), n)
	}
	return c.startHistory(shared, log)
}

func (c *Cluster) startHistory(config *conf.Config, log *slog.Logger) error {
	settings, err := history.LoadSettings(config)
	if err != nil {
		return err
	}
	if c.history, err = history.Start(settings, log); err == nil {
		go c.watch("the history server", c.history)
	}
	return err
}

// Daemon is a manager, a node or a history server.
type Daemon interface {
	Done() <-chan struct{}
	Err() error
}

func (c *Cluster) watch(name string, d Daemon) {
	<-d.Done()
	if errors.Is(d.Err(), core.ErrDismissed) && int(c.dismissed.Add(1)) < c.Nodes {
		return
	}
	if d.Err() != nil {
		select {
		case c.failed <- fmt.Errorf("%s has stopped: %w", name, d.Err()):
		default:
		}
	}
}

// Failed delivers the error of the first daemon that stops by itself.
func (c *Cluster) Failed() <-chan error { return c.failed }

// Isolation says how containers are limited and whom they run as, a sentence each.
func (c *Cluster) Isolation() []string { return c.nodes[0].Isolation() }

// WebURL returns the address of the manager's pages.
func (c *Cluster) WebURL() string { return "http://" + address(c.ports.Web) }

// Stop ends the containers and then the daemons. The manager goes last, so
// that it can tell clients what became of their applications.
func (c *Cluster) Stop() error {
	errs := make([]error, len(c.nodes))
	var stopping sync.WaitGroup
	for i, n := range c.nodes {
		stopping.Go(func() { errs[i] = n.Shutdown() })
	}
	stopping.Wait()
	if c.history != nil {
		errs = append(errs, c.history.Close())
	}
	if c.manager != nil {
		c.web.Close()
		errs = append(errs, c.manager.Close())
	}
	for _, file := range c.files {
		errs = append(errs, file.Close())
	}
	return errors.Join(errs...)
}
