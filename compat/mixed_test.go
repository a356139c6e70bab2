//go:build compat

package compat

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
)

// TestMovingFromHadoop follows docs/mixed-cluster.md, from a cluster that is all
// Hadoop's to one that is all Bobbin's. Each step builds on the one before.
func TestMovingFromHadoop(t *testing.T) {
	isolate(t, func(t *testing.T) {
		m := newMove(t)
		for _, step := range []struct {
			name string
			run  func(*testing.T)
		}{
			{"run on Hadoop's manager and node", m.runOnHadoop},
			{"a master of one's own on Hadoop", m.runOwnMaster},
			{"the manager is swapped under the node", m.swapManager},
			{"Hadoop's master libraries on Hadoop's node", m.useJavaMaster},
			{"a node of Bobbin's joins", m.addNode},
			{"with no shared storage a job keeps to it", m.runUnstaged},
			{"a job on both nodes outlives the manager", m.restartManager},
			{"a kill reaches both nodes", m.killJob},
			{"Spark on both nodes", m.runSpark},
			{"the last node is swapped", m.swapNode},
		} {
			if !t.Run(step.name, step.run) {
				return
			}
		}
	})
}

// move is a cluster on its way from Hadoop's daemons to Bobbin's.
type move struct {
	*cluster
	whole            *testing.T // the daemons last as long as it does
	hdfs             *hdfsCluster
	at               conf.Addresses
	manager, node    *daemon
	oldNode, newNode string // their ids; the old one starts out as Hadoop's
	oldConf          string
}

func newMove(t *testing.T) *move {
	m := &move{
		cluster: &cluster{dir: nodetest.NodeDir(t)}, whole: t, oldNode: freeAddress(), newNode: freeAddress(),
		at: conf.Addresses{Client: freeAddress(), Scheduler: freeAddress(), Tracker: freeAddress(), Admin: freeAddress(), Web: freeAddress()},
	}
	m.oldNode = strings.Replace(m.oldNode, "127.0.0.1", "localhost", 1) // Hadoop's node looks its name up
	m.hdfs, m.web = startHDFS(t, "/rack"), "http://"+m.at.Web
	m.conf, m.oldConf = m.configure("manager", nil), m.configureNode("old", m.oldNode)
	m.manager = m.startHadoop(m.conf, "resourcemanager.ResourceManager")
	m.node = m.startHadoop(m.oldConf, "nodemanager.NodeManager")
	m.awaitNodes(t, m.oldNode+" 3.5.0")
	return m
}

// configure writes one machine's configuration, which serves Hadoop's daemon and Bobbin's alike.
func (m *move) configure(machine string, more map[string]string) string {
	confDir := configure(m.whole, filepath.Join(m.dir, machine), m.hdfs.conf, m.at)
	site := map[string]string{
		"yarn.log-aggregation-enable":                             "true",
		"yarn.resourcemanager.connect.retry-interval.ms":          "200",
		"yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": "200",
		"yarn.scheduler.minimum-allocation-mb":                    "128",
		"bobbin.nodemanager.allowed-system-users":                 username(m.whole),
	}
	maps.Copy(site, more)
	addProperties(m.whole, filepath.Join(confDir, "yarn-site.xml"), site)
	addProperties(m.whole, filepath.Join(confDir, "capacity-scheduler.xml"), map[string]string{
		"yarn.scheduler.capacity.root.queues": "default", "yarn.scheduler.capacity.root.default.capacity": "100",
		"yarn.scheduler.capacity.maximum-am-resource-percent": "1",
	})
	return confDir
}

func (m *move) configureNode(machine, address string) string {
	host, _, _ := strings.Cut(address, ":")
	return m.configure(machine, map[string]string{
		"mapreduce.shuffle.port":               "0",
		"yarn.nodemanager.hostname":            host,
		"yarn.nodemanager.address":             address,
		"yarn.nodemanager.webapp.address":      freeAddress(),
		"yarn.nodemanager.localizer.address":   freeAddress(),
		"yarn.nodemanager.log-dirs":            filepath.Join(m.dir, machine, "logs"),
		"yarn.nodemanager.resource.memory-mb":  "3072",
		"yarn.nodemanager.resource.cpu-vcores": "8",
		// Only Spark's JVMs need this. Ours fit within the usual 2.1.
		"yarn.nodemanager.vmem-check-enabled": fmt.Sprint(!*full),

		"yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage": "100",
	})
}

// daemon is a running manager or node.
type daemon struct {
	cmd    *exec.Cmd
	exited chan struct{}
}

func (d *daemon) stop(signal syscall.Signal) {
	_ = d.cmd.Process.Signal(signal) // it may have ended already
	<-d.exited
}

func (m *move) startDaemon(confDir, name string, args ...string) *daemon {
	t := m.whole
	log, err := os.CreateTemp(m.dir, "log")
	must(t, err)
	defer log.Close()
	d := &daemon{cmd: commandUntil(context.Background(), name, args...), exited: make(chan struct{})}
	d.cmd.Dir, d.cmd.Stdout, d.cmd.Stderr = filepath.Dir(confDir), log, log
	d.cmd.Env = append(os.Environ(), "YARN_CONF_DIR=", "HADOOP_CONF_DIR="+confDir)
	must(t, d.cmd.Start())
	go func() {
		defer close(d.exited)
		_ = d.cmd.Wait() // it reports the signal that stops it
	}()
	t.Cleanup(func() {
		d.stop(syscall.SIGTERM)
		if text, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("the end of the log of %s:\n%s", args[len(args)-1], text[max(len(text)-4000, 0):])
		}
	})
	return d
}

func (m *move) startHadoop(confDir, class string) *daemon {
	self, err := os.Hostname()
	must(m.whole, err)
	hosts := filepath.Join(confDir, "hosts")
	must(m.whole, os.WriteFile(hosts, []byte("127.0.0.1 localhost "+self+"\n"), 0o644))
	return m.startDaemon(confDir, "java", append(javaOptions(m.whole, confDir), "-Djdk.net.hosts.file="+hosts, "org.apache.hadoop.yarn.server."+class)...)
}

// awaitNodes waits until these are the running nodes, each given as its id and its version.
func (m *move) awaitNodes(t *testing.T, want ...string) {
	t.Helper()
	slices.Sort(want)
	eventually(t, func() error {
		body, err := getJSON[struct {
			Nodes struct {
				Node []struct{ ID, Version string }
			}
		}](m.web, "/nodes?states=RUNNING")
		var got []string
		for _, n := range body.Nodes.Node {
			got = append(got, n.ID+" "+n.Version)
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			return fmt.Errorf("the nodes are %q, want %q: %w", got, want, err)
		}
		return nil
	})
}

func (m *move) wantNothingStaged(t *testing.T) {
	t.Helper()
	dir := m.hdfs.path(t, ".bobbinStaging")
	if left, err := dir.FS.List(t.Context(), dir.Path); err != nil || len(left) > 0 {
		t.Errorf("%v holds %v: %v", dir, left, err)
	}
}

func wantLines(t *testing.T, text string, want ...string) {
	t.Helper()
	if got := strings.Split(strings.TrimSpace(text), "\n"); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("got the lines %q, want %q in any order", got, want)
	}
}

func (m *move) runOnHadoop(t *testing.T) {
	dir := t.TempDir()
	must(t, os.MkdirAll(filepath.Join(dir, "data"), 0o755))
	must(t, os.WriteFile(filepath.Join(dir, "data", "word"), []byte("shipped"), 0o644))
	must(t, os.WriteFile(filepath.Join(dir, "task.sh"), []byte("#!/bin/sh\necho \"$RANK of $WORLD_SIZE: $(cat data/word) $1\"; echo aside >&2\n"), 0o755))
	const awkward = `a$HOME"b' {{C}} <LOG_DIR>`
	r := run(t, 0, m.bobbin(t, "run", "--gang", "-n", "2", "--file", dir+"/task.sh", "--file", dir+"/data", "--", "./task.sh", awkward))
	wantLines(t, r.stdout, "0 of 2: shipped "+awkward, "1 of 2: shipped "+awkward)
	wantText(t, r.stderr, "aside\n", "has no gangs", "2 tasks succeeded")
	m.wantNothingStaged(t)

	// With no shared file system named, the node fetches our binary from where it is.
	// The reader holds back until the node has moved the logs to HDFS, and must still get them all.
	local := m.configure("client", map[string]string{"fs.defaultFS": "file:///", "yarn.nodemanager.remote-app-log-dir": m.hdfs.url + "/tmp/logs"})
	slow := m.bobbin(t, "run", "--conf", local, "--name", "slow", "--", "sh", "-c", "seq 1000000; exit 3")
	stdout := &heldWriter{released: make(chan struct{})}
	var stderr strings.Builder
	slow.Stdout, slow.Stderr = stdout, &stderr
	must(t, slow.Start())
	a := m.await(t, "slow", func(a app) bool { return a.State == "FINISHED" })
	m.awaitAggregation(t, a.ID)
	close(stdout.released)
	_ = slow.Wait() // it reports the exit code
	if want := run(t, 0, command(t, "seq", "1000000")).stdout; slow.ProcessState.ExitCode() != 3 || stdout.text.String() != want {
		t.Errorf("it ended with %v after %d of %d bytes:\n%s", slow.ProcessState, stdout.text.Len(), len(want), &stderr)
	}
	wantText(t, stderr.String(), "every node must see "+bobbinPath(), "task 0 failed with exit code 3")
}

// heldWriter takes nothing until it is released.
type heldWriter struct {
	released chan struct{}
	text     strings.Builder
}

func (w *heldWriter) Write(p []byte) (int, error) {
	<-w.released
	return w.text.Write(p)
}

// awaitAggregation waits until Hadoop's node has moved an application's logs.
func (m *move) awaitAggregation(t *testing.T, id string) {
	t.Helper()
	eventually(t, func() error {
		if _, err := os.Stat(filepath.Join(m.dir, "old", "logs", id)); !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("the node still has the logs of %s: %w", id, err)
		}
		return nil
	})
}

func (m *move) runOwnMaster(t *testing.T) {
	program := filepath.Join(t.TempDir(), "each")
	build := command(t, "go", "build", "-o", program, "../examples/each")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	run(t, 0, build)
	each := command(t, program, `exit "$1"`, "0", "5")
	each.Env = m.bobbin(t).Env
	if said := run(t, 1, each).stdout; !strings.HasSuffix(said, " FAILED\n5: exit code 5\n") {
		t.Errorf("it said:\n%s", said)
	}
}

func (m *move) startManager() {
	m.manager = m.startDaemon(m.conf, bobbinPath(), "resourcemanager", "--insecure")
}

func (m *move) swapManager(t *testing.T) {
	pids := filepath.Join(t.TempDir(), "pids")
	run(t, 0, m.bobbin(t, "run", "--detach", "--", "sh", "-c", sleeper(pids)))
	leftovers := awaitSleepers(t, pids, 1)

	m.manager.stop(syscall.SIGTERM)
	m.startManager()
	m.awaitNodes(t, m.oldNode+" 3.5.0")
	awaitGone(t, leftovers)
	staging := m.hdfs.path(t, ".bobbinStaging") // which only a master or an attached client clears
	must(t, staging.FS.RemoveAll(t.Context(), staging.Path))

	r := run(t, 4, m.bobbin(t, "run", "--name", "first", "--", "sh", "-c", `echo "$NM_HOST:$NM_PORT"; exit 4`))
	wantLines(t, r.stdout, m.oldNode)
	a := m.wantEnd(t, "first", "FINISHED", "FAILED")
	m.awaitAggregation(t, a.ID)
	wantText(t, m.logs(t, a.ID), "\n"+m.oldNode+"\n")
}

func (m *move) useJavaMaster(t *testing.T) {
	wantText(t, run(t, 0, java(t, m.conf, "UnmanagedMaster")).stdout, "granted 256\nforged: InvalidToken\n", "status RUNNING\ngrown 512\nended -105\n")
	m.wantEnd(t, "unmanaged", "FINISHED", "SUCCEEDED")
}

// addNode first submits a job that needs one of Bobbin's nodes.
func (m *move) addNode(t *testing.T) {
	pi := m.bobbin(t, "mapreduce", "pi", "-D", "mapreduce.job.name=pi", "2", "1000")
	var output strings.Builder
	pi.Stdout, pi.Stderr = &output, &output
	must(t, pi.Start())
	m.await(t, "pi", func(a app) bool { return strings.Contains(a.Diagnostics, "cannot run on Hadoop's NodeManagers") })

	m.startDaemon(m.configureNode("new", m.newNode), bobbinPath(), "nodemanager", "--insecure")
	if err := pi.Wait(); err != nil {
		t.Fatalf("%v:\n%s", err, &output)
	}
	wantText(t, output.String(), "3.14")
	m.wantEnd(t, "pi", "FINISHED", "SUCCEEDED")
}

// runUnstaged has tasks that would take a node each, if they could.
func (m *move) runUnstaged(t *testing.T) {
	local := m.configure("unshared", map[string]string{"fs.defaultFS": "file:///"})
	r := run(t, 0, m.bobbin(t, onBothNodes("unstaged", "test -s train.py", "--conf", local, "--file", trainingExample)...))
	wantLines(t, r.stdout, "on "+m.newNode, "on "+m.newNode)
	wantText(t, r.stderr, "keeps to Bobbin's nodes")
}

// onBothNodes returns the arguments of a job with a task on each node, which says where it is and then runs a script.
func onBothNodes(name, script string, flags ...string) []string {
	return slices.Concat([]string{"run", "--name", name, "-n", "2", "--memory", "2g"}, flags, []string{"--", "sh", "-c", `echo "on $NM_HOST:$NM_PORT"; ` + script})
}

// awaitBothTasks reads the logs of such a job, from both kinds of node, until both tasks have begun.
func (m *move) awaitBothTasks(t *testing.T, name string) app {
	t.Helper()
	a := m.await(t, name, func(a app) bool { return a.RunningContainers == 3 })
	eventually(t, func() error {
		logs, err := m.bobbin(t, "logs", "-applicationId", a.ID).CombinedOutput()
		if err != nil || !strings.Contains(string(logs), "\non "+m.oldNode+"\n") || !strings.Contains(string(logs), "\non "+m.newNode+"\n") {
			return fmt.Errorf("%w:\n%s", err, logs)
		}
		return nil
	})
	return a
}

func (m *move) restartManager(t *testing.T) {
	gate := filepath.Join(t.TempDir(), "gate")
	job := m.bobbin(t, onBothNodes("both", "until [ -e "+gate+" ]; do sleep 0.1; done; echo done")...)
	var stdout, stderr strings.Builder
	job.Stdout, job.Stderr = &stdout, &stderr
	must(t, job.Start())
	m.awaitBothTasks(t, "both")

	m.manager.stop(syscall.SIGKILL)
	m.startManager()
	m.await(t, "both", func(a app) bool { return a.State == "RUNNING" && a.RunningContainers == 3 })
	must(t, os.WriteFile(gate, nil, 0o600))
	if err := job.Wait(); err != nil {
		t.Fatalf("%v:\n%s", err, &stderr)
	}
	wantLines(t, stdout.String(), "on "+m.oldNode, "on "+m.newNode, "done", "done")
	m.wantEnd(t, "both", "FINISHED", "SUCCEEDED")
	m.wantNothingStaged(t)
}

func (m *move) killJob(t *testing.T) {
	pids := filepath.Join(t.TempDir(), "pids")
	// The job must keep its staged files, though its id cannot be printed.
	fullDisk, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	must(t, err)
	defer fullDisk.Close()
	job := m.bobbin(t, onBothNodes("doomed", sleeper(pids), "--detach")...)
	if job.Stdout = fullDisk; job.Run() == nil {
		t.Error("it succeeded without printing the id")
	}
	a, tasks := m.awaitBothTasks(t, "doomed"), awaitSleepers(t, pids, 2)
	run(t, 0, m.bobbin(t, "application", "-kill", a.ID))
	m.wantEnd(t, "doomed", "KILLED", "KILLED")
	awaitGone(t, tasks)
}

// sleeper returns a script that adds its process's id to a file, and stays.
func sleeper(file string) string { return "echo $$ >>" + file + "; exec sleep 600" }

func awaitSleepers(t *testing.T, file string, count int) (pids []string) {
	t.Helper()
	eventually(t, func() error {
		text, err := os.ReadFile(file)
		if pids = strings.Fields(string(text)); len(pids) < count {
			return fmt.Errorf("the tasks are %q: %w", pids, err)
		}
		return nil
	})
	return pids
}

func awaitGone(t *testing.T, pids []string) {
	t.Helper()
	eventually(t, func() error {
		for _, pid := range pids {
			if name, _ := os.ReadFile("/proc/" + pid + "/cmdline"); len(name) > 0 {
				return fmt.Errorf("%s still runs %q", pid, name)
			}
		}
		return nil
	})
}

func (m *move) runSpark(t *testing.T) {
	onlyInFull(t)
	// Executors too large to share a node, so that each has one.
	job := sparkJob{mode: "cluster", mishap: "none", onHDFS: true, conf: []string{"spark.executor.memoryOverhead=1100m"}}
	run(t, 0, job.submit(t, m.cluster))
	a := m.wantEnd(t, job.name(), "FINISHED", "SUCCEEDED")
	m.awaitAggregation(t, a.ID)
	wantText(t, m.logs(t, a.ID), sparkSums(), "containers that worked: 2")
}

func (m *move) swapNode(t *testing.T) {
	run(t, 0, m.bobbin(t, "node", "drain", m.oldNode, "--wait"))
	m.node.stop(syscall.SIGTERM)
	m.startDaemon(m.oldConf, bobbinPath(), "nodemanager", "--insecure")
	run(t, 0, m.bobbin(t, "node", "resume", m.oldNode))
	m.awaitNodes(t, m.oldNode+" 3.5.0-bobbin", m.newNode+" 3.5.0-bobbin")

	wantLines(t, run(t, 0, m.bobbin(t, onBothNodes("last", "", "--gang")...)).stdout, "on "+m.oldNode, "on "+m.newNode)
	m.wantEnd(t, "last", "FINISHED", "SUCCEEDED")
}
