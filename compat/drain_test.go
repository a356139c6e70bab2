//go:build compat

package compat

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

// upExcluding starts a cluster of two nodes, and returns a function that writes its exclude file.
func upExcluding(t *testing.T, memory string) (c *cluster, nodes []string, exclude func(string)) {
	dir := t.TempDir()
	exclude = func(hosts string) {
		must(t, os.WriteFile(filepath.Join(dir, "exclude.xml"), []byte("<hosts>"+hosts+"</hosts>"), 0o600))
	}
	exclude("")
	must(t, conf.WriteFile(filepath.Join(dir, "yarn-site.xml"), []conf.Property{
		{Key: "yarn.resourcemanager.nodes.exclude-path", Value: filepath.Join(dir, "exclude.xml")},
		{Key: "yarn.scheduler.minimum-allocation-mb", Value: "128"},
	}))
	c = up(t, "--conf", dir, "--nodes", "2", "--node-memory", memory)
	for _, match := range regexp.MustCompile(`(\S+)\s+RUNNING`).FindAllStringSubmatch(run(t, 0, c.bobbin(t, "node", "-list")).stdout, -1) {
		nodes = append(nodes, match[1])
	}
	return c, nodes, exclude
}

func TestHadoopsRMAdminDecommissions(t *testing.T) {
	c, nodes, exclude := upExcluding(t, "1g")
	yarn := func(class string, args ...string) string {
		t.Helper()
		return run(t, 0, java(t, c.conf, "org.apache.hadoop.yarn.client.cli."+class, args...)).stdout
	}
	run(t, 0, c.bobbin(t, "node", "drain", nodes[1], "--wait"))
	id := strings.TrimSpace(run(t, 0, c.bobbin(t, "run", "--detach", "--name", "sleeper", "--memory", "1g", "--", "sleep", "600")).stdout)
	c.await(t, "sleeper", func(a app) bool { return a.State == "RUNNING" })
	wantText(t, yarn("NodeCLI", "-list", "-states", "DECOMMISSIONED"), "Total Nodes:1", nodes[1])
	run(t, 0, c.bobbin(t, "node", "resume", nodes[1]))
	c.await(t, "sleeper", func(a app) bool { return a.RunningContainers == 2 })

	exclude("<host><name>" + nodes[1] + "</name></host>")
	yarn("RMAdminCLI", "-refreshNodes", "-g", "600", "-server")
	wantText(t, yarn("NodeCLI", "-status", nodes[1]), "Node-State : DECOMMISSIONING", "Containers : 1")
	exclude("")
	yarn("RMAdminCLI", "-refreshNodes")
	wantText(t, run(t, 0, c.bobbin(t, "node", "-list")).stdout, "Total Nodes:2")

	// The host's own timeout outlasts the client's, which then uses force.
	exclude("<host><name>" + nodes[1] + "</name><timeout>-1</timeout></host>")
	wantText(t, yarn("RMAdminCLI", "-refreshNodes", "-g", "0", "-client"), "Nodes '"+nodes[1]+"' are still decommissioning", "issuing forceful")
	wantText(t, yarn("NodeCLI", "-list", "-all"), "DECOMMISSIONED")
	task := strings.Replace(id, "application", "container", 1) + "_01_000002"
	wantText(t, yarn("ApplicationCLI", "container", "-status", task), "State : COMPLETE", "Host : "+nodes[1])
}

func TestSparkLeavesADrainedNode(t *testing.T) {
	c, nodes, _ := upExcluding(t, "3g")
	mark := filepath.Join(t.TempDir(), "job")
	// Executors too large to share a node, so that each has one.
	job := sparkJob{mode: "client", mishap: "pause", args: []string{mark}, conf: []string{"spark.executor.memoryOverhead=1100m", "spark.decommission.enabled=true"}}
	submit := job.submit(t, c)
	log, err := os.Create(mark + ".log")
	must(t, err)
	defer log.Close()
	submit.Stdout, submit.Stderr = log, log
	must(t, submit.Start())
	defer func() { _, _ = submit.Process.Kill(), submit.Wait() }()
	eventually(t, func() error { _, err := os.Stat(mark + ".paused"); return err })

	a := c.await(t, job.name(), func(a app) bool { return a.RunningContainers == 3 })
	acted := func() error {
		text, err := os.ReadFile(log.Name())
		if err == nil && !regexp.MustCompile(`(?i)decommission(ing)? executors?`).Match(text) {
			err = fmt.Errorf("no executor is being decommissioned:\n%s", text)
		}
		return err
	}
	if acted() == nil {
		t.Fatal("an executor was decommissioned before the drain")
	}
	wantText(t, run(t, 0, c.bobbin(t, "node", "drain", nodes[1])).stdout, "DECOMMISSIONING", a.ID)
	eventually(t, acted)
}
