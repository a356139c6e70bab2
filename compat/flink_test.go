//go:build compat

package compat

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/storage"
)

// Flink's ports are on every interface once it is set up for several machines, so these tests are isolated.

func TestFlinkApplication(t *testing.T) {
	isolate(t, func(t *testing.T) { flinkApplication(t, newFlink(t, "flink")) })
}

func TestFlink1Application(t *testing.T) {
	onlyInFull(t)
	isolate(t, func(t *testing.T) { flinkApplication(t, newFlink(t, "flink1")) })
}

// flinkApplication takes one job through the loss of a TaskManager, and then of its master.
func flinkApplication(t *testing.T, f *flink) {
	c := upWithoutHadoop(t, "--nodes", "2", "--node-memory", "2g")
	g := gate(t.TempDir())
	run(t, 0, f.application(t, c, g,
		"high-availability.type=zookeeper", "high-availability.zookeeper.quorum="+startZooKeeper(t),
		"high-availability.storageDir=file://"+t.TempDir(), "high-availability.zookeeper.client.session-timeout=20s",
		"yarn.application-attempts=2", "resourcemanager.previous-worker.recovery.timeout=5min",
		"restart-strategy.type=fixed-delay", "restart-strategy.fixed-delay.attempts=100", "resourcemanager.taskmanager-timeout=5min"))
	a := c.await(t, flinkName, func(a app) bool { return a.State == "RUNNING" })
	c.showLogsOnFailure(t, a.ID)

	first := g.await(t, 2)
	lost, survivor := first[0], first[1]
	must(t, syscall.Kill(lost.pid, syscall.SIGKILL))
	second := g.await(t, 2)
	if !slices.Contains(second, survivor) || slices.Contains(second, lost) {
		t.Fatalf("the job ran in %v, and after the loss of the first in %v", first, second)
	}

	must(t, syscall.Kill(jobManagerOf(t, a), syscall.SIGKILL))
	c.await(t, flinkName, func(a app) bool { return a.State == "RUNNING" && strings.Contains(a.AMContainerLogs, "_02_000001") })
	if third := g.await(t, 2); !slices.Equal(third, second) {
		t.Fatalf("the job ran in %v, and under its second master in %v", second, third)
	}

	g.open(t)
	c.wantEnd(t, flinkName, "FINISHED", "SUCCEEDED")
	logs := c.logs(t, a.ID)
	wantFlinkSums(t, logs, 5)
	wantText(t, logs, "Recovered 2 containers from previous attempts")
}

// TestFlinkSession keeps Flink's jars and its staging folder on HDFS, as on several machines.
func TestFlinkSession(t *testing.T) {
	onlyInFull(t)
	isolate(t, func(t *testing.T) {
		f, hdfs := newFlink(t, "flink"), startHDFS(t, "/r1")
		f.listenEverywhere(t)
		shared := hdfs.path(t, "/apps/flink")
		must(t, shared.FS.MkdirAll(t.Context(), shared.Path))
		run(t, 0, java(t, hdfs.conf, "org.apache.hadoop.fs.FsShell", "-put", f.home+"/lib", f.home+"/plugins", shared.Path))
		c := upWithoutHadoop(t, "--conf", hdfs.conf, "--nodes", "2", "--node-memory", "2g")

		run(t, 0, f.command(t, c, "yarn-session.sh", append([]string{"--detached"}, f.settings(t,
			"yarn.staging-directory="+hdfs.url+"/staging", "yarn.provided.lib.dirs="+shared.Join("lib").String()+";"+shared.Join("plugins").String(),
			"resourcemanager.taskmanager-timeout=5s", "slot.idle.timeout=5s")...)...))
		a := c.await(t, flinkName, func(a app) bool { return a.State == "RUNNING" })
		c.showLogsOnFailure(t, a.ID)
		staged := hdfs.path(t, "/staging/.flink/*")
		_, err := storage.Glob(t.Context(), staged)
		must(t, err)
		start := func(divisor, parallelism int) (g gate, wait func()) {
			g = gate(t.TempDir())
			return g, background(t, f.command(t, c, "flink", "run", "-t", "yarn-session", "-Dyarn.application.id="+a.ID,
				"-p", strconv.Itoa(parallelism), f.jar, strconv.Itoa(divisor), string(g)))
		}

		// Two jobs run side by side, through a crash of Bobbin's daemons.
		wide, awaitWide := start(2, 2)
		narrow, awaitNarrow := start(3, 1)
		wide.await(t, 2)
		narrow.await(t, 1)
		c.wantProxied(t, a.ID, "/overview", `"taskmanagers":3`, `"jobs-running":2`)
		c.crashAndRestart(t)
		c.await(t, flinkName, func(a app) bool { return a.State == "RUNNING" && a.RunningContainers == 4 })
		wide.open(t)
		narrow.open(t)
		awaitWide()
		awaitNarrow()

		// An idle session gives its TaskManagers back, and gets another for its next job.
		c.await(t, flinkName, func(a app) bool { return a.RunningContainers == 1 })
		late, awaitLate := start(7, 1)
		late.open(t)
		awaitLate()

		stop := f.command(t, c, "yarn-session.sh", "-id", a.ID)
		stop.Stdin = strings.NewReader("stop\n")
		run(t, 0, stop)
		wantText(t, c.wantEnd(t, flinkName, "FINISHED", "SUCCEEDED").AMContainerLogs, "_01_000001")
		logs := c.logs(t, a.ID)
		for _, divisor := range []int{2, 3, 7} {
			wantFlinkSums(t, logs, divisor)
		}
		if cached, _ := filepath.Glob(filepath.Join(c.dir, "node*/local/filecache/*/flink-dist*")); len(cached) != 2 {
			t.Errorf("want Flink in each node's public cache, got %v", cached)
		}
		if left, err := storage.Glob(t.Context(), staged); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("the staging folder holds %v: %v", left, err)
		}
	})
}

const flinkName = "flink"

// flink is a release of Flink as docs/flink.md installs it, with testdata/flink/Sums.java built against it.
type flink struct{ home, conf, jar string }

func newFlink(t *testing.T, peer string) *flink {
	t.Helper()
	f := &flink{home: filepath.Join(peers, peer, "pyflink"), conf: t.TempDir(), jar: filepath.Join(t.TempDir(), "sums.jar")}
	must(t, os.CopyFS(f.conf, os.DirFS(filepath.Join(f.home, "conf"))))
	classes := t.TempDir()
	run(t, 0, command(t, "javac", "-J-XX:TieredStopAtLevel=1", "-proc:none", "-cp", f.home+"/lib/*", "-d", classes, testdata(t, "flink", "Sums.java")))
	run(t, 0, command(t, "jar", "cfe", f.jar, "Sums", "-C", classes, "."))
	return f
}

// listenEverywhere is the step that docs/flink.md gives for several machines.
func (f *flink) listenEverywhere(t *testing.T) {
	t.Helper()
	run(t, 0, command(t, "sed", "-i", "/bind-host: localhost/d", filepath.Join(f.conf, "config.yaml")))
}

// command returns one of Flink's scripts, which knows of the cluster only through HADOOP_CONF_DIR.
func (f *flink) command(t *testing.T, c *cluster, script string, args ...string) *exec.Cmd {
	tmp := t.TempDir()
	cmd := command(t, filepath.Join(f.home, "bin", script), args...)
	cmd.Dir = tmp
	cmd.Env = append(os.Environ(), "HADOOP_CONF_DIR="+c.conf, "YARN_CONF_DIR=", "HADOOP_HOME=", "HADOOP_CLASSPATH=",
		"FLINK_HOME="+f.home, "FLINK_CONF_DIR="+f.conf, "FLINK_LOG_DIR="+tmp, "JVM_ARGS="+quickFlinkJVM+" -Djava.io.tmpdir="+tmp)
	return cmd
}

const quickFlinkJVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData"

// settings returns the flags that keep Flink small, patient and inside the test's folders, and then the given ones.
func (f *flink) settings(t *testing.T, more ...string) []string {
	jvm := quickFlinkJVM + " -Djava.io.tmpdir=" + t.TempDir()
	return defines(append([]string{
		"yarn.application.name=" + flinkName, "yarn.staging-directory=file://" + t.TempDir(), "yarn.properties-file.location=" + t.TempDir(),
		"jobmanager.memory.process.size=1g", "taskmanager.memory.process.size=1g", "yarn.heartbeat.interval=1",
		"env.java.opts.jobmanager=" + jvm, "env.java.opts.taskmanager=" + jvm, "pekko.ask.timeout=2min",
	}, more...))
}

// application returns the command that starts Sums on a cluster of its own, with two TaskManagers.
func (f *flink) application(t *testing.T, c *cluster, g gate, settings ...string) *exec.Cmd {
	action := "run"
	if old, _ := filepath.Glob(f.home + "/lib/flink-dist-1.*"); len(old) > 0 {
		action = "run-application"
	}
	return f.command(t, c, "flink", slices.Concat(
		[]string{action, "-t", "yarn-application", "-p", "2"}, f.settings(t, settings...), []string{f.jar, "5", string(g)})...)
}

// wantFlinkSums checks that the TaskManagers printed each sum, once.
func wantFlinkSums(t *testing.T, logs string, divisor int) {
	t.Helper()
	sums := map[int]int{}
	for n := range 100_000 {
		sums[n%divisor] += n
	}
	var got, want []string
	for _, remainder := range slices.Sorted(maps.Keys(sums)) {
		want = append(want, fmt.Sprintf("(%d,%d)", remainder, sums[remainder]))
	}
	for _, match := range regexp.MustCompile(fmt.Sprintf(`(?m)^by %d(?::\d+)?> (.*)$`, divisor)).FindAllStringSubmatch(logs, -1) {
		got = append(got, match[1])
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("the sums by %d are %v, want %v", divisor, got, want)
	}
}

// gate is a folder where a job's tasks say who they are, and wait until it opens.
type gate string

type taskManager struct {
	container string
	pid       int
}

// await returns the next so many tasks to reach the gate, in the order of their containers.
func (g gate) await(t *testing.T, count int) (arrived []taskManager) {
	t.Helper()
	var marks []string
	eventually(t, func() error {
		if marks, _ = filepath.Glob(filepath.Join(string(g), "container_*")); len(marks) < count {
			return fmt.Errorf("want %d tasks at the gate, got %v", count, marks)
		}
		return nil
	})
	for _, mark := range marks {
		container, process, _ := strings.Cut(filepath.Base(mark), ".")
		pid, err := strconv.Atoi(process)
		must(t, err)
		arrived = append(arrived, taskManager{container, pid})
		must(t, os.Remove(mark))
	}
	return arrived
}

func (g gate) open(t *testing.T) {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(string(g), "open"), nil, 0o644))
}

// jobManagerOf returns the process of an application's master: the JVM that logs in that container's folder.
func jobManagerOf(t *testing.T, a app) int {
	t.Helper()
	log := regexp.MustCompile(`container_\w+`).FindString(a.AMContainerLogs) + "/jobmanager.log"
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		line, _ := os.ReadFile(file) // the process may have gone
		if program, args, _ := strings.Cut(string(line), "\x00"); filepath.Base(program) == "java" && strings.Contains(args, log) {
			pid, err := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			must(t, err)
			return pid
		}
	}
	t.Fatalf("no JVM writes %s", log)
	return 0
}

// startZooKeeper returns the address of a ZooKeeper that ends with the test.
func startZooKeeper(t *testing.T) string {
	t.Helper()
	address, dir := freeAddress(), t.TempDir()
	host, port, err := net.SplitHostPort(address)
	must(t, err)
	config := filepath.Join(dir, "zoo.cfg")
	must(t, os.WriteFile(config, fmt.Appendf(nil, "dataDir=%s\nclientPortAddress=%s\nclientPort=%s\ntickTime=2000\nadmin.enableServer=false\n", dir, host, port), 0o644))
	serve(t, "ZooKeeper", commandUntil(t.Context(), "java", append(strings.Fields(quickJVM),
		"-cp", filepath.Join(peers, "storm", "*"), "org.apache.zookeeper.server.ZooKeeperServerMain", config)...))
	eventually(t, func() error {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	})
	return address
}
