package nodeapi

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/core"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/web/rest"
)

type appsBody struct {
	Apps struct {
		App []appInfo `json:"app,omitempty"`
	} `json:"apps"`
}

type appBody struct {
	App appInfo `json:"app"`
}

type appInfo struct {
	ID           string   `json:"id"`
	State        string   `json:"state"`
	User         string   `json:"user"`
	ContainerIDs []string `json:"containerids,omitempty"`
}

const appRunning, appFinishing = "RUNNING", "FINISHING_CONTAINERS_WAIT"

func newAppInfo(a core.AppReport) appInfo {
	info := appInfo{a.ID.String(), appRunning, a.User, wire.Each(a.Containers, func(c core.ContainerReport) string { return c.ID.String() })}
	if a.Ended {
		info.State = appFinishing
	}
	return info
}

func (n Node) apps(r *http.Request) (body appsBody, _ error) {
	states := []string{"NEW", "INITING", appRunning, appFinishing, "APPLICATION_RESOURCES_CLEANINGUP", "FINISHED"}
	state, user := strings.ToUpper(r.URL.Query().Get("state")), r.URL.Query().Get("user")
	if state != "" && !slices.Contains(states, state) {
		return body, rest.BadRequest("%q is no state of an application on a node: use one of %s", state, strings.Join(states, ", "))
	}
	for _, a := range n.Survey().Apps {
		if info := newAppInfo(a); cmp.Or(state, info.State) == info.State && cmp.Or(user, a.User) == a.User {
			body.Apps.App = append(body.Apps.App, info)
		}
	}
	return body, nil
}

func (n Node) app(r *http.Request) (appBody, error) {
	app, err := rest.Parse(r, "app", id.ParseApp)
	for _, a := range n.Survey().Apps {
		if a.ID == app {
			return appBody{newAppInfo(a)}, err
		}
	}
	return appBody{}, cmp.Or(err, rest.NotFound("%v has nothing on this node", app))
}

type containersBody struct {
	Containers struct {
		Container []containerInfo `json:"container,omitempty"`
	} `json:"containers"`
}

type containerBody struct {
	Container containerInfo `json:"container"`
}

type containerInfo struct {
	ID            string   `json:"id"`
	State         string   `json:"state"`
	ExitCode      int32    `json:"exitCode"`
	Diagnostics   string   `json:"diagnostics"`
	User          string   `json:"user"`
	MemoryMB      int64    `json:"totalMemoryNeededMB"`
	VCores        int64    `json:"totalVCoresNeeded"`
	ExecutionType string   `json:"executionType"`
	NodeID        string   `json:"nodeId"`
	LogsLink      string   `json:"containerLogsLink"`
	LogFiles      []string `json:"containerLogFiles,omitempty"`
}

func (n Node) containerInfo(r *http.Request, s core.Survey, user string, c core.ContainerReport) containerInfo {
	logs, _ := n.Logs.Describe(c.ID)
	return containerInfo{
		ID: c.ID.String(), State: string(c.Stage), ExitCode: int32(c.Exit), Diagnostics: c.Diagnostics, User: user,
		MemoryMB: c.Size[resource.Memory], VCores: c.Size[resource.VCores], ExecutionType: "GUARANTEED",
		NodeID: s.Node.String(), LogsLink: rest.LogURL(r, s.Node, s.HTTPPort, c.ID, user),
		LogFiles: wire.Each(logs.Files, func(f protocol.LogFile) string { return f.Name }),
	}
}

func (n Node) containers(r *http.Request) (body containersBody, _ error) {
	s, check := n.Survey(), n.Viewer(r)
	for _, a := range s.Apps {
		if len(a.Containers) == 0 {
			continue
		}
		if err := check(a.ID); errors.Is(err, protocol.ErrDenied) || errors.Is(err, protocol.ErrUnknownApp) {
			continue
		} else if err != nil {
			return body, err
		}
		for _, c := range a.Containers {
			body.Containers.Container = append(body.Containers.Container, n.containerInfo(r, s, a.User, c))
		}
	}
	return body, nil
}

// viewed returns the container in the path, if the caller may look at it.
func (n Node) viewed(r *http.Request) (id.Container, error) {
	container, err := rest.Parse(r, "container", id.ParseContainer)
	if err != nil {
		return container, err
	}
	return container, n.Viewer(r)(container.App())
}

func (n Node) container(r *http.Request) (containerBody, error) {
	container, err := n.viewed(r)
	if err != nil {
		return containerBody{}, err
	}
	s := n.Survey()
	for _, a := range s.Apps {
		for _, c := range a.Containers {
			if c.ID == container {
				return containerBody{n.containerInfo(r, s, a.User, c)}, nil
			}
		}
	}
	return containerBody{}, rest.NotFound("%v is not on this node, or has ended", container)
}
