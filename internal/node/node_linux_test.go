package node_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/token"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/launch"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

func command(text string) protocol.Launch { return protocol.Launch{Command: []string{text}} }

func (c *cluster) expect(container id.Container, want exit.Status, diagnostics ...string) {
	c.t.Helper()
	status := c.awaitEnd(container)
	if status.Exit != want {
		c.t.Errorf("%v ended with %v, want %v: %s", container, status.Exit, want, status.Diagnostics)
	}
	for _, part := range diagnostics {
		if !strings.Contains(status.Diagnostics, part) {
			c.t.Errorf("the diagnostics lack %q: %s", part, status.Diagnostics)
		}
	}
	if _, err := os.Lstat(filepath.Join(c.appDir(), container.String())); err == nil {
		c.t.Errorf("%v was reported before its folder was gone", container)
	}
}

func (c *cluster) file(name, text string) protocol.File {
	path := filepath.Join(c.dir, filepath.Base(name))
	nodetest.Must(c.t, os.WriteFile(path, []byte(text), 0o600))
	info, err := os.Stat(path)
	nodetest.Must(c.t, err)
	return protocol.File{Name: name, Source: url.URL{Scheme: "file", Path: path}, Kind: protocol.Plain, Modified: info.ModTime()}
}

func TestContainerRunsItsFilesAndLeavesOnlyLogs(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	container := c.launch(protocol.Launch{
		Command: []string{"bin/greet", "{{USER}}"},
		Files:   []protocol.File{c.file("bin/greet", "#!/bin/sh\necho hello $1; mkdir -p a/b; chmod 0 a/b a .\n")},
	})
	c.expect(container, exit.Success)
	c.order(func(o *protocol.Orders) { o.EndApps = []id.App{attempt.App} })
	nodetest.Eventually(t, "the application's folder is gone", func() bool {
		_, err := os.Lstat(c.appDir())
		return err != nil
	})

	anyone := c.dial(nil)
	list, err := rpc.ListLogs.Call(t.Context(), anyone, &bobbinpb.ListLogsRequest{ApplicationId: wire.EncodeApp(attempt.App)})
	nodetest.Must(t, err)
	if logs := list.GetContainers(); len(logs) != 1 || !logs[0].GetEnded() || len(logs[0].GetFiles()) != 2 {
		t.Errorf("listed %v", logs)
	}
	if answer := c.read(container, 0, false); string(answer.GetChunks()[0].GetData()) != "hello ada\n" || !answer.GetComplete() {
		t.Errorf("read %v", answer)
	}
	page, err := http.Get(wire.LogURL(c.node.ID(), c.node.HTTPPort(), container, "ada") + "/stdout")
	nodetest.Must(t, err)
	defer page.Body.Close()
	if text, _ := io.ReadAll(page.Body); string(text) != "hello ada\n" {
		t.Errorf("the page says %q", text)
	}
	if err := start(c.client, c.sign(c.grant()), command("true")); !errors.Is(err, protocol.ErrBadToken) {
		t.Errorf("a start after the application's end: %v", err)
	}
}

func TestFailuresNameTheirCause(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	c.expect(c.launch(command("seq 100000 >&2; echo out of cheese >&2; exit 3")), 3, "exit code 3", "out of cheese")
	c.expect(c.launch(command("echo no heap 2><LOG_DIR>/task.err >&2; exit 1")), 1, "task.err", "no heap")
	c.expect(c.launch(command("no-such-program")), 127, "no-such-program")
	c.expect(c.launch(command(`kill -KILL \$\$`)), 137, "signal 9")
	c.expect(c.launch(command(`kill -KILL \$PPID; sleep 600`)), 154, "shim")
	c.expect(c.launch(protocol.Launch{}), exit.Invalid, "no command")
	missing := c.file("job.jar", "")
	nodetest.Must(t, os.Remove(missing.Source.Path))
	c.expect(c.launch(protocol.Launch{Command: []string{"true"}, Files: []protocol.File{missing}}), exit.Invalid, "job.jar", "no such file")
}

func TestEachKillHasItsStatus(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	const forever = "echo up; sleep 600"
	stopped, killed, signalled, outlived, unstarted := c.run(forever), c.run(forever), c.run(forever), c.run(forever), c.grant()
	nodetest.Must(t, stop(c.client, stopped))
	c.expect(stopped, exit.KilledByMaster)
	c.order(func(o *protocol.Orders) { o.Kill = []id.Container{killed, unstarted.ID} })
	c.expect(killed, exit.KilledByManager)
	c.expect(unstarted.ID, exit.Aborted)
	if err := start(c.client, c.sign(unstarted), command("true")); !errors.Is(err, protocol.ErrBadToken) {
		t.Errorf("a start after the kill: %v", err)
	}
	_, err := rpc.NodeSignalToContainer.Call(t.Context(), c.client, wire.EncodeSignal(protocol.ContainerSignal{ID: signalled, Signal: protocol.GracefulShutdown}))
	nodetest.Must(t, err)
	c.expect(signalled, 143)
	c.order(func(o *protocol.Orders) { o.EndApps = []id.App{attempt.App} })
	c.expect(outlived, exit.KilledAfterApp)
}

func TestBadTokensStartNothing(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	var forger token.Keyring
	forger.Add(token.NewKey(c.containerKeys.Current().ID))
	forger.Add(token.NewKey(c.nodeKeys.Current().ID))
	altered := func(change func(*protocol.Grant)) *yarnpb.Token {
		g := c.grant()
		change(&g)
		return c.sign(g)
	}
	good := func() *yarnpb.Token { return c.sign(c.grant()) }
	elsewhere := id.Node{Host: "127.0.0.1", Port: 1}
	stranger := id.Attempt{App: id.App{Cluster: 1, Seq: 1}, Seq: 1}
	enlarged := altered(func(g *protocol.Grant) { g.Size = resource.Of(8192, 8) })
	enlarged.Password = good().Password
	used := c.grant()
	nodetest.Must(t, start(c.client, c.sign(used), command("exit 5")))
	c.expect(used.ID, 5)

	witness := filepath.Join(c.dir, "started")
	touch := command("touch " + witness)
	for name, test := range map[string]struct {
		err  error
		want protocol.Cause
	}{
		"forged":               {start(c.client, forger.SignGrant(c.codec(), c.grant()), touch), protocol.ErrBadToken},
		"altered":              {start(c.client, enlarged, touch), protocol.ErrBadToken},
		"absent":               {start(c.client, nil, touch), protocol.ErrBadToken},
		"expired":              {start(c.client, altered(func(g *protocol.Grant) { g.Expires = time.Now() }), touch), protocol.ErrBadToken},
		"reused":               {start(c.client, c.sign(used), touch), protocol.ErrBadToken},
		"for another node":     {start(c.client, altered(func(g *protocol.Grant) { g.Node = elsewhere }), touch), protocol.ErrBadToken},
		"stale":                {start(c.client, altered(func(g *protocol.Grant) { g.Lease-- }), touch), protocol.ErrStaleGrant},
		"no node token":        {start(c.dial(nil), good(), touch), protocol.ErrDenied},
		"another's node token": {start(c.dial(c.nodeToken(stranger)), good(), touch), protocol.ErrDenied},
		"another's stop":       {stop(c.dial(c.nodeToken(stranger)), used.ID), protocol.ErrDenied},
		"another node's token": {start(c.dial(c.nodeKeys.SignNode(token.NodeAccess{Attempt: attempt, Node: elsewhere})), good(), touch), protocol.ErrBadToken},
		"unknown service":      {start(c.client, good(), protocol.Launch{Command: touch.Command, Services: []protocol.ServiceData{{Service: "x"}}}), protocol.ErrUnknownService},
	} {
		if !errors.Is(test.err, test.want) {
			t.Errorf("%s: got %v, want %v", name, test.err, test.want)
		}
	}
	if err := start(c.dial(forger.SignNode(token.NodeAccess{Attempt: attempt, Node: c.nodeID()})), good(), touch); err == nil {
		t.Error("a forged node token was taken")
	}

	statuses, err := rpc.GetContainerStatuses.Call(t.Context(), c.client, &yarnpb.GetContainerStatusesRequest{ContainerId: []*yarnpb.ContainerId{wire.EncodeContainer(used.ID)}})
	if nodetest.Must(t, err); len(statuses.GetStatus()) != 1 || statuses.GetStatus()[0].GetExitStatus() != 5 {
		t.Errorf("the status after a refused reuse is %v", statuses)
	}
	nodetest.Must(t, c.node.Shutdown())
	if _, err := os.Stat(witness); err == nil || len(c.ended) != 1 {
		t.Errorf("something ran: %v", c.ended)
	}
}

func TestResizeByEitherRoute(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	g := c.grant()
	nodetest.Must(t, start(c.client, c.sign(g), command("sleep 600")))
	update := func(g protocol.Grant) error {
		answer, err := rpc.UpdateContainer.Call(t.Context(), c.client, &yarnpb.ContainerUpdateRequest{UpdateContainerToken: []*yarnpb.Token{c.sign(g)}})
		return firstFailure(answer.GetFailedRequests(), err)
	}
	g.Size, g.Version = resource.Of(256, 1), 1
	c.order(func(o *protocol.Orders) { o.Resize = []protocol.Grant{g} })
	c.await("the first size is reported", func() bool { return c.live[g.ID].Size == g.Size })
	nodetest.Must(t, update(g))
	old := g
	g.Size, g.Version = resource.Of(512, 2), 2
	nodetest.Must(t, update(g))
	c.await("the second size is reported", func() bool { return c.live[g.ID].Size == g.Size })
	if err := update(old); !errors.Is(err, protocol.ErrBadToken) {
		t.Errorf("an old version: %v", err)
	}
}

func TestPacedOutputWaitsForItsReaderAcrossARestart(t *testing.T) {
	const totalBytes = 3 * launch.PaceWindowBytes
	c := startCluster(t)
	container := c.run(fmt.Sprint("head -c ", totalBytes, " /dev/zero"), protocol.Variable{Name: "BOBBIN_PACED_OUTPUT", Value: "1"})
	written := func() int64 {
		info, err := os.Stat(c.logFile(container, "stdout"))
		nodetest.Must(t, err)
		return info.Size()
	}
	nodetest.Eventually(t, "the window is full", func() bool { return written() >= launch.PaceWindowBytes })
	nodetest.Must(t, c.node.Close())
	c.startNode()
	if written() != launch.PaceWindowBytes {
		t.Fatalf("%d bytes were written with no reader", written())
	}
	var offset int64
	for complete := false; !complete; {
		answer := c.read(container, offset, true)
		offset, complete = offset+int64(len(answer.GetChunks()[0].GetData())), answer.GetComplete()
	}
	if c.expect(container, exit.Success); offset != totalBytes {
		t.Errorf("read %d bytes of %d", offset, totalBytes)
	}
}

func TestHeartbeatsCarryUsageWithoutADoorbell(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.server.Close()
	c.settings.Managers[0] = c.serve("127.0.0.1:0", false)
	c.interval, c.settings.MeasureInterval = 20*time.Millisecond, 50*time.Millisecond
	c.startNode()
	container := c.run("echo up; (setsid dd if=/dev/zero of=/dev/null bs=32M &); sleep 600")
	c.await("an orphan's memory and CPU are counted", func() bool {
		return c.usage.Containers.MemoryMB >= 32 && c.usage.Containers.Cores > 0 && c.usage.Machine.MemoryMB >= 32 && c.usage.Machine.Cores > 0
	})
	c.order(func(o *protocol.Orders) { o.Kill = []id.Container{container} })
	c.expect(container, exit.KilledByManager)
	c.await("the usage falls", func() bool { return c.usage.Containers == protocol.Usage{} })
}

func TestScenarioKillsAtRandomMomentsLeaveNothing(t *testing.T) { eitherWay(t, killAtRandom) }

func killAtRandom(t *testing.T, c *cluster) {
	c.settings.Grace = 10 * time.Millisecond
	c.startNode()
	commands := []string{
		"true", "sleep 600", "trap '' TERM; sleep 600", "setsid sleep 600 & sleep 0.01",
		"(env -i setsid sleep 600 &); sleep 600", "while :; do mkdir -p a/b/c; rm -r a; done",
	}
	files := make([]protocol.File, 40)
	for i := range files {
		files[i] = c.file(fmt.Sprint("lib/", i), strings.Repeat("x", 1<<18))
	}
	const workers, each = 4, 50
	var group sync.WaitGroup
	for worker := range uint64(workers) {
		group.Go(func() {
			random := rand.New(rand.NewPCG(2, worker))
			for range each {
				g, launch := c.grant(), command(commands[random.IntN(len(commands))])
				launch.Files = files[random.IntN(len(files)):][:random.IntN(2)]
				kill := func() { c.order(func(o *protocol.Orders) { o.Kill = append(o.Kill, g.ID) }) }
				if random.IntN(2) == 0 {
					kill = func() { _ = stop(c.client, g.ID) } // had it failed, the container would not end
				}
				// From before the start has arrived to after a short command has ended.
				time.AfterFunc(time.Duration(random.Int64N(256<<random.IntN(9)))*time.Microsecond, kill)
				if err := start(c.client, c.sign(g), launch); err != nil && !errors.Is(err, protocol.ErrBadToken) {
					t.Error(err)
				}
				status := c.awaitEnd(g.ID)
				if e := status.Exit; e != exit.Success && e != exit.Aborted && e != exit.KilledByMaster && e != exit.KilledByManager {
					t.Errorf("%q ended with %v: %s", launch.Command, e, status.Diagnostics)
				}
				nodetest.NoSurvivors(t, filepath.Join(c.appDir(), g.ID.String()))
			}
		})
	}
	group.Wait()

	nodetest.NoSurvivors(t, c.dir)
	ends := map[exit.Status]int{}
	c.with(func() {
		for _, status := range c.ended {
			ends[status.Exit]++
		}
		if len(c.live) > 0 || len(c.ended) != workers*each {
			t.Errorf("%d containers ended, and these hold capacity: %v", len(c.ended), c.live)
		}
	})
	t.Log(ends)
	if folders, _ := filepath.Glob(filepath.Join(c.appDir(), "container_*")); len(folders) > 0 {
		t.Errorf("folders were left: %v", folders)
	}
	nodetest.Eventually(t, "every record is gone", func() bool {
		records, err := os.ReadDir(filepath.Join(c.settings.RecoveryDir, "containers"))
		return err == nil && len(records) == 0
	})
}

func TestAsOrdinaryUser(t *testing.T) {
	t.Parallel()
	nodetest.AsOrdinaryUser(t, "LeavesOnlyLogs|Adopts")
}
