//go:build compat

package compat

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
)

func TestSparkOutlivesEveryNodeManager(t *testing.T) {
	const rm, nm = "yarn.resourcemanager.", "yarn.nodemanager."
	shared := nodetest.OneTenant()
	maps.Copy(shared, map[string]string{
		nm + "resource.memory-mb": "2048", nm + "webapp.address": "127.0.0.1:0", "mapreduce.shuffle.port": "0",
		"yarn.resourcemanager.connect.retry-interval.ms": "250", "yarn.client.nodemanager-connect.retry-interval-ms": "250",
	})
	for _, port := range []string{"address", "scheduler.address", "resource-tracker.address", "admin.address", "webapp.address"} {
		shared[rm+port] = freeAddress()
	}
	configure := func() string {
		dir := nodetest.NodeDir(t)
		shared["hadoop.tmp.dir"] = dir
		addProperties(t, filepath.Join(dir, "yarn-site.xml"), shared)
		return dir
	}
	c := &cluster{conf: configure(), web: "http://" + shared[rm+"webapp.address"]}
	serve(t, "resourcemanager", commandUntil(t.Context(), bobbinPath(), "resourcemanager", "--conf", c.conf))

	nodes := map[string]*exec.Cmd{configure(): nil, configure(): nil} // neither has room for the whole job
	killAll := func() {
		for _, node := range nodes {
			must(t, node.Process.Kill())
			_ = node.Wait() // it reports the kill
		}
	}
	startAll := func() {
		for dir := range nodes {
			log, err := os.Create(filepath.Join(dir, "log"))
			must(t, err)
			nodes[dir] = exec.Command(bobbinPath(), "nodemanager", "--conf", dir)
			nodes[dir].Stderr = log
			must(t, nodes[dir].Start())
			must(t, log.Close())
			awaitText(t, log.Name(), "registered with", 1)
		}
	}
	startAll()
	t.Cleanup(killAll)

	rounds := filepath.Join(t.TempDir(), "rounds")
	job := sparkJob{mode: "cluster", mishap: "repeat", args: []string{rounds}, conf: []string{"spark.yarn.maxAppAttempts=1"}}
	submit := job.submit(t, c)
	var output strings.Builder
	submit.Stdout, submit.Stderr = &output, &output
	must(t, submit.Start())
	c.await(t, job.name(), func(a app) bool { return a.State == "RUNNING" })
	killAll() // as the master starts its executors
	startAll()
	for done := 0; done < 3; {
		done = awaitText(t, rounds, "\n", done+1)
		killAll()
		done = awaitText(t, rounds, "\n", done+1) // it goes on with no daemon at all
		startAll()
	}
	must(t, os.WriteFile(rounds+".enough", nil, 0o600))
	if err := submit.Wait(); err != nil {
		t.Fatalf("spark-submit: %v\n%s", err, &output)
	}
	a := c.wantEnd(t, job.name(), "FINISHED", "SUCCEEDED")
	wantText(t, a.AMContainerLogs, "_01_000001")
	wantText(t, c.logs(t, a.ID), sparkSums(), "containers that worked: 2")
	if text, _ := os.ReadFile(rounds); strings.ReplaceAll(string(text), sparkSums()+"\n", "") != "" {
		t.Errorf("a round gave a wrong answer:\n%s", text)
	}
}

// awaitText waits until a file holds some text at least so often, and returns how often.
func awaitText(t *testing.T, path, text string, least int) (count int) {
	t.Helper()
	eventually(t, func() error {
		all, _ := os.ReadFile(path)
		if count = strings.Count(string(all), text); count < least {
			return fmt.Errorf("%s should hold %q %d times:\n%s", path, text, least, all)
		}
		return nil
	})
	return count
}
