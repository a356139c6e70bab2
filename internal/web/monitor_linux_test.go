package web_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
)

func TestMetrics(t *testing.T) {
	t.Parallel()
	m, n := up(t, "capacity")
	m.await(cluster+"/apps/"+m.submit("exit 3")+"/state", "FAILED")
	n.await("/metrics", `bobbin_node_containers_ended_total{outcome="failed"} 1`)
	m.await("/metrics", `bobbin_cluster_used{resource="vcores"} 0`)
	m.submit("exec sleep 600")
	m.submit("exec sleep 600") // the queue has room for one master
	n.await("/metrics", "bobbin_node_launch_seconds_count 2")
	m.await("/metrics", "bobbin_master_launch_seconds_count 2")

	manager := m.get("/metrics", "bobbin_manager_active 1", `bobbin_raft_role{role="leader"} 1`, `bobbin_nodes{state="running"} 1`,
		`bobbin_queue_used{queue="root.default",partition="",resource="memory_bytes"} 1073741824`,
		`bobbin_queue_guarantee{queue="root.other",partition="",resource="memory_bytes"} 2147483648`,
		`bobbin_queue_pending{queue="root",partition="",resource="vcores"} 1`,
		`bobbin_queue_applications_ended_total{queue="root",state="failed"} 1`,
		`bobbin_waiting_applications{queue="root.default",reason="am-limit"} 1`,
		`bobbin_master_wait_seconds_bucket{le="+Inf"} 2`, "bobbin_task_wait_seconds_count 0", "!bobbin_raft_commit_seconds_count 0")
	worker := n.get("/prom", `bobbin_node_containers{state="running"} 1`, `bobbin_node_used{resource="vcores"} 1`, "bobbin_node_healthy 1")

	var served []string
	for _, text := range []string{manager, worker} {
		if problems, err := promlint.New(strings.NewReader(text)).Lint(); err != nil || len(problems) > 0 {
			t.Errorf("Prometheus finds fault: %v %v", problems, err)
		}
		for _, match := range regexp.MustCompile(`(?m)^(?:# TYPE )?(bobbin_\w+)`).FindAllStringSubmatch(text, -1) {
			served = append(served, match[1])
		}
	}
	named := func(file string) []string {
		text, err := os.ReadFile(filepath.Join("../..", file))
		must(t, err)
		return regexp.MustCompile(`bobbin_\w+`).FindAllString(string(text), -1)
	}
	documented := named("docs/monitoring.md")
	for _, name := range slices.Concat(documented, named("examples/monitoring/alerts.yml"), named("examples/monitoring/dashboard.json")) {
		if !slices.Contains(served, name) {
			t.Errorf("%s is named, but no daemon serves it", name)
		}
	}
	for _, name := range slices.Compact(served) {
		if !slices.Contains(documented, regexp.MustCompile(`_(bucket|sum|count)$`).ReplaceAllString(name, "")) {
			t.Errorf("%s is not in the manual", name)
		}
	}

	for _, daemon := range []site{m, n} {
		daemon.get("/healthz", "ok")
		daemon.get("/readyz", "ok")
	}
	const ours = "Hadoop:service=ResourceManager,name="
	m.get("/jmx?qry="+ours+"QueueMetrics,q0=root,q1=default", `"AllocatedMB":1024`, `"AppsFailed":1`, `"AppsPending":1`, `"running_0":0`, `"tag.Queue":"root.default"`)
	m.get("/jmx?get="+ours+"ClusterMetrics::NumActiveNMs", `"NumActiveNMs":1`, "!NumLostNMs")
	n.get("/jmx", `"ContainersLaunched":2`, `"ContainersFailed":1`, `"AvailableGB":3`)
	m.want("GET /jmx?qry=queues", "", 400, "not a pattern")
	for pattern, want := range map[string]int{
		"": 4, "Hadoop:*": 4, "java.lang:*": 0, ours + "QueueMetrics": 0, ours + "QueueMetrics,*": 3, ours + "QueueMetrics,q0=root": 1,
		"*:q1=*,name=Queue*,*": 2, "Hadoop:name=ClusterMetrics,service=*": 1,
	} {
		var body struct{ Beans []json.RawMessage }
		if must(t, json.Unmarshal([]byte(m.get("/jmx?qry="+pattern)), &body)); len(body.Beans) != want {
			t.Errorf("%q picks %d beans, want %d", pattern, len(body.Beans), want)
		}
	}
}
