package cli_test

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
)

// apart is a cluster of separate daemons whose nodes see neither the client's
// folder, nor the manager's, nor each other's.
type apart struct {
	*world
	manager *process
	nodes   [2]*exec.Cmd
}

func newApart(t *testing.T) *apart {
	a := &apart{world: newWorld(t)}
	// A cluster that has stopped leaves a configuration with free ports.
	up, _ := a.up("--dir", "seed", "--node-memory", "1g")
	up.stop(syscall.SIGTERM).exits(0)
	site, err := conf.Load(a.path("seed/conf"))
	a.must(err)
	const nm = "yarn.nodemanager."
	for _, daemon := range []string{"manager", "node0", "node1"} {
		a.must(os.Mkdir(a.path(daemon), 0o755))
		for key, value := range map[string]string{
			"hadoop.tmp.dir": a.path(daemon), "yarn.resourcemanager.fs.state-store.uri": a.path("manager/store"),
			nm + "webapp.address": "127.0.0.1:0", "mapreduce.shuffle.port": "0", "bobbin.files.max-application-mb": "4",
			"yarn.app.mapreduce.am.staging-dir": a.path("client/staging"),
		} {
			site.Set(key, value)
		}
		for key, value := range nodetest.OneTenant() {
			site.Set(key, value)
		}
		a.must(conf.WriteFile(a.write("conf/"+daemon+"/yarn-site.xml", "", 0o644), site.All()))
	}
	a.must(os.Mkdir(a.path("client"), 0o755))
	a.env = append(a.env, "HADOOP_CONF_DIR="+a.path("conf/manager"))
	a.startManager()
	for i := range a.nodes {
		a.startNode(i)
	}
	a.eventually(func() error {
		if r := a.bobbin("node", "-list"); !strings.Contains(r.stdout, "Total Nodes:2") {
			return fmt.Errorf("the nodes have not joined: %s", r.stdout)
		}
		return nil
	})
	return a
}

func (a *apart) startManager() {
	a.manager = a.start("resourcemanager")
	a.manager.said("manager started")
}

func (a *apart) startNode(i int) {
	self, err := os.Executable()
	a.must(err)
	attributes, asBefore := &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGTERM}, ""
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 { // who is root only for as long as the mounts take
		attributes.Cloneflags = syscall.CLONE_NEWUSER
		attributes.UidMappings, attributes.GidMappings = []syscall.SysProcIDMap{{HostID: uid, Size: 1}}, []syscall.SysProcIDMap{{HostID: gid, Size: 1}}
		asBefore = fmt.Sprintf("unshare --map-user=%d --map-group=%d", uid, gid)
	}
	script := fmt.Sprintf(`for dir in client manager node%d; do mount -t tmpfs hidden $dir || exit; done; exec %s "$0" nodemanager --conf conf/node%d`, 1-i, asBefore, i)
	cmd, log := exec.Command("sh", "-c", script, self), &transcript{}
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.SysProcAttr = a.home, a.env, log, attributes
	if err := cmd.Start(); err != nil {
		a.Skipf("this machine gives a test no mount namespace: %v", err)
	}
	a.nodes[i] = cmd
	a.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
		if a.Failed() || strings.Contains(log.String(), "DATA RACE") {
			a.Errorf("node %d:\n%s", i, log)
		}
	})
}

// awaitClean waits until the nodes hold nothing of any application.
func (a *apart) awaitClean() {
	a.Helper()
	a.eventually(func() error {
		a.bobbin("node", "-list")
		for _, pattern := range []string{"filecache/*", "application_*"} {
			if left, _ := filepath.Glob(a.path("node?/nm-local-dir/usercache/*/appcache/" + pattern)); len(left) > 0 {
				return fmt.Errorf("%q are left", left)
			}
		}
		return nil
	})
}

func TestFilesTravelThroughTheCluster(t *testing.T) {
	t.Parallel()
	a := newApart(t)
	defer a.awaitClean()
	noise := make([]byte, 3<<20+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	a.write("client/noise 100%", string(noise), 0o600)
	a.write("client/lib/deep/field", "2", 0o644)
	a.write("client/empty", "", 0o644)
	a.write("shared/large", strings.Repeat("x", 5<<20), 0o644)
	a.must(exec.Command("tar", "-C", a.path("client/lib"), "-czf", a.path("client/env.tgz"), ".").Run())

	// No two tasks fit on one node.
	script := fmt.Sprintf(`test -e '%s' && echo visible; echo $(sha256sum <noise) $(cat lib/deep/field env/deep/field empty) $(wc -c <large)`, a.path("client/lib"))
	want := fmt.Sprintf("%x - 22 %d", sha256.Sum256(noise), 5<<20)
	a.bobbin(sh(script, "-n", "2", "--gang", "--memory", "640m", "--file", "client/noise 100%#noise", "--file", "client/lib", "--file", "client/empty",
		"--archive", "client/env.tgz#env", "--file", "file://"+a.path("shared/large"))...).exits(0).printsLines(want, want)

	refused := a.bobbin(sh("true", "--file", "shared/large")...).exits(1).says(`cannot ship "shared/large".* 4 MiB \(bobbin.files.max-application-mb\).*HDFS, S3 or a disk that every node mounts`)
	refused.check(refused.app() == "", "want no application")
	a.bobbin(sh("true", "--file", "file://"+a.path("shared/absent"))...).exits(1).says("cannot ship.*no such file")
	a.bobbin(sh("true", "--file", "file://"+a.path("client/empty"))...).exits(126).says("could not fetch.*no such file")

	// The later tasks start when the client has gone, the file has changed, and every daemon has been killed.
	gate, open := a.gate("gate")
	a.write("client/word", "kept", 0o644)
	app := a.bobbin(sh("cat word >"+a.path("said")+"$BOBBIN_TASK_INDEX; read <"+gate+"; cat word >>"+a.path("said")+"$BOBBIN_TASK_INDEX",
		"-n", "3", "--memory", "640m", "--file", "client/word", "--detach")...).exits(0).app()
	a.write("client/word", "changed", 0o644)
	a.eventually(func() error {
		a.report(app)
		if said, _ := filepath.Glob(a.path("said?")); len(said) < 2 {
			return fmt.Errorf("only %q have started", said)
		}
		return nil
	})
	a.manager.stop(syscall.SIGKILL)
	for i, node := range a.nodes {
		a.must(node.Process.Kill())
		_, _ = node.Process.Wait()
		a.startNode(i)
	}
	a.startManager()
	open(3)
	if r := a.awaitState(app, "FINISHED"); r.FinalStatus != "SUCCEEDED" {
		t.Fatalf("%+v", r)
	}
	for i := range 3 {
		if said, err := os.ReadFile(a.path(fmt.Sprint("said", i))); string(said) != "keptkept" {
			t.Errorf("task %d read %q: %v", i, said, err)
		}
	}
}

func TestMapReduceWithoutASharedStagingFolder(t *testing.T) {
	t.Parallel()
	a := newApart(t)
	defer a.awaitClean()
	m := newMapReduce(a.world)
	a.write("client/cut.sh", "#!/bin/sh\ncut -d' ' -f$(cat lib/field)\n", 0o644)
	a.write("client/lib/field", "2", 0o644)
	a.write("shared/large", strings.Repeat("x", 5<<20), 0o644)
	for _, uber := range []string{"true", "false"} {
		args := []string{"mapreduce", "streaming", "-D", "mapreduce.job.ubertask.enable=" + uber, "-D", "mapreduce.map.memory.mb=128",
			"-files", "client/cut.sh,client/lib,file://" + a.path("shared/large"), "-input", "in/0", "-output", uber, "-mapper", "./cut.sh", "-numReduceTasks", "0"}
		a.bobbin(args...).exits(0).says("uber mode : " + uber).says("every node must see it")
		if got := a.files(uber); !maps.Equal(got, map[string]string{"_SUCCESS": "", "part-00000": "w0\t\n"}) {
			t.Fatalf("%q", got)
		}
	}
	a.bobbin("mapreduce", "wordcount", "-files", "shared/large", "in", "out").exits(1).says("too large.*HDFS")
	a.must(m.litter("out"))
	a.bobbin("mapreduce", "pi", "-D", "mapreduce.map.memory.mb=128", "-D", "mapreduce.reduce.memory.mb=128", "2", "1000").exits(0).shows(`3\.1\d`)

	// A second master finds the first one's record beside the output.
	p := m.start(m.args([]string{"r1"}, "yarn.app.mapreduce.am.staging-dir="+a.path("client/staging"))...)
	m.awaitHeld()
	app := p.said(appPattern)
	m.awaitMaster(app, "recorded tasks=6")
	pid, err := strconv.Atoi(m.awaitMaster(app, `master=1 pid=(\d+)`))
	m.must(err)
	m.must(syscall.Kill(pid, syscall.SIGKILL))
	p.wait().exits(0).says("another has taken over")
	m.wantOutput()
	m.wantRan("m0 m1 m2 m3 m4 r0 r1 r1")
	a.must(m.litter("client/staging"))
}
