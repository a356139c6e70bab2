package clusterapi

import (
	"cmp"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/web/rest"
)

// change steers the application in the path, and describes it as it then is.
func (c call) change(steer func(protocol.AppReport) error) (protocol.AppReport, error) {
	app, err := c.report()
	if err == nil {
		err = steer(app)
	}
	if err != nil {
		return app, err
	}
	return c.manager.App(app.ID)
}

type stateBody struct {
	State string `json:"state"`
}

type stateRequest struct {
	State       string `json:"state"`
	Diagnostics string `json:"diagnostics"`
}

func (c call) state() (stateBody, error) {
	app, err := c.report()
	return stateBody{app.State.String()}, err
}

// setState never answers 202, as Hadoop may: the verdict is stored before it returns.
func (c call) setState(request stateRequest) (stateBody, error) {
	app, err := c.change(func(app protocol.AppReport) error {
		switch request.State {
		case app.State.String():
			return nil
		case protocol.AppKilled.String():
			return c.manager.Kill(c.Context(), c.caller, app.ID, request.Diagnostics)
		}
		return rest.BadRequest(`an application can only be killed: send {"state":"KILLED"}`)
	})
	return stateBody{app.State.String()}, err
}

type queueBody struct {
	Queue string `json:"queue"`
}

func (c call) queue() (queueBody, error) {
	app, err := c.report()
	return queueBody{app.Queue}, err
}

func (c call) setQueue(request queueBody) (queueBody, error) {
	app, err := c.change(func(app protocol.AppReport) error {
		switch request.Queue {
		case "":
			return rest.BadRequest(`name the queue, as in {"queue":"default"}`)
		case app.Queue:
			return nil
		}
		return c.manager.Move(c.Context(), c.caller, app.ID, request.Queue)
	})
	return queueBody{app.Queue}, err
}

type priorityBody struct {
	Priority int32 `json:"priority"`
}

type priorityRequest struct {
	Priority rest.Loose[int32] `json:"priority"`
}

func (c call) priority() (priorityBody, error) {
	app, err := c.report()
	return priorityBody{app.Priority}, err
}

func (c call) setPriority(request priorityRequest) (priorityBody, error) {
	app, err := c.change(func(app protocol.AppReport) error {
		if !request.Priority.Given {
			return rest.BadRequest(`give the priority, as in {"priority":5}`)
		}
		_, err := c.manager.SetPriority(c.Context(), c.caller, app.ID, request.Priority.Value)
		return err
	})
	return priorityBody{app.Priority}, err
}

const lifetime = "LIFETIME"

type timeoutsBody struct {
	Timeouts timeoutList `json:"timeouts"`
}

type timeoutList struct {
	Timeout []timeoutInfo `json:"timeout"`
}

type timeoutBody struct {
	Timeout timeoutInfo `json:"timeout"`
}

type timeoutInfo struct {
	Type             string `json:"type"`
	ExpiryTime       string `json:"expiryTime"`
	RemainingSeconds int64  `json:"remainingTimeInSeconds"`
}

func lifetimeOf(app protocol.AppReport) timeoutInfo {
	expires, remaining := wire.Lifetime(app, time.Now())
	return timeoutInfo{lifetime, expires, remaining}
}

func timeoutsOf(app protocol.AppReport) timeoutList {
	return timeoutList{[]timeoutInfo{lifetimeOf(app)}}
}

func (c call) timeouts() (timeoutsBody, error) {
	app, err := c.report()
	return timeoutsBody{timeoutsOf(app)}, err
}

func (c call) timeout() (timeoutBody, error) {
	app, err := c.report()
	if err == nil && !strings.EqualFold(c.PathValue("type"), lifetime) {
		err = rest.BadRequest("the only type of timeout is %s", lifetime)
	}
	return timeoutBody{lifetimeOf(app)}, err
}

func (c call) setTimeout(request timeoutBody) (timeoutBody, error) {
	app, err := c.change(func(app protocol.AppReport) error {
		at, err := time.Parse(wire.TimeLayout, request.Timeout.ExpiryTime)
		if err != nil {
			at, err = time.Parse(time.RFC3339, request.Timeout.ExpiryTime)
		}
		if err != nil || request.Timeout.Type != lifetime {
			return rest.BadRequest(`send a body like {"timeout":{"type":%q,"expiryTime":%q}}`, lifetime, wire.TimeLayout)
		}
		_, err = c.manager.SetExpiry(c.Context(), c.caller, app.ID, at)
		return err
	})
	return timeoutBody{lifetimeOf(app)}, err
}

func (c call) signal(rest.None) (rest.Text, error) {
	container, err := rest.Parse(c.Request, "container", id.ParseContainer)
	signal, signalErr := oneOf[protocol.Signal]("the command", c.PathValue("command"), "OUTPUT_THREAD_DUMP", "GRACEFUL_SHUTDOWN", "FORCEFUL_SHUTDOWN")
	if err := cmp.Or(err, signalErr); err != nil {
		return nil, err
	}
	return func(w http.ResponseWriter) error {
		_, err := io.WriteString(w, "signal success")
		return err
	}, c.manager.Signal(c.Context(), c.caller, protocol.ContainerSignal{ID: container, Signal: signal})
}

// oneOf reads an enumeration whose names count from 1.
func oneOf[T ~uint8](what, name string, names ...string) (T, error) {
	for i, known := range names {
		if strings.EqualFold(name, known) {
			return T(i + 1), nil
		}
	}
	return 0, rest.BadRequest("%s is %q: use one of %s", what, name, strings.Join(names, ", "))
}
