//go:build compat

package compat

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// sparkSums is what testdata/spark/job.py must print: the sums of 0 to 99,999 by remainder of 5.
func sparkSums() string {
	var sums [5]int
	for n := range 100_000 {
		sums[n%5] += n
	}
	return fmt.Sprintf("sums: [(0, %d), (1, %d), (2, %d), (3, %d), (4, %d)]", sums[0], sums[1], sums[2], sums[3], sums[4])
}

// sparkJob describes one run of a script in testdata/spark.
type sparkJob struct {
	mode, mishap string
	args         []string
	// shipJars uploads Spark's 400 MB of jars with the job, as Spark does unless told where they are.
	shipJars     bool
	conf         []string
	flags        []string // of spark-submit, which override the usual ones
	peer, script string   // by default spark and job.py
	onHDFS       bool     // it is staged on fs.defaultFS
}

func (j sparkJob) name() string { return j.mode + "-" + j.mishap }

// submit returns spark-submit, which knows of the cluster only through HADOOP_CONF_DIR.
// The other settings keep Spark small, on loopback and inside the test's folder.
func (j sparkJob) submit(t *testing.T, c *cluster) *exec.Cmd {
	home, tmp := filepath.Join(peers, cmp.Or(j.peer, "spark"), "pyspark"), t.TempDir()
	const quick = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData"
	conf := append([]string{
		"spark.driver.host=127.0.0.1", "spark.driver.bindAddress=127.0.0.1", "spark.ui.enabled=false",
		"spark.yarn.appMasterEnv.SPARK_LOCAL_IP=127.0.0.1", "spark.executorEnv.SPARK_LOCAL_IP=127.0.0.1",
		"spark.local.dir=" + tmp, "spark.task.maxFailures=2",
		"spark.driver.extraJavaOptions=" + quick, "spark.executor.extraJavaOptions=" + quick, "spark.yarn.am.extraJavaOptions=" + quick,
	}, j.conf...)
	if !j.onHDFS {
		conf = append(conf, "spark.yarn.stagingDir=file://"+tmp)
	}
	if !j.shipJars {
		conf = append(conf, "spark.yarn.jars=local:"+home+"/jars/*")
	}
	args := []string{
		"--master", "yarn", "--deploy-mode", j.mode, "--name", j.name(),
		"--num-executors", "2", "--executor-memory", "512m", "--driver-memory", "512m",
	}
	for _, setting := range conf {
		args = append(args, "--conf", setting)
	}
	args = slices.Concat(args, j.flags, []string{testdata(t, "spark", cmp.Or(j.script, "job.py")), j.mishap}, j.args)
	cmd := command(t, filepath.Join(home, "bin", "spark-submit"), args...)
	cmd.Dir = tmp
	cmd.Env = append(os.Environ(), "HADOOP_CONF_DIR="+c.conf, "YARN_CONF_DIR=", "SPARK_HOME="+home, "SPARK_LOCAL_IP=127.0.0.1",
		"SPARK_SUBMIT_OPTS="+quick+" -Djava.io.tmpdir="+tmp)
	return cmd
}

func TestSpark(t *testing.T) {
	c := up(t, "--nodes", "2", "--node-memory", "4g", "--node-vcores", "4")

	t.Run("client mode", func(t *testing.T) {
		job := sparkJob{mode: "client", mishap: "none", shipJars: true}
		wantText(t, run(t, 0, job.submit(t, c)).stdout, sparkSums(), "containers that worked: 2")
		c.wantEnd(t, job.name(), "FINISHED", "SUCCEEDED")
	})
	t.Run("cluster mode", func(t *testing.T) {
		job := sparkJob{mode: "cluster", mishap: "none", shipJars: true, args: []string{`a$HOME"c d`, "; *"}}
		run(t, 0, job.submit(t, c))
		a := c.wantEnd(t, job.name(), "FINISHED", "SUCCEEDED")
		wantText(t, c.logs(t, a.ID), sparkSums(), "containers that worked: 2", `arguments: ['a$HOME"c d', '; *']`)
	})
	t.Run("a failing job fails", func(t *testing.T) {
		job := sparkJob{mode: "cluster", mishap: "error", conf: []string{"spark.yarn.maxAppAttempts=1"}}
		run(t, 1, job.submit(t, c))
		a := c.wantEnd(t, job.name(), "FINISHED", "FAILED")
		wantText(t, a.Diagnostics, "User application exited with status 1")
		wantText(t, c.logs(t, a.ID), "ZeroDivisionError")
	})
	t.Run("a killed executor is replaced", func(t *testing.T) {
		job := sparkJob{mode: "client", mishap: "lost-executor"}
		r := run(t, 0, job.submit(t, c))
		wantText(t, r.stdout, sparkSums(), " 3\n")
		wantText(t, r.stderr, "Exit status: 137")
		c.wantEnd(t, job.name(), "FINISHED", "SUCCEEDED")
	})
	t.Run("a killed master gets a second attempt", func(t *testing.T) {
		job := sparkJob{mode: "cluster", mishap: "lost-master"}
		run(t, 0, job.submit(t, c))
		a := c.wantEnd(t, job.name(), "FINISHED", "SUCCEEDED")
		wantText(t, a.AMContainerLogs, "_02_000001")
		wantText(t, c.logs(t, a.ID), sparkSums())
	})
	t.Run("a job outlives the daemons", func(t *testing.T) {
		mark := filepath.Join(t.TempDir(), "job")
		job := sparkJob{mode: "cluster", mishap: "pause", args: []string{mark}}
		submit := job.submit(t, c)
		var output strings.Builder
		submit.Stdout, submit.Stderr = &output, &output
		must(t, submit.Start())
		eventually(t, func() error { _, err := os.Stat(mark + ".paused"); return err })
		c.crashAndRestart(t)
		// It shows as running again only once Spark's master has registered with the new manager.
		c.await(t, job.name(), func(a app) bool { return a.State == "RUNNING" && a.RunningContainers == 3 })
		must(t, os.WriteFile(mark+".resumed", nil, 0o600))
		if err := submit.Wait(); err != nil {
			t.Fatalf("spark-submit: %v\n%s", err, &output)
		}
		a := c.wantEnd(t, job.name(), "FINISHED", "SUCCEEDED")
		wantText(t, a.AMContainerLogs, "_01_000001")
		wantText(t, c.logs(t, a.ID), sparkSums(), "executors: 1 2\n")
	})
}
