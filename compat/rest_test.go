//go:build compat

package compat

import (
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/load"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// readByTools lists, under each object, the fields that Airflow, Datadog,
// DolphinScheduler, Hue and the Prometheus exporters read without a check.
var readByTools = map[string]string{
	"clusterInfo": "haState",
	"clusterMetrics": `appsSubmitted appsCompleted appsPending appsRunning appsFailed appsKilled
		reservedMB availableMB allocatedMB totalMB
		reservedVirtualCores availableVirtualCores allocatedVirtualCores totalVirtualCores
		containersAllocated containersReserved containersPending
		totalNodes activeNodes lostNodes unhealthyNodes decommissionedNodes rebootedNodes`,
	"app": `id state finalStatus diagnostics name queue user applicationType applicationTags progress
		startedTime finishedTime elapsedTime allocatedMB allocatedVCores runningContainers memorySeconds vcoreSeconds`,
}

// readOnceStarted is what they also read of an application that has had a master.
const readOnceStarted = "trackingUrl amContainerLogs"

// onlyHadoopSends lists the fields that Bobbin leaves out, with all that is beneath them.
var onlyHadoopSends = []string{
	"app.resourceInfo", "app.resourceRequests",
	"clusterMetrics.containerAssignedPerSecond", "clusterMetrics.rmSchedulerBusyPercent",
	"clusterMetrics.rmEventQueueSize", "clusterMetrics.schedulerEventQueueSize",
	"clusterMetrics.crossPartitionMetricsAvailable", "clusterMetrics.totalAllocatedContainersAcrossPartition",
	"clusterMetrics.totalClusterResourcesAcrossPartition", "clusterMetrics.totalReservedResourcesAcrossPartition",
	"clusterMetrics.totalUsedResourcesAcrossPartition",
}

// TestREST compares the two managers' answers, field by field.
func TestREST(t *testing.T) {
	t.Parallel()
	folder := testdata(t, "sharing", "capacity-am-limit")
	hadoop, bobbin := restAnswers(t, startHadoop(t, folder)), restAnswers(t, startBobbin(t, folder))

	missed := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(hadoop)) {
		theirs, ours := hadoop[name], bobbin[name]
		if ours.status != theirs.status || ours.exception != theirs.exception {
			t.Errorf("%s: Bobbin answers %d %s, but Hadoop %d %s", name, ours.status, ours.exception, theirs.status, theirs.exception)
		}
		for _, path := range slices.Sorted(maps.Keys(ours.fields)) {
			if ours.fields[path] != theirs.fields[path] {
				t.Errorf("%s: %s is %q from Bobbin, but %q from Hadoop", name, path, ours.fields[path], theirs.fields[path])
			}
		}
		for _, path := range slices.Sorted(maps.Keys(theirs.fields)) {
			if ours.fields[path] != "" || ours.fields[path[:strings.LastIndexAny(path, ".[")]] == "" {
				continue
			}
			field := strings.TrimPrefix(strings.Replace(path, ".apps.app[]", ".app", 1), ".")
			if missed[field] = true; !slices.Contains(onlyHadoopSends, field) {
				t.Errorf("%s: Bobbin leaves out %s", name, field)
			}
		}
	}
	for _, field := range onlyHadoopSends {
		if !missed[field] {
			t.Errorf("%s is listed as Hadoop's alone, but is not", field)
		}
	}

	wantFields := func(name, object, fields string) {
		for field := range strings.FieldsSeq(fields) {
			if bobbin[name].fields["."+object+"."+field] == "" {
				t.Errorf("%s: tools read %s, which Bobbin leaves out", name, field)
			}
		}
	}
	wantFields("info", "clusterInfo", readByTools["clusterInfo"])
	wantFields("metrics", "clusterMetrics", readByTools["clusterMetrics"])
	for state, more := range map[string]string{"ACCEPTED": "", "RUNNING": readOnceStarted, "FINISHED": readOnceStarted} {
		wantFields(state+" app", "app", readByTools["app"]+" "+more)
		wantFields(state+" apps", "apps.app[]", readByTools["app"]+" "+more)
	}
}

// restAnswers gives a manager an application in each state, and asks it everything.
func restAnswers(t *testing.T, m *resourceManager) map[string]restAnswer {
	t.Helper()
	r := newTrial(t, m)
	r.addNodes(4, load.Machine{Capacity: resource.Of(25<<10, 25)})
	job := load.Job{Name: "job", User: "ann", Queue: "root.b", Master: resource.Of(2<<10, 1), Task: resource.Of(1<<10, 1)}
	// The queue has room for one such master at a time.
	finished, running, waiting := r.submit(appDemand{Job: job}), r.submit(appDemand{Job: job, tasks: 2}), r.submit(appDemand{Job: job})
	must(t, finished.Finish(t.Context()))
	r.apps, r.tasks = r.apps[1:], r.tasks[1:]
	r.until(func(bool) error {
		if report, err := finished.Report(t.Context()); err != nil || !report.State.Ended() || !running.Running() {
			return errors.Join(errors.New("the first application has not made way for the second"), err)
		}
		return nil
	})
	r.ask()

	answers := map[string]restAnswer{"new-application": m.request(t, http.MethodPost, "/apps/new-application")}
	for name, path := range map[string]string{
		"root": "", "info": "/info", "metrics": "/metrics", "apps": "/apps", "no apps": "/apps?user=nobody",
		"unknown app": "/apps/application_1_0001", "malformed id": "/apps/application_1", "not an id": "/apps/first",
		"bad state": "/apps?states=ASLEEP", "bad limit": "/apps?limit=0", "bad time": "/apps?startedTimeBegin=-1",
		"bad span": "/apps?finishedTimeBegin=2&finishedTimeEnd=1",
	} {
		answers[name] = m.request(t, http.MethodGet, path)
	}
	for state, a := range map[string]*load.App{"ACCEPTED": waiting, "RUNNING": running, "FINISHED": finished} {
		// The report of an application says FINISHED a moment before Hadoop's REST API does.
		r.until(func(bool) error {
			body, err := getJSON[struct{ Apps struct{ App []app } }](m.web, "/apps?states="+state)
			if list := body.Apps.App; len(list) != 1 || list[0].ID != a.ID.String() {
				return errors.Join(errors.New(a.ID.String()+" is not the one that is "+state), err)
			}
			return nil
		})
		answers[state+" app"] = m.request(t, http.MethodGet, "/apps/"+a.ID.String())
		answers[state+" apps"] = m.request(t, http.MethodGet, "/apps?states="+state)
	}
	return answers
}

// restAnswer is an answer without its values.
type restAnswer struct {
	status    int
	exception string
	fields    map[string]string // the JSON type at each path, such as .apps.app[].id
}

func (m *resourceManager) request(t *testing.T, method, path string) restAnswer {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, m.web+"/ws/v1/cluster"+path, nil)
	must(t, err)
	request.Header.Set("Accept", "application/json")
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	var body map[string]any
	if err := json.NewDecoder(response.Body).Decode(&body); err != nil {
		t.Fatalf("%s: %s %s: %s: %v", m.name, method, path, response.Status, err)
	}
	a := restAnswer{status: response.StatusCode, fields: map[string]string{}}
	a.note("", body)
	if failure, ok := body["RemoteException"].(map[string]any); ok {
		a.exception, _ = failure["javaClassName"].(string)
	}
	return a
}

func (a restAnswer) note(path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		a.fields[path] = "object"
		for name, field := range value {
			a.note(path+"."+name, field)
		}
	case []any:
		a.fields[path] = "array"
		for _, element := range value {
			a.note(path+"[]", element)
		}
	case string:
		a.fields[path] = "string"
	case float64:
		a.fields[path] = "number"
	case bool:
		a.fields[path] = "boolean"
	default:
		a.fields[path] = "null"
	}
}
