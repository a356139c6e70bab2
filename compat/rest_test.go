//go:build compat

package compat

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/load"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// managerLikeness must agree with docs/rest.md.
var managerLikeness = likeness{
	onlyHadoop: `resourceInfo resourceRequests blacklistedNodes nodesBlacklistedBySystem exportPorts
		containerAssignedPerSecond rmSchedulerBusyPercent
		schedulerInfo.health queueCapacityVectorInfo leafQueueTemplate
		autoQueueTemplateProperties autoQueueParentTemplateProperties autoQueueLeafTemplateProperties`,
	// Every policy has the totals that Hadoop's Capacity has, and Capacity's root has all that other parents have.
	onlyBobbin: `appNodeLabelExpression totalClusterResourcesAcrossPartition totalUsedResourcesAcrossPartition totalReservedResourcesAcrossPartition
		schedulerInfo.state schedulerInfo.absoluteCapacity schedulerInfo.absoluteUsedCapacity schedulerInfo.absoluteMaxCapacity
		schedulerInfo.numApplications schedulerInfo.resourcesUsed schedulerInfo.resources schedulerInfo.nodeLabels
		schedulerInfo.minEffectiveCapacity schedulerInfo.maxEffectiveCapacity schedulerInfo.autoCreateChildQueueEnabled schedulerInfo.hideReservationQueues
		schedulerInfo.allocatedContainers schedulerInfo.pendingContainers schedulerInfo.reservedContainers`,
	sameValue: `type state finalStatus user name priority applicationType allocatedMB runningContainers
		totalMB availableMB activeNodes containersAllocated appsSubmitted appsCompleted
		usedMemoryMB availMemoryMB numContainers rack count appAttemptState containerState exclusivity
		queueName queuePath queueType mode creationMethod orderingPolicyInfo schedulingPolicy preemptable username
		schedulerInfo.capacity queue[].capacity queue[].absoluteCapacity queue[].absoluteUsedCapacity queue[].maxCapacity
		userLimit userLimitFactor maxApplications configuredMaxAMResourceLimit maxApps numApplications
		resourcesUsed.memory usedResources.memory clusterResources.memory usedAMResource.memory
		minQueueMemoryCapacity maxQueueMemoryCapacity numNodes usedNodeCapacity availNodeCapacity totalNodeCapacity`,
}

// TestREST compares the two managers' answers, field by field.
func TestREST(t *testing.T) {
	t.Parallel()
	var (
		mu   sync.Mutex
		met  []string
		runs int
	)
	scenarios := []string{"capacity-nested", "fair-nested", "fifo"}
	for _, name := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			folder := t.TempDir()
			must(t, os.CopyFS(folder, os.DirFS(testdata(t, "sharing", name))))
			addProperties(t, filepath.Join(folder, "yarn-site.xml"), map[string]string{
				"yarn.node-labels.enabled": "true", "yarn.cluster.max-application-priority": "10",
			})
			policy, _, _ := strings.Cut(name, "-")
			like := managerLikeness
			if policy != "fifo" { // where Hadoop says default, and Bobbin root.default
				like.sameValue += " queue"
			}
			found := like.compare(t, askManager(t, startHadoop(t, folder), policy), askManager(t, startBobbin(t, folder), policy))
			mu.Lock()
			defer mu.Unlock()
			met, runs = append(met, found...), runs+1
		})
	}
	t.Cleanup(func() {
		for field := range strings.FieldsSeq(managerLikeness.onlyHadoop) {
			if runs == len(scenarios) && !slices.Contains(met, field) {
				t.Errorf("%s is listed as Hadoop's alone, but is not", field)
			}
		}
	})
}

// askManager gives a manager an application in each state, and asks it everything.
func askManager(t *testing.T, m *resourceManager, policy string) restAnswers {
	t.Helper()
	r, answers := newTrial(t, m), restAnswers{}
	send := func(name, line, body string) {
		answers[name] = ask(t, m.web, strings.Replace(line, " ", " /ws/v1/cluster", 1), body)
	}
	read := func(when string, paths ...string) {
		for _, path := range paths {
			send(when+" "+path, "GET "+path, "")
		}
	}
	// Hadoop acts on a call some time after it has answered.
	await := func(path, text string) {
		r.until(func(bool) error {
			if a := ask(t, m.web, "GET /ws/v1/cluster"+path, ""); !strings.Contains(a.text, text) {
				return fmt.Errorf("%s says %.500s, without %s", path, a.text, text)
			}
			return nil
		})
	}
	read("empty", "", "/info", "/apps", "/nodes", "/get-node-labels", "/get-node-to-labels", "/label-mappings",
		"/apps/application_1_0001", "/apps/application_1", "/apps/first", "/apps?states=ASLEEP", "/apps?limit=0",
		"/apps?startedTimeBegin=-1", "/apps?finishedTimeBegin=2&finishedTimeEnd=1", "/nodes/a:1", "/appstatistics?applicationTypes=a,b")
	send("new-application", "POST /apps/new-application", "")
	send("bad submission", "POST /apps", `{"application-id":"x"}`)

	r.addNodes(1, load.Machine{Capacity: resource.Of(8<<10, 8)})
	job := load.Job{Name: "job", User: "ann", Queue: "root.prod.etl", Master: resource.Of(1<<10, 1), Task: resource.Of(1<<10, 1)}
	if policy == "fifo" {
		job.Queue = "default"
	}
	start := func(tasks int) *load.App {
		app := r.submit(appDemand{Job: job, tasks: tasks})
		r.ask()
		r.until(func(bool) error {
			if !app.Running() || app.Tasks() < tasks {
				return errors.New("the application does not have its containers")
			}
			return nil
		})
		return app
	}
	finished := start(0)
	must(t, finished.Finish(t.Context()))
	r.apps, r.tasks = nil, nil
	await("/apps?states=FINISHED", `"runningContainers":-1`)
	await("/metrics", `"allocatedMB":0`)
	running := start(2)
	read("busy", "/metrics", "/scheduler", "/nodes", "/nodes?states=LOST", "/appstatistics", "/apps?user=nobody")
	node := answers["busy /nodes"].values[".nodes.node[].id"][0]
	send("node", "GET /nodes/"+node, "")

	job.Master = resource.Of(7<<10, 1)
	waiting := r.submit(appDemand{Job: job})
	read("full", "/apps", "/apps?deSelects=name", "/apps?states=RUNNING&deSelects=timeouts,amNodeLabelExpression", "/appstatistics?states=accepted&applicationTypes=yarn")
	for state, a := range map[string]*load.App{"waiting": waiting, "running": running, "finished": finished} {
		for _, path := range []string{"", "/appattempts", "/state", "/queue", "/priority", "/timeouts", "/timeouts/LIFETIME"} {
			send(state+" app"+path, "GET /apps/"+a.ID.String()+path, "")
		}
	}
	app, attempts := "/apps/"+running.ID.String(), answers["running app/appattempts"].values
	attempt, master := app+"/appattempts/"+attempts[".appAttempts.appAttempt[].appAttemptId"][0], attempts[".appAttempts.appAttempt[].containerId"][0]
	send("containers", "GET "+attempt+"/containers", "")
	send("container", "GET "+attempt+"/containers/"+master, "")
	send("unknown container", "GET "+attempt+"/containers/"+master+"0", "")
	send("signal", "POST /containers/"+master+"/signal/OUTPUT_THREAD_DUMP", "")
	send("set timeout", "PUT "+app+"/timeout", `{"timeout":{"type":"LIFETIME","expiryTime":"2100-06-15T12:00:00.000+0000"}}`)
	send("bad state", "PUT "+app+"/state", `{"state":"FINISHED"}`)
	if policy != "fifo" {
		send("move", "PUT "+app+"/queue", `{"queue":"root.dev.spare"}`)
	}
	if policy == "capacity" {
		send("set priority", "PUT "+app+"/priority", `{"priority":40}`)
		read("capacity", "/apps?queue=nope")
		send("add label", "POST /add-node-labels", `{"nodeLabelInfo":[{"name":"gpu","exclusivity":false}]}`)
		send("bad label", "POST /add-node-labels", `{"nodeLabelInfo":[{"name":"g p u"}]}`)
		send("label nodes", "POST /replace-node-to-labels", `{"nodeToLabels":[{"nodeId":"`+node+`","labels":["gpu"]}]}`)
		read("labelled", "/get-node-labels", "/get-node-to-labels", "/label-mappings", "/nodes")
		send("node's labels", "GET /nodes/"+node+"/get-labels", "")
		send("unlabel node", "POST /nodes/"+node+"/replace-labels", "")
		send("remove unknown label", "POST /remove-node-labels?labels=ssd", "")
		send("remove label", "POST /remove-node-labels?labels=gpu", "")
	}
	// Hadoop answers 202 until it has done it.
	kill := "/apps/" + waiting.ID.String() + "/state"
	send("kill", "PUT "+kill, `{"state":"KILLED"}`)
	await(kill, "KILLED")
	send("kill", "PUT "+kill, `{"state":"KILLED"}`)
	return answers
}

// TestNodeREST compares the answers of two nodes that each run one container.
func TestNodeREST(t *testing.T) {
	t.Parallel()
	m, dir := startHadoop(t, testdata(t, "sharing", "fifo")), t.TempDir()
	addProperties(t, filepath.Join(dir, "core-site.xml"), map[string]string{"hadoop.tmp.dir": dir})
	addProperties(t, filepath.Join(dir, "yarn-site.xml"), map[string]string{
		"yarn.resourcemanager.hostname": "127.0.0.1", "yarn.resourcemanager.resource-tracker.address": m.tracker,
		"yarn.nodemanager.hostname": "127.0.0.1", "yarn.nodemanager.log-dirs": filepath.Join(dir, "logs"),
		"yarn.nodemanager.address": freeAddress(), "yarn.nodemanager.webapp.address": freeAddress(), "yarn.nodemanager.localizer.address": freeAddress(),
		"yarn.nodemanager.vmem-check-enabled": "false", "yarn.nodemanager.disk-health-checker.enable": "false",
	})
	node := java(t, dir, "org.apache.hadoop.yarn.server.nodemanager.NodeManager")
	node.Dir = dir
	must(t, node.Start())
	t.Cleanup(func() { _ = node.Wait() }) // it reports the kill that ends the test

	hadoop, bobbin := askNode(t, m.web), askNode(t, up(t).web)
	for _, name := range []string{"beans", "manager's beans"} {
		wantBeans(t, hadoop[name], bobbin[name])
		delete(hadoop, name)
	}
	likeness{sameValue: `state user exitCode totalMemoryNeededMB totalVCoresNeeded executionType nodeHealthy resourceTypes
		totalPmemAllocatedContainersMB totalVCoresAllocatedContainers pmemCheckEnabled logAggregationType`}.compare(t, hadoop, bobbin)
	for _, answers := range []restAnswers{hadoop, bobbin} {
		wantText(t, answers["/containers/C/logs/stdout?size=-3"].text, "LogAggregationType: LOCAL\n====", "LogLength:6\nLogContents:\nlo\nEnd of LogType:stdout.This log",
			"complete.\n"+strings.Repeat("*", 71)+"\n\n")
	}
}

// wantBeans wants each attribute that Bobbin has to be Hadoop's, but for those that only one of its schedulers has.
func wantBeans(t *testing.T, hadoop, bobbin restAnswer) {
	t.Helper()
	ofOneScheduler := regexp.MustCompile(`Share|Capacity|Guaranteed|AMResource`)
	for path, kind := range bobbin.types {
		if hadoop.types[path] != kind && !ofOneScheduler.MatchString(path) {
			t.Errorf("%s is %s from Bobbin, but %q from Hadoop", path, kind, hadoop.types[path])
		}
	}
	wantText(t, bobbin.text, `"modelerType"`)
}

func askNode(t *testing.T, web string) restAnswers {
	t.Helper()
	await := func(web, path, text string) (a restAnswer) {
		eventually(t, func() error {
			if a = ask(t, web, "GET "+path, ""); !strings.Contains(a.text, text) {
				return fmt.Errorf("%s says %.500s, without %s", path, a.text, text)
			}
			return nil
		})
		return a
	}
	node := "http://" + await(web, "/ws/v1/cluster/nodes", "RUNNING").values[".nodes.node[].nodeHTTPAddress"][0]
	answers := restAnswers{"no apps": await(node, "/ws/v1/node/apps", "apps"), "no containers": await(node, "/ws/v1/node/containers", "containers")}
	app := submitSleeper(t, web, `"queue":"default"`)
	master := await(node, "/ws/v1/node/containers", `"RUNNING"`).values[".containers.container[].id"][0]
	await(node, "/ws/v1/node/containers/"+master+"/logs/stdout", "hello")
	for _, path := range []string{
		"", "/info", "/apps", "/apps?user=bob", "/apps/A", "/apps/application_1_0001", "/apps/first",
		"/containers", "/containers/C", "/containers/C0", "/containers/first", "/containers/C/logs", "/containers/C/logs/stdout?size=-3",
	} {
		answers[path] = ask(t, node, "GET /ws/v1/node"+strings.NewReplacer("A", app, "C", master).Replace(path), "")
	}
	answers["beans"], answers["manager's beans"] = ask(t, node, "GET /jmx?qry=Hadoop:*", ""), ask(t, web, "GET /jmx?qry=Hadoop:*", "")
	ask(t, web, "PUT /ws/v1/cluster/apps/"+app+"/state", `{"state":"KILLED"}`)
	await(node, "/ws/v1/node/containers", `{"containers":{}}`)
	return answers
}
