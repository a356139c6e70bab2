package web_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// TestEveryOperation follows an application from its submission to its end.
func TestEveryOperation(t *testing.T) {
	t.Parallel()
	m, n := up(t, "capacity")
	m.get(cluster, `"haState":"ACTIVE"`)
	m.get(cluster+"/info/", `"state":"STARTED"`)
	m.get(cluster+"/apps", `{"apps":{}}`)
	n.get(node+"/containers", `{"containers":{}}`)

	id := m.submit("echo hello >'<LOG_DIR>/stdout'; exec sleep 600")
	app, master := cluster+"/apps/"+id, masterOf(id)
	attempt := app + "/appattempts/" + strings.Replace(id, "application", "appattempt", 1) + "_000001"
	logs := node + "/containers/" + master + "/logs"
	n.await(logs+"/stdout", "LogContents:\nhello\nEnd of LogType:stdout.This log file belongs to a running container")
	worker := n.field(node, "id")

	m.get(cluster+"/metrics", `"appsSubmitted":1,"appsCompleted":0`, `"allocatedMB":1024`)
	m.get(cluster+"/scheduler", `"type":"capacityScheduler"`, `"queuePath":"root.default"`, `"username":"ann"`, `"absoluteUsedCapacity":25`)
	m.get(cluster+"/nodes/"+worker, `"usedMemoryMB":1024,"availMemoryMB":3072`)
	m.get(cluster+"/nodes?states=lost,shutdown", `{"nodes":{}}`)
	m.get(app, `"name":"\u003cb\u003e","queue":"root.default","state":"ACCEPTED","finalStatus":"UNDEFINED"`, `"timeouts"`)
	m.get(cluster+"/apps?states=running,+accepted&user=ann&queue=default&applicationTags=Y&deSelects=timeouts", `"applicationTags":"x,y"`, `!"timeouts"`)
	m.get(cluster+"/apps?queue=other", `{"apps":{}}`)
	m.get(cluster+"/appstatistics?states=accepted&applicationTypes=YARN", `[{"state":"ACCEPTED","type":"yarn","count":1}]`)
	m.get(app+"/appattempts", master)
	m.get(attempt, master)
	m.get(attempt+"/containers", `"containerState":"RUNNING"`)
	m.get(attempt+"/containers/"+master, `"allocatedMB":1024`)

	n.get(node+"/info", `"nodeHealthy":true`, `"totalPmemAllocatedContainersMB":4096`)
	n.get(node+"/apps?user=ann&state=running", master)
	n.get(node+"/apps?user=bob", `{"apps":{}}`)
	n.get(node+"/apps/"+id, `"state":"RUNNING"`)
	n.get(node+"/containers", `"exitCode":-1000`)
	n.get(node+"/containers/"+master, `"state":"RUNNING"`, `"stdout"`)
	n.get(logs, `"fileName":"stdout","fileSize":"6"`)
	n.get(logs+"/stdout?size=2", "LogContents:\nheEnd")
	n.get(node+"/containerlogs/"+master+"/stdout?size=-3", "LogContents:\nlo\nEnd")

	m.want("PUT "+app+"/queue", `{"queue":"other"}`, 200, `{"queue":"root.other"}`)
	m.get(app+"/queue", "root.other")
	m.want("PUT "+app+"/priority", `{"priority":40}`, 200, `{"priority":10}`)
	m.get(app+"/priority", `{"priority":10}`)
	m.get(app+"/timeouts", `"expiryTime":"UNLIMITED","remainingTimeInSeconds":-1`)
	m.want("PUT "+app+"/timeout", `{"timeout":{"type":"LIFETIME","expiryTime":"2100-06-15T12:00:00.000+0000"}}`, 200, "2100-06")
	m.get(app+"/timeouts/LIFETIME", "2100-06")

	const admin = "user.name=admin"
	m.want("POST "+cluster+"/add-node-labels?"+admin, `{"nodeLabelInfo":[{"name":"gpu"},{"name":"ssd","exclusivity":"false"}]}`, 200)
	m.want("POST "+cluster+"/replace-node-to-labels?"+admin, `{"nodeToLabels":[{"nodeId":"`+worker+`","labels":["gpu"]}]}`, 200)
	m.get(cluster+"/get-node-labels", `"name":"gpu","exclusivity":true,"partitionInfo":{"resourceAvailable":{"memory":4096`, `"ssd","exclusivity":false`)
	m.get(cluster+"/get-node-to-labels", `"key":"`+worker+`","value":{"nodeLabelInfo":[{"name":"gpu"`)
	m.get(cluster+"/label-mappings", `"nodes":["`+worker)
	m.get(cluster+"/label-mappings?labels=ssd", "!labelsToNodes")
	m.want("POST "+cluster+"/nodes/"+worker+"/replace-labels?labels=ssd&"+admin, "", 200)
	m.get(cluster+"/nodes/"+worker+"/get-labels", "ssd")
	m.want("POST "+cluster+"/remove-node-labels?labels=gpu,ssd&"+admin, "", 200)
	m.get(cluster+"/nodes/"+worker, "!nodeLabels")

	m.want("PUT "+app+"/state", `{"state":"ACCEPTED"}`, 200, "ACCEPTED")
	for range 2 {
		m.want("PUT "+app+"/state", `{"state":"KILLED","diagnostics":"It was late."}`, 200, `{"state":"KILLED"}`)
	}
	m.get(app, "killed by user ann. It was late.")
	m.await(attempt+"/containers", `"containerState":"COMPLETE"`)

	id = m.submit("exec sleep 600")
	n.await(node+"/containers/"+masterOf(id), `"state":"RUNNING"`)
	m.await(cluster+"/apps/"+id+"/appattempts", "LAUNCHED")
	m.want("POST "+cluster+"/containers/"+masterOf(id)+"/signal/FORCEFUL_SHUTDOWN", "", 200)
	m.await(cluster+"/apps/"+id+"/state", "FAILED")

	for _, name := range m.contract.operations() {
		if !m.contract.used[name] {
			t.Errorf("%s is described, but was never seen to work", name)
		}
	}
}

func TestPolicies(t *testing.T) {
	t.Parallel()
	for policy, want := range map[string]string{"fair": `"type":"fairSchedulerLeafQueueInfo","numActiveApps":1`, "fifo": `"usedNodeCapacity":1024,"availNodeCapacity":3072`} {
		m, _ := up(t, policy)
		m.submit("exec sleep 600")
		m.get(cluster+"/scheduler", `"type":"`+policy+`Scheduler"`, want)
	}
}

// TestLooseSubmission has the forms of Hadoop's manuals: lone elements, quoted numbers, and here a BOM and CRLF too.
func TestLooseSubmission(t *testing.T) {
	t.Parallel()
	m, n := up(t, "capacity")
	file, modified := filepath.Join(t.TempDir(), "data"), time.UnixMilli(1405452071000)
	must(t, os.WriteFile(file, []byte("shipped\n"), 0o644))
	must(t, os.Chtimes(file, modified, modified))
	id := m.newApp()
	body := "\ufeff" + strings.ReplaceAll(fmt.Sprintf(`{
		"application-id": %q, "unmanaged-AM": "false", "priority": "3", "resource": {"memory": "2048", "vCores": "1"}, "unheard-of": 1,
		"am-container-spec": {
			"local-resources": {"entry": {"key": "in", "value": {"resource": "file://%s", "type": "FILE", "visibility": "APPLICATION", "size": "8", "timestamp": "1405452071000"}}},
			"commands": {"command": "echo $WORD $(cat in) $(grep -c hush $HADOOP_TOKEN_FILE_LOCATION) ><LOG_DIR>/stdout; exec sleep 600"},
			"environment": {"entry": [{"key": "WORD", "value": "was"}]},
			"credentials": {"tokens": null, "secrets": {"entry": {"key": "word", "value": "aHVzaA=="}}},
			"application-acls": {"entry": {"key": "VIEW_APP", "value": "bob"}}
		}}`, id, file), "\n", "\r\n")
	for range 2 {
		if a := m.want("POST "+cluster+"/apps", body, 202); a.header.Get("Location") != m.url+cluster+"/apps/"+id {
			t.Errorf("Location: %s", a.header.Get("Location"))
		}
	}
	n.await(node+"/containers/"+masterOf(id)+"/logs/stdout?user.name=bob", "was shipped 1")
	m.get(cluster+"/apps/"+id, `"priority":3`, `"allocatedMB":2048`, `"applicationType":"YARN"`)
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	m, n := up(t, "capacity")
	id, other := m.submit("exec sleep 600"), m.newApp()
	app, master := cluster+"/apps/"+id, masterOf(id)
	attempt := "/appattempts/" + strings.Replace(id, "application", "appattempt", 1) + "_000001"
	n.await(node+"/containers/"+master, `"state":"RUNNING"`)
	submission := func(fields string) string { return `{"application-id":"` + other + `",` + fields + `}` }
	const spec = `"am-container-spec":{"commands":{"command":"true"}}`

	for _, c := range []struct {
		line, body string
		status     int
		text       string
	}{
		{"GET /apps?state=asleep", "", 400, "use one of NEW"},
		{"GET /apps?limit=0", "", 400, `"exception":"BadRequestException"`},
		{"GET /apps?startedTimeBegin=9&startedTimeEnd=1", "", 400, "startedTimeEnd must not be before"},
		{"GET /apps?deSelects=name", "", 400, "cannot be deselected"},
		{"GET /apps?queue=nope", "", 400, "no queue named"},
		{"GET /apps/job_1", "", 400, "is not an application id"},
		{"GET /apps/application_1_1", "", 404, "org.apache.hadoop.yarn.webapp.NotFoundException"},
		{"GET /apps/" + id + "/appattempts/appattempt_1_1_1/containers", "", 400, "is not an attempt of"},
		{"GET /apps/" + id + attempt + "/containers/container_1_1_1_1", "", 400, "is not a container of"},
		{"GET /apps/" + id + attempt + "9", "", 404, "has not begun"},
		{"GET /nodes/a:1", "", 404, "has registered"},
		{"GET /nodes?states=asleep", "", 400, "use one of"},
		{"GET /reservation/list", "", 404, "openapi.json"},
		{"DELETE /apps/" + id, "", 405, "takes GET"},
		{"PUT /apps/" + id + "/state", `{"state":"FINISHED"}`, 400, "can only be killed"},
		{"PUT /apps/" + id + "/state", `{"state":`, 400, "not JSON"},
		{"PUT /apps/" + id + "/state", "", 400, "not JSON"},
		{"PUT /apps/" + id + "/state", `[]`, 400, "cannot be array"},
		{"PUT /apps/" + id + "/state", strings.Repeat(" ", 4<<20+1), 413, "at most"},
		{"PUT /apps/" + id + "/priority", `{}`, 400, "give the priority"},
		{"PUT /apps/" + id + "/priority", `{"priority":1e12}`, 400, "the value of priority cannot be"},
		{"PUT /apps/" + id + "/queue", `{"queue":"nope"}`, 400, "nope"},
		{"PUT /apps/" + id + "/timeout", `{"timeout":{"type":"LIFETIME","expiryTime":"soon"}}`, 400, "send a body like"},
		{"POST /containers/" + master + "/signal/HUP", "", 400, "use one of"},
		{"POST /apps", `{}`, 400, "new-application"},
		{"POST /apps", submission(`"resource":{"memory":1024}`), 400, "no command"},
		{"POST /apps", submission(spec + `,"resource":{"memory":1048576}`), 400, "master"},
		{"POST /apps", submission(spec + `,"queue":"nope"`), 400, "nope"},
		{"POST /apps", submission(spec + `,"resource":{"resourceInformations":{"resourceInformation":{"name":"fpga","value":1}}}`), 400, "no resource named"},
		{"POST /apps", submission(`"am-container-spec":{"local-resources":{"entry":{"key":"a","value":{"resource":"/a"}}}}`), 400, "its type"},

		// bob may know that ann's application exists, and no more.
		{"GET /apps/" + id + "?user.name=bob", "", 200, "!" + master},
		{"GET /apps?user.name=bob", "", 200, "!" + master},
		{"GET /apps/" + id + "/appattempts?user.name=bob", "", 403, "ForbiddenException"},
		{"GET /apps/" + id + attempt + "?user.name=bob", "", 403, "may not look"},
		{"GET /apps/" + id + attempt + "/containers?user.name=bob", "", 403, "may not look"},
		{"GET /apps/" + id + attempt + "/containers/" + master + "?user.name=bob", "", 403, "may not look"},
		{"PUT /apps/" + id + "/state?user.name=bob", `{"state":"KILLED"}`, 403, "may not change"},
		{"PUT /apps/" + id + "/queue?user.name=bob", `{"queue":"other"}`, 403, "may not change"},
		{"PUT /apps/" + id + "/priority?user.name=bob", `{"priority":1}`, 403, "may not change"},
		{"POST /containers/" + master + "/signal/FORCEFUL_SHUTDOWN?user.name=bob", "", 403, "may not change"},
		{"POST /add-node-labels?user.name=bob", `{"nodeLabelInfo":{"name":"gpu"}}`, 403, "not an administrator"},
	} {
		m.want(strings.Replace(c.line, " ", " "+cluster, 1), c.body, c.status, c.text)
	}
	n.get(node+"/containers?user.name=bob", `{"containers":{}}`)
	for _, path := range []string{"", "/logs", "/logs/stdout"} {
		n.want("GET "+node+"/containers/"+master+path+"?user.name=bob", "", 403, "may not look")
	}
	n.want("GET "+node+"/containers/"+master+"/logs/nope", "", 404)
	n.want("GET "+node+"/containers/"+master+"/logs/stdout?size=all", "", 400)
	n.want("GET "+node+"/containers/first", "", 400)
	n.want("GET "+node+"/apps/application_1_1", "", 404)

	for status, header := range map[int][]string{403: {"Origin", "http://elsewhere.example"}, 406: {"Accept", "application/xml"}, 415: {"Content-Type", "application/xml"}} {
		if a := m.send("PUT "+app+"/state", `{"state":"KILLED"}`, header...); a.status != status {
			t.Errorf("with %v: %d, want %d", header, a.status, status)
		}
	}
	m.get(app+"/state", "ACCEPTED")
}
