package cli_test

import (
	"fmt"
	"regexp"
	"syscall"
	"testing"
)

func (w *world) nodeIDs() (ids []string) {
	w.Helper()
	var nodes []struct{ ID string }
	w.bobbin("node", "-list", "-all", "--json").decode(&nodes)
	for _, n := range nodes {
		ids = append(ids, n.ID)
	}
	return ids
}

func (w *world) wantNode(node, state string) result {
	w.Helper()
	return w.bobbin("node", "-status", node).exits(0).shows("Node-State : " + state + "\n")
}

// awaitOutput repeats a command until it prints a pattern.
func (w *world) awaitOutput(pattern string, args ...string) (r result) {
	w.Helper()
	w.eventually(func() error {
		if r = w.bobbin(args...); !regexp.MustCompile(pattern).MatchString(r.stdout) {
			return fmt.Errorf("%q never printed %q:\n%s%s", args, pattern, r.stdout, r.stderr)
		}
		return nil
	})
	return r
}

// betweenMapsAndReduces leaves a job with its master on one node, the output of
// all its maps on the second, and reduces that wait for the third, which is drained.
// The second is draining, with no deadline.
func betweenMapsAndReduces(m mapReduce) (job *process, app, mapped, spare string) {
	m.up("--nodes", "3", "--node-memory", "512m")
	nodes := m.nodeIDs()
	mapped, spare = nodes[1], nodes[2]
	m.bobbin("node", "drain", mapped, "--wait").exits(0)
	m.bobbin("node", "drain", spare, "--wait").exits(0)
	job = m.start(m.args([]string{"m4"}, "mapreduce.map.memory.mb=512", "mapreduce.reduce.memory.mb=512", "mapreduce.job.reduce.slowstart.completedmaps=1")...)
	app = job.said(appPattern)
	m.awaitState(app, "RUNNING")
	m.bobbin("node", "resume", mapped).exits(0).prints(mapped + " is RUNNING.\n")
	m.awaitHeld()
	m.bobbin("node", "drain", mapped, "--timeout", "never").exits(0).
		shows(`is DECOMMISSIONING\. It waits, with no deadline, for 1 application:\n  ` + app + " of user ada has 1 container there")
	m.release(1)
	m.awaitMaster(app, "recorded tasks=5")
	return job, app, mapped, spare
}

func TestANodeIsDrainedBetweenTheMapsAndTheReduces(t *testing.T) {
	t.Parallel()
	t.Run("it waits for the job", func(t *testing.T) {
		m := newMapReduce(newWorld(t))
		job, app, mapped, spare := betweenMapsAndReduces(m)
		m.awaitOutput(`until \d+-.*\n  `+app+" of user ada may still need the data", "node", "drain", mapped, "--timeout", "1h")
		m.wantNode(mapped, "DECOMMISSIONING").shows(app)
		m.awaitOutput("take no work: 1 draining, 1 drained.\n  "+mapped+" is draining", "why", app)
		drain := m.start("node", "drain", mapped, "--wait")
		drain.line()
		m.bobbin("node", "resume", spare).exits(0)
		job.wait().exits(0)
		drain.wait().exits(0).shows(mapped + " is DECOMMISSIONED")
		m.wantOutput()
		m.wantRan("m0 m1 m2 m3 m4 r0 r1")
	})
	t.Run("past its deadline the maps run again", func(t *testing.T) {
		m := newMapReduce(newWorld(t))
		job, _, mapped, spare := betweenMapsAndReduces(m)
		m.bobbin("node", "drain", mapped, "--timeout", "0", "--wait").exits(0).shows("is DECOMMISSIONED")
		m.bobbin("node", "resume", spare).exits(0)
		job.wait().exits(0)
		m.wantOutput()
		m.wantRan("m0 m0 m1 m1 m2 m2 m3 m3 m4 m4 r0 r1")
	})
}

func TestADrainedNodeStaysOutUntilItIsResumed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	up, _ := w.up()
	node := w.nodeIDs()[0]
	w.bobbin("node", "drain", "nowhere").exits(1).says("no node nowhere has registered")
	w.bobbin("node", "drain", node, "--timeout", "soon").exits(2).says("is not a time")
	w.bobbin("node", "drain", "--help").exits(0).shows("--wait")
	var drains []struct{ ID, State string }
	if w.bobbin("node", "drain", "127.0.0.1", "--wait", "--json").decode(&drains); len(drains) != 1 || drains[0].ID != node || drains[0].State != "DECOMMISSIONED" {
		t.Fatalf("%+v", drains)
	}

	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		up.stop(signal)
		up, _ = w.up()
		w.wantNode(node, "DECOMMISSIONED").shows("until it is resumed")
	}
	run := w.start("run", "--", "echo", "back")
	run.said("take no work: 1 drained")
	w.bobbin("node", "resume", "127.0.0.1").exits(0).prints(node + " is RUNNING.\n")
	run.wait().exits(0).prints("back\n")
}

func TestUpGoesOnWithoutAnExcludedNode(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("conf/excluded", "", 0o644)
	args := []string{"--nodes", "2", "--conf", w.smallCluster("yarn.resourcemanager.nodes.exclude-path", "excluded")}
	up, _ := w.up(args...)
	node := w.nodeIDs()[0]
	w.write("conf/excluded", node, 0o644)
	w.bobbin("rmadmin", "-refreshNodes").exits(0)
	w.bobbin("run", "--", "true").exits(0)
	up.stop(syscall.SIGTERM).exits(0)

	w.up(args...)
	w.wantNode(node, "DECOMMISSIONED").shows("files keep it out")
}

func TestRefreshNodesDecommissionsGracefully(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("conf/excluded", "", 0o644)
	w.up("--conf", w.smallCluster("yarn.resourcemanager.nodes.exclude-path", "excluded"))
	node := w.nodeIDs()[0]
	gate, open := w.gate("gate")
	run := w.start(sh("echo started; read <" + gate + "; echo done")...)
	run.line()

	w.write("conf/excluded", "127.0.0.1 *\n", 0o644)
	w.bobbin("rmadmin", "-refreshNodes").exits(255).says(`stay as they were: .*excluded:1: "\*" is not a host`)
	w.write("conf/excluded", "127.0.0.1 # for repair\n", 0o644)
	w.bobbin("rmadmin", "-refreshNodes", "-g").exits(255).says("either -client")
	w.bobbin("rmadmin", "-refreshNodes", "-server").exits(255).says("go with -g")
	w.bobbin("rmadmin", "-refreshNodes", "-g", "-server").exits(0)
	w.wantNode(node, "DECOMMISSIONING").shows("with no deadline")
	w.bobbin("node", "resume", node).exits(1).says("exclude-path")

	refresh := w.start("rmadmin", "-refreshNodes", "-g", "600", "-client")
	if line := refresh.line(); line != "Nodes '"+node+"' are still decommissioning." {
		t.Fatal(line)
	}
	w.write("conf/excluded", "", 0o644)
	w.bobbin("rmadmin", "-refreshNodes").exits(0)
	refresh.wait().exits(0).shows("Graceful decommissioning completed")
	w.wantNode(node, "RUNNING")
	open(1)
	run.wait().exits(0).prints("done\n")
}
