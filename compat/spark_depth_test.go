//go:build compat

package compat

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// eachSpark runs a test with Spark 4 and with Spark 3.5.
func eachSpark(t *testing.T, test func(t *testing.T, peer string)) {
	for _, peer := range []string{"spark", "spark3"} {
		t.Run(peer, func(t *testing.T) { test(t, peer) })
	}
}

// sparkRun is a spark-submit under way, with a folder in which the job and the test leave each other marks.
type sparkRun struct {
	*testing.T
	cmd        *exec.Cmd
	marks, log string
	exited     chan struct{}
}

func startSpark(t *testing.T, c *cluster, job sparkJob) *sparkRun {
	r := &sparkRun{T: t, marks: t.TempDir(), log: filepath.Join(t.TempDir(), "log"), exited: make(chan struct{})}
	job.script, job.args = "depth.py", append([]string{r.marks}, job.args...)
	log, err := os.Create(r.log)
	must(t, err)
	defer log.Close()
	r.cmd = job.submit(t, c)
	r.cmd.Stdout, r.cmd.Stderr = log, log
	must(t, r.cmd.Start())
	go func() {
		defer close(r.exited)
		_ = r.cmd.Wait() // finish looks at the exit code
	}()
	t.Cleanup(func() {
		if <-r.exited; t.Failed() {
			output := r.output()
			t.Logf("the end of spark-submit's output:\n%s", output[max(len(output)-12000, 0):])
		}
	})
	return r
}

func (r *sparkRun) output() string {
	text, err := os.ReadFile(r.log)
	must(r.T, err)
	return string(text)
}

func (r *sparkRun) mark(name string) {
	must(r.T, os.WriteFile(filepath.Join(r.marks, name), nil, 0o600))
}

func (r *sparkRun) awaitMarks(pattern string, count int) {
	r.Helper()
	eventually(r.T, func() error {
		select {
		case <-r.exited:
			r.Fatalf("spark-submit has ended with %v", r.cmd.ProcessState)
		default:
		}
		if found, err := filepath.Glob(filepath.Join(r.marks, pattern)); len(found) < count {
			return fmt.Errorf("want %d of %s, got %q: %w", count, pattern, found, err)
		}
		return nil
	})
}

func (r *sparkRun) finish() string {
	r.Helper()
	if <-r.exited; !r.cmd.ProcessState.Success() {
		r.Fatalf("spark-submit has ended with %v", r.cmd.ProcessState)
	}
	return r.output()
}

// packPython returns an archive of a virtual environment that has one module of its own.
func packPython(t *testing.T) string {
	env, archive := t.TempDir(), filepath.Join(t.TempDir(), "env.tar.gz")
	run(t, 0, command(t, "python3", "-m", "venv", "--without-pip", env))
	packages, err := filepath.Glob(filepath.Join(env, "lib", "*", "site-packages"))
	must(t, err)
	must(t, os.WriteFile(filepath.Join(packages[0], "remainders.py"), []byte("def pair(n):\n    return n % 5, n\n"), 0o644))
	run(t, 0, command(t, "tar", "czf", archive, "-C", env, "."))
	must(t, os.RemoveAll(env))
	return archive
}

// TestSparkGrowsAndShrinksOnHDFS has its staging folder, its input and its output on HDFS,
// and runs in a Python environment that it ships.
func TestSparkGrowsAndShrinksOnHDFS(t *testing.T) {
	onlyInFull(t)
	hdfs, env := startHDFS(t, "/r1"), packPython(t)
	numbers := hdfs.path(t, "/numbers")
	w, err := numbers.FS.Create(t.Context(), numbers.Path)
	must(t, err)
	_, err = io.WriteString(w, run(t, 0, command(t, "seq", "0", "99999")).stdout)
	must(t, err)
	must(t, w.Close())

	eachSpark(t, func(t *testing.T, peer string) {
		c := up(t, "--conf", hdfs.conf, "--nodes", "2", "--node-memory", "3g")
		job := sparkJob{peer: peer, mode: "cluster", mishap: "elastic", onHDFS: true, args: []string{"/numbers", "/sums-" + peer},
			flags: []string{"--archives", env + "#env", "--num-executors", "0"},
			conf: []string{
				"spark.pyspark.python=./env/bin/python", "spark.yarn.maxAppAttempts=1",
				"spark.dynamicAllocation.enabled=true", "spark.dynamicAllocation.maxExecutors=3",
				"spark.dynamicAllocation.shuffleTracking.timeout=1s", "spark.dynamicAllocation.executorIdleTimeout=1s",
			},
		}
		r := startSpark(t, c, job)
		r.awaitMarks("shrunk", 1)
		a := c.await(t, job.name(), func(a app) bool { return a.RunningContainers == 1 })
		staged := hdfs.path(t, ".sparkStaging/"+a.ID)
		_, err := staged.FS.Stat(t.Context(), staged.Join("env.tar.gz").Path)
		must(t, err)
		r.mark("seen")
		r.finish()

		c.wantEnd(t, job.name(), "FINISHED", "SUCCEEDED")
		wantText(t, c.logs(t, a.ID), "executors at first: 0\n", "containers that worked: 3\n", sparkSums())
		if _, err := staged.FS.Stat(t.Context(), staged.Path); err == nil {
			t.Errorf("%v is left behind", staged)
		}
	})
}

// TestSparkOutlastsPreemptionAndADrain allows Spark no failure of a task or of an executor.
func TestSparkOutlastsPreemptionAndADrain(t *testing.T) {
	onlyInFull(t)
	dir := t.TempDir()
	addProperties(t, filepath.Join(dir, "yarn-site.xml"), map[string]string{
		"yarn.scheduler.minimum-allocation-mb":                                        "128",
		"yarn.resourcemanager.scheduler.monitor.enable":                               "true",
		"yarn.resourcemanager.monitor.capacity.preemption.monitoring_interval":        "100",
		"yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill":       "100",
		"yarn.resourcemanager.monitor.capacity.preemption.total_preemption_per_round": "1",
	})
	addProperties(t, filepath.Join(dir, "capacity-scheduler.xml"), map[string]string{
		"yarn.scheduler.capacity.maximum-am-resource-percent":    "1",
		"yarn.scheduler.capacity.root.queues":                    "default,rival",
		"yarn.scheduler.capacity.root.default.capacity":          "50",
		"yarn.scheduler.capacity.root.default.user-limit-factor": "2",
		"yarn.scheduler.capacity.root.rival.capacity":            "50",
	})
	eachSpark(t, func(t *testing.T, peer string) {
		// Its master and three executors, of 896 MB each, fill both nodes.
		c := up(t, "--conf", dir, "--nodes", "2", "--node-memory", "2g")
		job := sparkJob{peer: peer, mode: "client", mishap: "harried", flags: []string{"--num-executors", "3"}, conf: []string{
			"spark.task.maxFailures=1", "spark.executor.maxNumFailures=1", "spark.yarn.maxAppAttempts=1",
			"spark.decommission.enabled=true", "spark.storage.decommission.enabled=true",
		}}
		r := startSpark(t, c, job)
		r.awaitMarks("container_*", 3)
		wantText(t, run(t, 0, c.bobbin(t, "run", "--queue", "rival", "--memory", "1g", "--", "echo", "my turn")).stdout, "my turn")
		r.awaitMarks("container_*", 4) // the task runs again, in the room that the rival has left
		r.mark("preempted")
		r.awaitMarks("shuffled", 1)

		a := c.await(t, job.name(), func(a app) bool { return a.RunningContainers == 4 })
		nodes, err := getJSON[struct {
			Nodes struct {
				Node []struct{ ID, NodeHTTPAddress string }
			}
		}](c.web, "/nodes")
		must(t, err)
		other := slices.IndexFunc(nodes.Nodes.Node, func(n struct{ ID, NodeHTTPAddress string }) bool {
			return !strings.Contains(a.AMContainerLogs, n.NodeHTTPAddress+"/")
		})
		drained := nodes.Nodes.Node[other].ID
		run(t, 0, c.bobbin(t, "node", "drain", drained))
		eventually(t, func() error {
			if status := run(t, 0, c.bobbin(t, "node", "-status", drained)).stdout; !strings.Contains(status, "Containers : 0") {
				return fmt.Errorf("Spark has not left the node:\n%s", status)
			}
			return nil
		})
		r.mark("drained")

		output := r.finish()
		wantText(t, output, sparkSums())
		if !regexp.MustCompile(`Container container_\w+ on host: \S+ was preempted`).MatchString(output) {
			t.Error("Spark did not hear of the preemption")
		}
		c.wantEnd(t, job.name(), "FINISHED", "SUCCEEDED")
		run(t, 0, c.bobbin(t, "node", "drain", drained, "--wait"))
	})
}
