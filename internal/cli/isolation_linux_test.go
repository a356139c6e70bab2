package cli_test

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
)

func TestMemoryKillsAreReportedAsThat(t *testing.T) {
	t.Parallel()
	// It takes 600 MB and keeps them, so that a node that only watches cannot miss them.
	const hog = "#!/bin/sh\ndd if=/dev/zero bs=600M count=1 | sleep 600\n"
	for _, cgroups := range []string{"true", "false"} {
		t.Run("cgroups="+cgroups, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.writeXML("own/yarn-site.xml", "bobbin.nodemanager.cgroups.enabled", cgroups, "yarn.scheduler.minimum-allocation-mb", "128")
			up, _ := w.up("--conf", "own")
			up.said("limited by cgroups|watching each container's process tree")
			up.said("for one tenant")
			script := w.write("hog", hog, 0o755)

			r := w.bobbin("run", "--memory", "256m", "--", script).says(`KILLED_EXCEEDED_PMEM.*peak was \d+.*limit is 256 MiB`)
			r.check(r.code != 0, "want a failure")

			w.write("in", strings.Repeat("more than a pipe holds\n", 50_000), 0o644)
			for uber, says := range map[string]string{"false": "more than its 256 MB: raise mapreduce.map.memory.mb", "true": "its limit is 256 MiB"} {
				r = w.bobbin("mapreduce", "streaming", "-Dmapreduce.map.memory.mb=256", "-Dmapreduce.map.maxattempts=1", "-Dmapreduce.job.ubertask.enable="+uber,
					"-input", "in", "-output", "out-"+uber, "-mapper", script, "-numReduceTasks", "0")
				r.exits(1).says(says).says("KILLED_EXCEEDED_PMEM").check(!strings.Contains(r.stderr, "pipe"), "want no word of the pipe")
			}
		})
	}
}

func TestLostNodeReturnsAndKillsWhatWasWrittenOff(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.writeXML("own/yarn-site.xml", "yarn.nm.liveness-monitor.expiry-interval-ms", "4000", "yarn.scheduler.minimum-allocation-mb", "128")
	w.up("--conf", "own", "--node-memory", "128m") // room for the master alone
	job := w.start(sh("echo $$; exec sleep 600", "--memory", "128m")...)
	app := job.said(appPattern)
	w.awaitState(app, "RUNNING")

	shared, err := os.ReadFile(w.path(defaultDir + "/conf/yarn-site.xml"))
	w.must(err)
	w.write("node/core-site.xml", strings.Replace(string(shared), "</configuration>", nodetest.OneTenantXML()+"</configuration>", 1), 0o644)
	const nm = "yarn.nodemanager."
	w.writeXML("node/yarn-site.xml", "hadoop.tmp.dir", w.path("node"), nm+"resource.memory-mb", "128", nm+"webapp.address", "127.0.0.1:0", "mapreduce.shuffle.port", "0")
	node := w.start("nodemanager", "--conf", w.path("node"))
	first, err := strconv.Atoi(job.line())
	w.must(err)
	node.stop(syscall.SIGKILL)
	w.eventually(func() error {
		if r := w.bobbin("node", "-list", "-all"); !strings.Contains(r.stdout, "LOST") {
			return fmt.Errorf("no node is lost: %s", r.stdout)
		}
		return nil
	})
	w.must(syscall.Kill(first, 0))

	w.start("nodemanager", "--conf", w.path("node"))
	if second := job.line(); syscall.Kill(first, 0) == nil {
		t.Errorf("the task runs twice, as %d and %s", first, second)
	}
	job.stop(syscall.SIGINT)
	nodetest.Eventually(t, "the second copy is gone", func() bool { return len(nodetest.Inside(w.path("node"))) == 0 })
}
