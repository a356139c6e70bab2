//go:build linux

package clustertest

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

const isolatedVariable = "BOBBIN_TEST_ISOLATED"

// Isolate runs a top-level test with a network and mounts of its own, where nothing
// can reach it. Namespaces are for whole processes, so it runs in a copy of the
// test binary, with the same flags of those named.
func Isolate(t *testing.T, test func(*testing.T), flags ...string) {
	if os.Getenv(isolatedVariable) != "" {
		if err := syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""); err != nil {
			t.Fatal(err)
		}
		if _, err := Output(exec.Command(ipPath(), "link", "set", "lo", "up")); err != nil {
			t.Fatal(err)
		}
		test(t)
		return
	}
	cmd := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	for _, name := range flags {
		cmd.Args = append(cmd.Args, "-"+name+"="+flag.Lookup(name).Value.String())
	}
	cmd.Env = append(os.Environ(), isolatedVariable+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL}
	if os.Getuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	}
	output, err := cmd.CombinedOutput()
	if t.Logf("in its namespaces:\n%s", output); err != nil {
		t.Fatal(err)
	}
}

// ipPath finds iproute2, which is not on every user's PATH.
func ipPath() string {
	if path, err := exec.LookPath("ip"); err == nil {
		return path
	}
	return "/usr/sbin/ip"
}

// Network joins a namespace for each manager to a bridge in the test's own.
type Network struct {
	cluster *Cluster
	holders map[string]int    // a process in each manager's namespace
	hosts   map[string]string // its address
}

// NewNetwork is [New] with a network namespace for each manager. Only within [Isolate].
func NewNetwork(t *testing.T, binary string, ids ...string) (*Cluster, *Network) {
	if os.Getenv(isolatedVariable) == "" {
		t.Fatal("a test that makes a network must be isolated")
	}
	c := newCluster(t, binary)
	n := &Network{cluster: c, holders: map[string]int{}, hosts: map[string]string{}}
	c.network, c.Properties[nm+"hostname"] = n, "192.0.2.1"
	n.ip(Client, "link add name hub type bridge", "addr add 192.0.2.1/24 dev hub", "link set dev hub up")
	for i, id := range ids {
		holder := exec.Command("sleep", "infinity")
		holder.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
		c.Must(holder.Start())
		t.Cleanup(func() {
			_ = holder.Process.Kill()
			_ = holder.Wait()
		})
		host := fmt.Sprint("192.0.2.", 11+i)
		n.holders[id], n.hosts[id] = holder.Process.Pid, host
		c.addresses[id] = conf.Addresses{Client: host + ":8032", Scheduler: host + ":8030", Tracker: host + ":8031", Admin: host + ":8033", Web: host + ":8088"}
		n.ip(Client, fmt.Sprintf("link add name %s type veth peer name eth0 netns %d", id, holder.Process.Pid), "link set dev "+id+" master hub up")
		n.ip(id, "link set lo up", "addr add "+host+"/24 dev eth0", "link set eth0 up")
	}
	c.Configure(ids...)
	return c, n
}

func (n *Network) enter(machine, name string, args []string) (string, []string) {
	if pid, own := n.holders[machine]; own {
		return "nsenter", append([]string{fmt.Sprintf("--net=/proc/%d/ns/net", pid), name}, args...)
	}
	return name, args
}

func (n *Network) ip(machine string, commands ...string) {
	name, args := n.enter(machine, ipPath(), []string{"-batch", "-"})
	cmd := exec.Command(name, args...)
	cmd.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	_, err := Output(cmd)
	n.cluster.Must(err)
}

// Unplug silently drops all that a manager sends or is sent, until heal is called.
func (n *Network) Unplug(id string) (heal func()) {
	n.ip(Client, "link set dev "+id+" nomaster")
	return func() { n.ip(Client, "link set dev "+id+" master hub") }
}

// Estrange cuts a manager off from the other managers, while nodes and clients still reach it.
func (n *Network) Estrange(id string) (heal func()) {
	routes := func(verb string) {
		for other, host := range n.hosts {
			if other != id {
				n.ip(id, "route "+verb+" blackhole "+host)
			}
		}
	}
	routes("add")
	return func() { routes("del") }
}
