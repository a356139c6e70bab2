// Package clusterapi is the manager's part of YARN's REST API, with Hadoop's paths and
// field names. Like Hadoop it leaves out empty lists, and never a zero.
package clusterapi

import (
	"net/http"

	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/manager"
	"github.com/bobbin-cluster/bobbin/internal/web/rest"
)

// Root is the path that all routes start with.
const Root = "/ws/v1/cluster"

// call is one request to the manager that is active.
type call struct {
	*http.Request
	manager *manager.Manager
	caller  ipc.Caller
}

// InfoRoutes returns what a standby answers too.
func InfoRoutes(d *manager.Daemon) []rest.Route {
	answer := func(*http.Request) (infoBody, error) { return info(d), nil }
	return []rest.Route{
		rest.Get(Root, "The same as info", answer),
		rest.Get(Root+"/info", "The manager's version, and whether it is active", answer),
	}
}

// Routes returns what only the active manager answers.
func Routes(d *manager.Daemon) []rest.Route {
	const (
		post, put  = http.MethodPost, http.MethodPut
		app        = "/apps/{app}"
		containers = app + "/appattempts/{attempt}/containers"
	)
	return []rest.Route{
		get(d, "/metrics", "Counts of applications, resources and nodes", call.metrics),
		get(d, "/scheduler", "The queues, in the form of the policy in force", call.scheduler),
		get(d, "/nodes", "The nodes", call.nodes, "states"),
		get(d, "/nodes/{node}", "One node", call.node),

		get(d, "/apps", "The applications that pass every filter", call.apps, filterParameters...),
		get(d, "/appstatistics", "Counts of applications by state and type", call.statistics, "states", "applicationTypes"),
		get(d, app, "One application", call.app, "deSelects"),
		get(d, app+"/appattempts", "An application's attempts", call.attempts),
		get(d, app+"/appattempts/{attempt}", "One attempt", call.attempt),
		get(d, containers, "An attempt's containers", call.containers),
		get(d, containers+"/{container}", "One container", call.container),

		send(d, post, "/apps/new-application", "Issue an application id", call.newApplication),
		send(d, post, "/apps", "Submit an application", call.submit),
		get(d, app+"/state", "An application's state", call.state),
		send(d, put, app+"/state", "Kill an application", call.setState),
		get(d, app+"/queue", "An application's queue", call.queue),
		send(d, put, app+"/queue", "Move an application", call.setQueue),
		get(d, app+"/priority", "An application's priority", call.priority),
		send(d, put, app+"/priority", "Change an application's priority", call.setPriority),
		get(d, app+"/timeouts", "An application's timeouts", call.timeouts),
		get(d, app+"/timeouts/{type}", "An application's LIFETIME", call.timeout),
		send(d, put, app+"/timeout", "Change when an application is killed", call.setTimeout),
		send(d, post, "/containers/{container}/signal/{command}", "Send a container OUTPUT_THREAD_DUMP, GRACEFUL_SHUTDOWN or FORCEFUL_SHUTDOWN", call.signal),

		get(d, "/get-node-labels", "The cluster's labels", call.labels),
		get(d, "/get-node-to-labels", "The label of each node that has one", call.nodesToLabels),
		get(d, "/label-mappings", "The nodes of each label", call.labelsToNodes, "labels"),
		get(d, "/nodes/{node}/get-labels", "A node's label", call.nodeLabels),
		send(d, post, "/add-node-labels", "Add labels to the cluster", call.addLabels),
		send(d, post, "/remove-node-labels", "Remove labels from the cluster", call.removeLabels, "labels"),
		send(d, post, "/replace-node-to-labels", "Replace the labels of several nodes", call.replaceLabels),
		send(d, post, "/nodes/{node}/replace-labels", "Replace a node's label", call.replaceNodeLabels, "labels"),
	}
}

func get[Answer any](d *manager.Daemon, path, summary string, answer func(call) (Answer, error), query ...string) rest.Route {
	return send(d, http.MethodGet, path, summary, func(c call, _ rest.None) (Answer, error) { return answer(c) }, query...)
}

func send[Request, Answer any](d *manager.Daemon, method, path, summary string, answer func(call, Request) (Answer, error), query ...string) rest.Route {
	return rest.Send(method, Root+path, summary, func(r *http.Request, request Request) (none Answer, _ error) {
		m, err := d.Active()
		if err != nil {
			return none, err
		}
		return answer(call{r, m, access.CallerOf(r)}, request)
	}, query...)
}
