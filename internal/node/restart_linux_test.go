package node_test

import (
	"encoding/json"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
	"github.com/bobbin-cluster/bobbin/internal/node/shim/proc"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// startDaemon runs the node in a process of its own, as a careless script would:
// in the background, and with a descriptor left open.
func (c *cluster) startDaemon(binary string) *exec.Cmd {
	settings, err := json.Marshal(c.settings)
	nodetest.Must(c.t, err)
	daemon := exec.Command("bash", "-c", `trap '' INT HUP QUIT TSTP; exec 7</dev/null; exec "$0"`, binary)
	daemon.Env, daemon.Stderr = append(os.Environ(), daemonVariable+"="+string(settings)), os.Stderr
	daemon.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: c.credential}
	nodetest.Must(c.t, daemon.Start())
	c.t.Cleanup(func() {
		_ = daemon.Process.Kill() // it may be dead already
		_ = daemon.Wait()
	})
	c.await("the daemon registers", func() bool { return c.lease > 0 })
	c.client = c.dial(c.nodeToken(attempt))
	return daemon
}

func (c *cluster) crash(daemon *exec.Cmd) {
	nodetest.Must(c.t, syscall.Kill(-daemon.Process.Pid, syscall.SIGKILL)) // its whole group, as a terminal would
	_ = daemon.Wait()
}

func TestNewDaemonAdoptsWhatAKilledOneLeft(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.keep = true
	c.settings.Grace = nodetest.Patience
	daemon, name := c.startDaemon(os.Args[0]), c.nodeID()
	gate := func(name string) string {
		return "until [ -e " + filepath.Join(c.dir, name) + " ]; do sleep 0.01; done"
	}
	open := func(name string) { nodetest.Must(t, os.WriteFile(filepath.Join(c.dir, name), nil, 0o600)) }
	before := c.run("echo up; exit 2")
	meanwhile := c.run("echo up; " + gate("down") + "; echo last words >&2; exit 7")
	after := c.run("echo up; " + gate("back") + "; exit 9")
	stopped := c.run("echo up; setsid sleep 600 & wait")
	signalled := c.run("echo up; sleep 600")
	dying := c.run("trap 'touch <LOG_DIR>/asked; " + gate("back") + "; exit' TERM; echo up; while :; do sleep 0.01; done")
	c.expect(before, 2)
	nodetest.Must(t, stop(c.client, dying))
	nodetest.AwaitFile(t, c.logFile(dying, "asked"))
	family := proc.NewTree().Descendants(daemon.Process.Pid)

	c.crash(daemon)
	c.with(func() { clear(c.ended) })
	open("down")
	nodetest.Eventually(t, "a container ends with no daemon", func() bool { return len(nodetest.Inside(filepath.Join(c.appDir(), meanwhile.String()))) == 0 })
	c.startNode()
	if c.node.ID() != name || len(c.registration.Containers) != 6 || len(c.registration.Apps) != 1 {
		t.Errorf("%v came back as %+v", name, c.registration)
	}
	c.expect(before, 2)
	c.expect(meanwhile, 7, "last words")
	open("back")
	c.expect(after, 9)
	c.expect(dying, exit.KilledByMaster)
	nodetest.Must(t, stop(c.client, stopped))
	c.expect(stopped, exit.KilledByMaster)
	c.order(func(o *protocol.Orders) {
		o.Signals = []protocol.ContainerSignal{{ID: signalled, Signal: protocol.ForcefulShutdown}}
	})
	c.expect(signalled, 137)
	for _, p := range family {
		nodetest.Eventually(t, "the old daemon's shims are gone", func() bool {
			now, ok := p.Current()
			return !ok || now.State == 'Z'
		})
	}
}

func TestContainersInheritNothingAndOutliveTheBinary(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	binary := filepath.Join(c.dir, "bobbin")
	nodetest.Must(t, exec.Command("cp", os.Args[0], binary).Run())
	daemon := c.startDaemon(binary)
	nodetest.Must(t, os.Remove(binary))
	nodetest.Must(t, os.WriteFile(binary, []byte("#!/bin/false\n"), 0o700))

	holder := c.run("echo up; exec sleep 600") // takes the shim that was ready
	probe := c.launch(command(`cmp \$BOBBIN_BIN /proc/` + strconv.Itoa(daemon.Process.Pid) + `/exe; ls /proc/self/fd; readlink /proc/self/fd/0; exec grep -E 'Sig(Blk|Ign)' /proc/self/status`))
	c.expect(probe, exit.Success)
	const want = "0\n1\n2\n3\n/dev/null\nSigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n" // 3 is ls's own
	if got := nodetest.Read(t, c.logFile(probe, "stdout")) + nodetest.Read(t, c.logFile(probe, "stderr")); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	nodetest.Must(t, stop(c.client, holder))
	c.expect(holder, exit.KilledByMaster)
}

func TestNodeOutlastsItsManager(t *testing.T) {
	c := startCluster(t)
	container, stale := c.run("echo up; sleep 600"), c.grant()
	c.server.Close()
	c.order(func(o *protocol.Orders) { o.Action = protocol.Resync })
	c.serve(c.settings.Managers[0], true)
	c.await("the node registers again with its container", func() bool { return c.lease > stale.Lease && len(c.registration.Containers) == 1 })
	c.order(func(*protocol.Orders) {})
	c.await("it has heard the welcome", func() bool { return c.orders == nil })
	if err := start(c.client, c.sign(stale), command("true")); !errors.Is(err, protocol.ErrStaleGrant) {
		t.Errorf("a grant from before: %v", err)
	}

	nodetest.Must(t, c.node.Shutdown())
	c.expect(container, exit.Aborted, "shut down")
	if _, err := os.Stat(c.appDir()); err == nil || !c.unregistered || c.node.Err() != nil {
		t.Errorf("folder: %v; unregistered: %v; error: %v", err, c.unregistered, c.node.Err())
	}
}

func TestShutdownWithoutAManagerLeavesTheNewsForTheNextDaemon(t *testing.T) {
	c := startCluster(t)
	container := c.run("echo up; sleep 600")
	c.server.Close()
	nodetest.Must(t, c.node.Shutdown())
	nodetest.NoSurvivors(t, c.dir)
	c.settings.Managers[0] = c.serve("127.0.0.1:0", true)
	c.startNode()
	c.expect(container, exit.Aborted)
}

func TestManagerShutsTheNodeDown(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	c.run("echo up; sleep 600")
	c.order(func(o *protocol.Orders) { o.Action, o.Message = protocol.Shutdown, "it is excluded" })
	<-c.node.Done()
	nodetest.NoSurvivors(t, c.dir)
	if err := c.node.Err(); err == nil || !strings.Contains(err.Error(), "it is excluded") {
		t.Errorf("the node ended with %v", err)
	}
}

func TestStartRefuses(t *testing.T) {
	c := startCluster(t)
	refused(t, c.settings, "another NodeManager")
	// The folders are taken, so these would listen nowhere even if they were let through.
	for _, widen := range []func(*node.Settings){
		func(s *node.Settings) { s.Address = "0.0.0.0:0" },
		func(s *node.Settings) { s.WebAddress = "0.0.0.0:0" },
		func(s *node.Settings) { s.BindHost = "0.0.0.0" },
	} {
		wide := c.settings
		widen(&wide)
		refused(t, wide, "insecure")
	}

	container := c.run("echo up; sleep 600")
	nodetest.Must(t, c.node.Close())
	squatter, err := net.Listen("tcp", c.node.ID().Address())
	nodetest.Must(t, err)
	refused(t, c.settings, "last port")
	squatter.Close()

	record := filepath.Join(c.settings.RecoveryDir, "containers", id.NewContainer(attempt, 0, 99).String())
	nodetest.Must(t, os.WriteFile(record, []byte(`{"format":2,"size":"other"}`+"\n"), 0o600))
	refused(t, c.settings, "format 2")
	nodetest.Must(t, os.WriteFile(record, []byte("\x00\x00"), 0o600))
	c.startNode()
	if nodetest.Read(t, record) != "\x00\x00" || len(c.registration.Containers) != 1 || c.registration.Containers[0].ID != container {
		t.Errorf("beside a damaged record, the node registered %v", c.registration.Containers)
	}
}

func TestAStartIsAcknowledgedOnlyOnceRecorded(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	g := c.grant()
	record := filepath.Join(c.settings.RecoveryDir, "containers", g.ID.String())
	nodetest.Must(t, syscall.Mkfifo(record, 0o600)) // whose writer waits for a reader, as for a slow disk
	answered := make(chan error, 1)
	go func() { answered <- start(c.client, c.sign(g), command("")) }()
	c.await("the node has accepted it", func() bool { return len(c.live) == 1 })
	if len(answered) > 0 {
		t.Error("the start was acknowledged before its record was written")
	}
	nodetest.Read(t, record)
	nodetest.Must(t, <-answered)
	c.expect(g.ID, exit.Invalid, "no command")
}

func TestSpentTokensStartNothingAfterARestart(t *testing.T) {
	c := startCluster(t)
	used, stopped, unused := c.grant(), c.grant(), c.grant()
	nodetest.Must(t, stop(c.client, stopped.ID))
	nodetest.Must(t, start(c.client, c.sign(used), command("true")))
	c.expect(used.ID, exit.Success)
	nodetest.Eventually(t, "the container is forgotten", func() bool {
		records, _ := os.ReadDir(filepath.Join(c.settings.RecoveryDir, "containers"))
		return len(records) == 0
	})
	nodetest.Must(t, c.node.Close())
	c.with(func() { c.lease-- }) // a manager that never gave the node up renews its lease
	c.startNode()
	for want, g := range map[string]protocol.Grant{"already started": used, "stopped before": stopped} {
		if err := start(c.client, c.sign(g), command("true")); !errors.Is(err, protocol.ErrBadToken) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	nodetest.Must(t, start(c.client, c.sign(unused), command("true")))
}
