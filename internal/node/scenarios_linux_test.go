package node_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/core"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
	"github.com/bobbin-cluster/bobbin/internal/node/shim/proc"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

func TestScenariosAsOrdinaryUser(t *testing.T) {
	t.Parallel()
	nodetest.AsOrdinaryUser(t, "^TestScenario[A-Z]|Resize|AccountedFor")
}

func TestScenarioEveryDescendantDies(t *testing.T) {
	eitherWay(t, func(t *testing.T, c *cluster) {
		c.startNode()
		const escape = `trap '' TERM; setsid sh -c 'echo session; exec sleep 600' & ( (env -i setsid /bin/sh -c 'echo forks; exec /bin/sleep 600' &) & ); `
		stopped, ended := c.script(escape+"sleep 600").ID, c.script(escape+"gate go; exit 3").ID
		c.printed(stopped, 2)
		c.printed(ended, 2)
		c.open("go")
		c.expect(ended, 3)
		c.finish(stopped)
		nodetest.NoSurvivors(t, c.dir)
	})
}

func TestScenarioAdoptedWriterIsNeverDoubled(t *testing.T) {
	eitherWay(t, func(t *testing.T, c *cluster) {
		daemon := c.startDaemon(os.Args[0])
		g := c.script(`echo $$; until [ -e ` + c.dir + `/go ]; do echo $$; sleep 0.01; done; exit 7`)
		c.printed(g.ID, 2)
		c.crash(daemon)
		c.printed(g.ID, strings.Count(nodetest.Read(t, c.logFile(g.ID, "stdout")), "\n")+2)
		c.with(func() { c.lease-- }) // a manager that never gave the node up renews its lease
		c.startNode()
		if err := start(c.client, c.sign(g), command("echo again")); err == nil {
			t.Error("a master's repeated call started it again")
		}
		c.open("go")
		c.expect(g.ID, 7)
		lines := strings.Fields(nodetest.Read(t, c.logFile(g.ID, "stdout")))
		if strings.Join(lines, "") != strings.Repeat(lines[0], len(lines)) {
			t.Errorf("more than one process wrote: %q", lines)
		}
	})
}

// freeze puts a process beyond the reach of SIGKILL, as a dead file server would.
// Only the freezer of cgroups v1 can.
func freeze(t *testing.T, pid string) (thaw func()) {
	own := regexp.MustCompile(`(?m):freezer:(.*)$`).FindStringSubmatch(nodetest.Read(t, "/proc/self/cgroup"))
	if own == nil {
		t.Skip("this machine has no freezer of cgroups v1")
	}
	parent := filepath.Join("/sys/fs/cgroup/freezer", own[1])
	dir, err := os.MkdirTemp(parent, "bobbin-test")
	if err != nil {
		t.Skip(err)
	}
	set := func(file, value string) { nodetest.Must(t, os.WriteFile(filepath.Join(dir, file), []byte(value), 0)) }
	thaw = func() { set("freezer.state", "THAWED") }
	t.Cleanup(func() {
		thaw()
		_ = os.WriteFile(parent+"/cgroup.procs", []byte(pid), 0) // if the test failed with it alive
		nodetest.Eventually(t, "the freezer is removed", func() bool { return os.Remove(dir) == nil })
	})
	set("cgroup.procs", pid)
	set("freezer.state", "FROZEN")
	nodetest.Eventually(t, "it is frozen", func() bool { return nodetest.Read(t, dir+"/freezer.state") == "FROZEN\n" })
	return thaw
}

func TestProcessThatOutlivesSIGKILL(t *testing.T) {
	t.Parallel()
	for name, uid := range map[string]int{"under root": 0, "under an ordinary user": 7001} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			nodetest.NeedRoot(t)
			c := newCluster(t).brisk()
			binary := filepath.Join(c.dir, "bobbin")
			nodetest.Must(t, exec.Command("install", "-m", "755", os.Args[0], binary).Run())
			nodetest.Must(t, os.Chown(c.dir, uid, uid))
			c.credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(uid)}
			daemon := c.startDaemon(binary)

			stuck := c.script(`sleep 600 & until [ "$(</proc/$!/comm)" = sleep ]; do sleep 0.01; done; echo $!; sleep 600`).ID
			pid := c.printed(stuck, 1)[0]
			thaw := freeze(t, pid)
			nodetest.Must(t, stop(c.client, stuck))
			c.await("the process is named", func() bool { return strings.Contains(c.live[stuck].Diagnostics, "process "+pid+" (sleep)") })
			c.expect(c.launch(command("true")), exit.Success)
			c.with(func() {
				if len(c.live) != 1 || c.ended[stuck].Ended {
					t.Errorf("these hold room: %v", c.live)
				}
			})
			thaw()
			c.expect(stuck, exit.KilledByMaster)
			c.order(func(o *protocol.Orders) { o.Action = protocol.Shutdown })
			nodetest.Must(t, daemon.Wait())
		})
	}
}

func TestScenarioManyShortContainersLeaveNothing(t *testing.T) {
	eitherWay(t, func(t *testing.T, c *cluster) {
		const atOnce, rounds, each = 4, 2, 100
		daemon := c.startDaemon(os.Args[0])
		for round := range rounds {
			var group errgroup.Group
			group.SetLimit(atOnce)
			for range each {
				group.Go(func() error {
					g := c.grant()
					if err := start(c.client, c.sign(g), command("true")); err != nil {
						return err
					}
					c.expect(g.ID, exit.Success)
					return nil
				})
			}
			nodetest.Must(t, group.Wait())
			nodetest.Eventually(t, fmt.Sprint("round ", round, " leaves no record, folder or descriptor"), func() bool {
				files := 0
				for _, dir := range append(c.settings.LocalDirs, c.settings.RecoveryDir) {
					_ = filepath.WalkDir(dir, func(string, fs.DirEntry, error) error { files++; return nil })
				}
				return files < each/2 && len(proc.Numbered(fmt.Sprint("/proc/", daemon.Process.Pid, "/fd"))) < each/2
			})
		}
		c.order(func(o *protocol.Orders) { o.EndApps = []id.App{attempt.App} })
		c.await("the node has heard", func() bool { return c.orders == nil })
		c.with(func() {
			if c.mostStatuses > min(2*atOnce, core.MaxStatuses) {
				t.Errorf("a heartbeat held %d statuses", c.mostStatuses)
			}
		})
	})
}
