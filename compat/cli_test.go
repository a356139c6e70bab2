//go:build compat

package compat

import (
	"regexp"
	"strings"
	"testing"
)

// TestHadoopsCommands runs the classes behind Hadoop's own `yarn` command against Bobbin.
func TestHadoopsCommands(t *testing.T) {
	c := up(t, "--nodes", "2", "--node-memory", "2g")
	yarn := func(t *testing.T, wantCode int, class string, args ...string) string {
		t.Helper()
		r := run(t, wantCode, java(t, c.conf, "org.apache.hadoop.yarn.client.cli."+class, args...))
		return r.stdout + r.stderr
	}
	id := strings.TrimSpace(run(t, 0, c.bobbin(t, "run", "--detach", "--name", "sleeper", "--", "sleep", "600")).stdout)
	c.await(t, "sleeper", func(a app) bool { return a.RunningContainers == 2 })
	attempt := strings.Replace(id, "application", "appattempt", 1) + "_000001"
	master := strings.Replace(id, "application", "container", 1) + "_01_000001"

	t.Run("application", func(t *testing.T) {
		wantText(t, yarn(t, 0, "ApplicationCLI", "application", "-list"), "tags: []):1", id, "sleeper", "BOBBIN", "RUNNING", "UNDEFINED")
		wantText(t, yarn(t, 0, "ApplicationCLI", "application", "-status", id), "Application-Name : sleeper", "State : RUNNING", "Queue : root.default")
		wantText(t, yarn(t, 255, "ApplicationCLI", "application", "-status", "application_1_0001"), "doesn't exist")
		wantText(t, yarn(t, 0, "ApplicationCLI", "application", "-appId", id, "-updatePriority", "500"), "to cluster max priority")
		wantText(t, yarn(t, 0, "ApplicationCLI", "application", "-status", id), "Application Priority : 100")
		wantText(t, yarn(t, 0, "ApplicationCLI", "application", "-appId", id, "-updateLifetime", "3600"), "Successfully updated LIFETIME")
	})
	t.Run("attempts and containers", func(t *testing.T) {
		wantText(t, yarn(t, 0, "ApplicationCLI", "applicationattempt", "-list", id), attempt, "RUNNING", master)
		wantText(t, yarn(t, 0, "ApplicationCLI", "applicationattempt", "-status", attempt), "AMContainer : "+master)
		wantText(t, yarn(t, 0, "ApplicationCLI", "container", "-list", attempt), "Total number of containers :2", master)
		wantText(t, yarn(t, 0, "ApplicationCLI", "container", "-status", master), "State : RUNNING", "/node/containerlogs/"+master)
	})
	t.Run("node", func(t *testing.T) {
		list := yarn(t, 0, "NodeCLI", "-list", "-showDetails")
		wantText(t, list, "Total Nodes:2", "RUNNING", "<memory:2048")
		node := regexp.MustCompile(`(127\.0\.0\.1:\d+)\s+RUNNING`).FindStringSubmatch(list)[1]
		wantText(t, yarn(t, 0, "NodeCLI", "-status", node), "Node-State : RUNNING", "Memory-Capacity : 2048MB", "Rack : /")
	})
	t.Run("queue", func(t *testing.T) {
		wantText(t, yarn(t, 0, "QueueCLI", "-status", "default"), "Queue Path : root.default", "Capacity : 100.00%")
		wantText(t, yarn(t, 255, "QueueCLI", "-status", "missing"), "Cannot get queue from RM")
	})
	t.Run("rmadmin", func(t *testing.T) {
		yarn(t, 0, "RMAdminCLI", "-refreshQueues")
		yarn(t, 0, "RMAdminCLI", "-addToClusterNodeLabels", "ssd(exclusive=false)")
		wantText(t, yarn(t, 0, "ClusterCLI", "--list-node-labels"), "<ssd:exclusivity=false>")
		wantText(t, yarn(t, 255, "RMAdminCLI", "-refreshServiceAcl"), "does not read hadoop-policy.xml")
	})
	t.Run("kill", func(t *testing.T) {
		wantText(t, yarn(t, 0, "ApplicationCLI", "application", "-kill", id), "Killing application "+id)
		wantText(t, c.wantEnd(t, "sleeper", "KILLED", "KILLED").Diagnostics, "killed by user")
		wantText(t, yarn(t, 0, "ApplicationCLI", "application", "-list", "-appStates", "KILLED"), id)
		wantText(t, yarn(t, 0, "ApplicationCLI", "application", "-kill", id), "has already finished")
	})
}
