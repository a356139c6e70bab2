//go:build linux

// Package clustertest runs a cluster of several managers for a test, each daemon
// a process of its own that can be killed, paused or cut off.
package clustertest

import (
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
	"github.com/bobbin-cluster/bobbin/internal/port"
)

const (
	rm, nm = "yarn.resourcemanager.", "yarn.nodemanager."
	// Client is the machine that is no manager, and has the nodes.
	Client = "client"
	// patience bounds every wait.
	patience = 2 * time.Minute
)

// Cluster is a set of machines, each a folder with its configuration.
type Cluster struct {
	testing.TB
	Binary string
	// Properties go into every machine's yarn-site.xml at the next [Cluster.Configure].
	Properties map[string]string

	dir       string
	ids       []string
	addresses map[string]conf.Addresses
	daemons   map[string]*exec.Cmd
	network   *Network // nil on loopback
}

// New configures managers with these ids on loopback, and starts nothing.
func New(tb testing.TB, binary string, ids ...string) *Cluster {
	c := newCluster(tb, binary)
	c.Configure(ids...)
	return c
}

func newCluster(tb testing.TB, binary string) *Cluster {
	c := &Cluster{
		TB: tb, Binary: binary, dir: nodetest.NodeDir(tb), addresses: map[string]conf.Addresses{}, daemons: map[string]*exec.Cmd{},
		Properties: map[string]string{
			rm + "cluster-id": "test", rm + "connect.retry-interval.ms": "200",
			"yarn.scheduler.minimum-allocation-mb": "128", "yarn.scheduler.capacity.maximum-am-resource-percent": "0.5",
			nm + "resource.memory-mb": "4096", nm + "resource.cpu-vcores": "4", "mapreduce.shuffle.port": "0",
			nm + "hostname": "127.0.0.1", nm + "webapp.address": "${" + nm + "hostname}:0",
		},
	}
	maps.Copy(c.Properties, nodetest.OneTenant())
	tb.Cleanup(c.end)
	return c
}

// Must fails the test on an error.
func (c *Cluster) Must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

// Home returns a machine's folder.
func (c *Cluster) Home(machine string) string { return filepath.Join(c.dir, machine) }

// Conf returns a machine's configuration folder.
func (c *Cluster) Conf(machine string) string { return filepath.Join(c.Home(machine), "conf") }

// Store returns the folder of a manager's store.
func (c *Cluster) Store(id string) string { return filepath.Join(c.Home(id), "yarn/system/rmstore") }

// Addresses returns a manager's ports.
func (c *Cluster) Addresses(id string) conf.Addresses {
	if _, known := c.addresses[id]; !known {
		var free [5]string
		for i := range free {
			l, err := port.ListenAny("127.0.0.1")
			c.Must(err)
			defer l.Close()
			free[i] = l.Addr().String()
		}
		c.addresses[id] = conf.Addresses{Client: free[0], Scheduler: free[1], Tracker: free[2], Admin: free[3], Web: free[4]}
	}
	return c.addresses[id]
}

// Configure writes the files of a cluster with these managers. With one, high availability is off.
func (c *Cluster) Configure(ids ...string) {
	c.ids = ids
	for _, machine := range append([]string{Client}, ids...) {
		c.configure(machine)
	}
}

func (c *Cluster) configure(machine string) {
	site := maps.Clone(c.Properties)
	site["hadoop.tmp.dir"] = c.Home(machine)
	if len(c.ids) > 1 {
		site[rm+"ha.enabled"], site[rm+"ha.rm-ids"] = "true", strings.Join(c.ids, ",")
	}
	if len(c.ids) > 1 && c.network == nil && slices.Contains(c.ids, machine) {
		site[rm+"ha.id"] = machine
	}
	for _, id := range c.ids {
		at, suffix := c.Addresses(id), "."+id
		if len(c.ids) == 1 {
			suffix = ""
		}
		if c.network != nil {
			site[rm+"hostname"+suffix], _, _ = net.SplitHostPort(at.Client)
			continue
		}
		for key, address := range map[string]string{"": at.Client, "scheduler.": at.Scheduler, "resource-tracker.": at.Tracker, "admin.": at.Admin, "webapp.": at.Web} {
			site[rm+key+"address"+suffix] = address
		}
	}
	var properties []conf.Property
	for _, key := range slices.Sorted(maps.Keys(site)) {
		properties = append(properties, conf.Property{Key: key, Value: site[key]})
	}
	c.Must(os.MkdirAll(c.Conf(machine), 0o755))
	c.Must(conf.WriteFile(filepath.Join(c.Conf(machine), "yarn-site.xml"), properties))
}

// Command returns a command that runs on a machine, in its folder.
func (c *Cluster) Command(machine, name string, args ...string) *exec.Cmd {
	if c.network != nil {
		name, args = c.network.enter(machine, name, args)
	}
	cmd := exec.Command(name, args...)
	cmd.Dir = c.Home(machine)
	cmd.Env = append(os.Environ(), "YARN_CONF_DIR=", "HADOOP_CONF_DIR="+c.Conf(machine), "HOME="+cmd.Dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

// Try runs bobbin as a client, and returns its standard output, or all that it said in an error.
func (c *Cluster) Try(args ...string) (string, error) {
	return Output(c.Command(Client, c.Binary, args...))
}

// Bobbin is [Cluster.Try] of a command that must succeed.
func (c *Cluster) Bobbin(args ...string) string {
	c.Helper()
	output, err := c.Try(args...)
	c.Must(err)
	return output
}

// Output runs a command, within our patience.
func Output(cmd *exec.Cmd) (string, error) {
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, time.Second
	err := cmd.Start()
	if err == nil {
		defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
		err = cmd.Wait()
	}
	if err != nil {
		err = fmt.Errorf("%q: %w\n%s%s", cmd.Args[1:], err, &stdout, &stderr)
	}
	return stdout.String(), err
}

// Eventually waits for what other processes do in their own time. check returns what is still amiss.
func (c *Cluster) Eventually(check func() error) {
	c.Helper()
	for deadline, tick := time.Now().Add(patience), time.Tick(20*time.Millisecond); ; <-tick {
		if err := check(); err == nil {
			return
		} else if time.Now().After(deadline) {
			c.Fatal(err)
		}
	}
}

// Get reads from a manager's REST API, following redirects.
func (c *Cluster) Get(id, path string, body any) error {
	client := http.Client{Timeout: time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get("http://" + c.Addresses(id).Web + "/ws/v1/cluster" + path)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("GET %s from %s: %s", path, id, response.Status)
	}
	return json.NewDecoder(response.Body).Decode(body)
}

// Active waits for a manager to be active, other than those named, and returns its id.
func (c *Cluster) Active(except ...string) (active string) {
	c.Helper()
	c.Eventually(func() error {
		for _, active = range c.ids {
			var info struct{ ClusterInfo struct{ HAState string } }
			if !slices.Contains(except, active) && c.Get(active, "/info", &info) == nil && info.ClusterInfo.HAState == "ACTIVE" {
				return nil
			}
		}
		return fmt.Errorf("no manager is active, leaving out %v", except)
	})
	return active
}

// AwaitWhole waits until every manager holds the whole store and votes.
func (c *Cluster) AwaitWhole() {
	c.Helper()
	c.Eventually(func() error {
		members, err := c.Try("store", "members")
		if whole := strings.Count(members, "standby   0\n") + strings.Count(members, "active"); whole != len(c.ids) || strings.Count(members, "\n") != whole+1 {
			return fmt.Errorf("the store's members are:\n%s%w", members, err)
		}
		return nil
	})
}
