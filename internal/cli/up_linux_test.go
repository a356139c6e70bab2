package cli_test

import (
	"fmt"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
)

func TestUpRestartsOnItsFolder(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	up, ready := w.up("--nodes", "2", "--node-memory", "1g")
	w.bobbin("up", "--random-ports").exits(1).says(fmt.Sprintf("already running .* as process %d", up.cmd.Process.Pid))
	restart := func() {
		t.Helper()
		if up = w.start("up", "--node-memory", "1g"); up.line() != ready {
			t.Fatalf("it did not come back as %q", ready)
		}
	}

	// SIGKILL leaves the containers running, and an attached run loses and repeats nothing.
	gate, open := w.gate("gate")
	job := w.start(sh("echo before $BOBBIN_TASK_INDEX; read <"+gate+"; echo after $BOBBIN_TASK_INDEX", "-n", "9")...)
	var want []string
	for i := range 9 {
		want = append(want, fmt.Sprint("before ", i), fmt.Sprint("after ", i))
	}
	seen := job.line() + "\n" + job.line() + "\n"
	up.stop(syscall.SIGKILL)
	job.said("waiting for the ResourceManager")
	open(9)
	restart()
	r := job.wait()
	r.stdout = seen + r.stdout
	finished := r.exits(0).printsLines(want...).app()

	// SIGTERM stops them, and the history stays.
	job = w.start(sh("echo $$; exec sleep 1000")...)
	pid, _ := strconv.Atoi(job.line())
	up.stop(syscall.SIGTERM).exits(0)
	if syscall.Kill(pid, 0) == nil {
		t.Errorf("process %d outlived the cluster", pid)
	}
	w.bobbin("run", "--conf", defaultDir+"/conf", "--", "true").exits(1).says("does not answer.*connection refused")
	restart()
	job.wait().exits(1).says("ended as FAILED")
	w.bobbin("logs", "-applicationId", finished).exits(0).shows("after 8")
	w.bobbin("run", "--", "true").exits(0)
	up.stop(syscall.SIGINT).exits(0)

	taken, err := net.Listen("tcp", regexp.MustCompile(`127.0.0.1:\d+`).FindString(ready))
	w.must(err)
	defer taken.Close()
	w.bobbin("up").exits(1).says("is not free.*--random-ports")
	w.up()
}

func TestUpWritesWhatClientsNeed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	expect := func(dir string, pairs ...string) {
		t.Helper()
		config, err := conf.Load(w.path(dir + "/conf"))
		w.must(err)
		for i := 0; i < len(pairs); i += 2 {
			if p, _ := config.Lookup(pairs[i]); !regexp.MustCompile("^" + pairs[i+1] + "$").MatchString(p.Value) {
				t.Errorf("%s is %q in %s, want %s", pairs[i], p.Value, dir, pairs[i+1])
			}
		}
	}
	const loopback = `127\.0\.0\.1:\d+`
	w.up("--dir", "plain", "--node-memory", "20g")
	expect("plain", "fs.defaultFS", "file:///", "mapreduce.framework.name", "yarn",
		"yarn.resourcemanager.address", loopback, "yarn.resourcemanager.scheduler.address", loopback, "yarn.resourcemanager.webapp.address", loopback,
		"yarn.scheduler.minimum-allocation-mb", "128", "yarn.scheduler.maximum-allocation-mb", "20480", "yarn.cluster.max-application-priority", "100",
		"yarn.scheduler.capacity.maximum-am-resource-percent", "0.5", "yarn.resourcemanager.connect.retry-interval.ms", `\d{1,3}`)

	w.writeXML("mine/yarn-site.xml", "yarn.resourcemanager.address", "rm.invalid:8032", "yarn.resourcemanager.bind-host", "0.0.0.0",
		"yarn.resourcemanager.ha.enabled", "true", "yarn.nodemanager.local-dirs", "/nonexistent", "yarn.scheduler.minimum-allocation-mb", "512")
	w.writeXML("mine/hdfs-site.xml", "dfs.replication", "1")
	w.writeXML("mine/core-site.xml", "fs.defaultFS", "hdfs://127.0.0.1:1", "fs.s3a.secret.key", "hush")
	w.write("mine/log4j.properties", "", 0o644)
	w.up("--dir", "merged", "--conf", "mine")
	expect("merged", "dfs.replication", "1", "fs.defaultFS", "hdfs://127.0.0.1:1", "fs.s3a.secret.key", "hush")
	if info, err := os.Stat(w.path("merged/conf/core-site.xml")); err != nil || info.Mode() != 0o600 {
		t.Errorf("the copy of a secret must be its owner's alone: %v, %v", info, err)
	}
	expect("merged", "yarn.resourcemanager.address", loopback, "yarn.scheduler.minimum-allocation-mb", "512", "yarn.scheduler.maximum-allocation-mb", "")
	_, err := os.Stat(w.path("merged/conf/log4j.properties"))
	w.must(err)
	w.env = append(w.env, "HADOOP_CONF_DIR="+w.path("nowhere"), "YARN_CONF_DIR="+w.path("merged/conf"))
	w.bobbin("run", "--", "true").exits(0)

	w.writeXML("theirs/conf/yarn-site.xml", "precious", "true")
	w.bobbin("up", "--random-ports", "--dir", "theirs").exits(1).says("did not write")
	w.bobbin("up", "--random-ports", "--dir", "theirs", "--conf", "theirs/conf").exits(1).says("cannot be --conf")
	expect("theirs", "precious", "true")
	w.write("newer/ports.json", `{"version": 2}`, 0o644)
	w.bobbin("up", "--random-ports", "--dir", "newer").exits(1).says("newer bobbin")
}

func TestSeparateDaemons(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	// A cluster that has stopped leaves a configuration with free ports.
	up, _ := w.up("--dir", "seed", "--node-memory", "2176m")
	up.stop(syscall.SIGTERM).exits(0)
	site, err := os.ReadFile(w.path("seed/conf/yarn-site.xml"))
	w.must(err)
	const web = "<property><name>yarn.nodemanager.webapp.address</name><value>127.0.0.1:0</value></property>" +
		"<property><name>mapreduce.shuffle.port</name><value>0</value></property></configuration>"
	w.write("seed/conf/yarn-site.xml", strings.NewReplacer("</configuration>", nodetest.OneTenantXML()+web, w.path("seed/manager"), w.path("store")).Replace(string(site)), 0o644)
	w.env = append(w.env, "HADOOP_CONF_DIR=seed/conf")

	manager := w.start("resourcemanager")
	manager.said("manager started")
	job := w.start(sh("echo $BOBBIN_TASK_INDEX", "-n", "200")...)
	job.said("Waiting .*node")
	node := w.start("nodemanager")
	job.wait().exits(0).printsLines(indexes(200)...)

	// Each daemon restarts under a job.
	gate, open := w.gate("gate")
	job = w.start(sh("echo before; read <" + gate + "; echo after")...)
	job.line()
	app := job.said(appPattern)
	node.stop(syscall.SIGTERM).exits(0)
	w.bobbin("logs", "-applicationId", app).exits(255).says(`the logs on node 127.0.0.1:\d+ cannot be read`)
	manager.stop(syscall.SIGTERM).exits(0)
	open(1)
	w.start("nodemanager")
	w.start("resourcemanager")
	job.wait().exits(0).prints("after\n")
	w.eventually(func() error { // or the node would leave the master behind
		if r := w.bobbin("node", "-list", "-json"); !strings.Contains(r.stdout, `"numContainers": 0`) {
			return fmt.Errorf("the node is not idle: %s", r.stdout)
		}
		return nil
	})
}
