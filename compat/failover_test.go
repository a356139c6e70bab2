//go:build compat

package compat

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/local/clustertest"
)

func TestFailover(t *testing.T) {
	managers := clustertest.New(t, bobbinPath(), "rm1", "rm2", "rm3")
	managers.Start("rm1", "rm2", "rm3")
	managers.StartNodes(2)
	managers.AwaitWhole()
	c := &cluster{dir: managers.Home(""), conf: managers.Conf(clustertest.Client)}
	// Java clients try the managers in order, so they meet standbys first.
	managers.Bobbin("store", "handover", "rm3")

	rmadmin := func(args ...string) string {
		return run(t, 0, java(t, c.conf, "org.apache.hadoop.yarn.client.cli.RMAdminCLI", args...)).stdout
	}
	if all := strings.Fields(rmadmin("-getAllServiceState")); len(all) != 6 || all[1] != "standby" || all[3] != "standby" || all[5] != "active" {
		t.Errorf("the states are %q", all)
	}
	wantText(t, rmadmin("-getServiceState", "rm3"), "active")
	rmadmin("-checkHealth", "rm1")
	rmadmin("-refreshQueues")

	mark := filepath.Join(t.TempDir(), "job")
	job := sparkJob{mode: "cluster", mishap: "pause", args: []string{mark}}
	submit := job.submit(t, c)
	var output strings.Builder
	submit.Stdout, submit.Stderr = &output, &output
	must(t, submit.Start())
	eventually(t, func() error { _, err := os.Stat(mark + ".paused"); return err })

	killed := managers.Active()
	managers.Stop(syscall.SIGKILL, killed)
	c.web = "http://" + managers.Addresses(managers.Active(killed)).Web
	// It shows as running again only once Spark's master has registered with the new manager.
	c.await(t, job.name(), func(a app) bool { return a.State == "RUNNING" && a.RunningContainers == 3 })
	must(t, os.WriteFile(mark+".resumed", nil, 0o600))
	if err := submit.Wait(); err != nil {
		t.Fatalf("spark-submit: %v\n%s", err, &output)
	}
	a := c.wantEnd(t, job.name(), "FINISHED", "SUCCEEDED")
	wantText(t, a.AMContainerLogs, "_01_000001")
	wantText(t, c.logs(t, a.ID), sparkSums(), "executors: 1 2\n")
}
