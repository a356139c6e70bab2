package rest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

const jsonType = "application/json;charset=utf-8"

func setType(w http.ResponseWriter, contentType string) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-cache")
}

func write(w http.ResponseWriter, r *http.Request, body any) {
	switch body := body.(type) {
	case None:
	case Accepted:
		w.Header().Set("Location", URL(r, body.Path))
		w.WriteHeader(http.StatusAccepted)
	case Text:
		setType(w, "text/plain;charset=utf-8")
		if body(w) != nil {
			panic(http.ErrAbortHandler)
		}
	default:
		WriteJSON(w, http.StatusOK, body)
	}
}

// URL returns the address of a path on the server that a request reached.
func URL(r *http.Request, path string) string {
	return (&url.URL{Scheme: access.Scheme(r), Host: r.Host, Path: path}).String()
}

// LogURL returns the address of a container's logs on its node, in the request's scheme:
// a script that follows it with its token must not send that in the clear.
func LogURL(r *http.Request, node id.Node, httpPort int32, container id.Container, user string) string {
	return access.Scheme(r) + strings.TrimPrefix(wire.LogURL(node, httpPort, container, user), "http")
}

// WriteJSON answers with a body.
func WriteJSON[T any](w http.ResponseWriter, status int, body T) {
	setType(w, jsonType)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // an error means that the client has gone
}

// Failure is the body of every error.
type Failure struct {
	RemoteException struct {
		Exception     string `json:"exception"`
		Message       string `json:"message"`
		JavaClassName string `json:"javaClassName"`
	}
}

// statusError is a refusal that only HTTP has.
type statusError struct {
	status  int
	message string
}

func (e statusError) Error() string { return e.message }

// BadRequest refuses what a request says.
func BadRequest(format string, args ...any) error {
	return statusError{http.StatusBadRequest, fmt.Sprintf(format, args...)}
}

// NotFound says that what a request names does not exist.
func NotFound(format string, args ...any) error {
	return statusError{http.StatusNotFound, fmt.Sprintf(format, args...)}
}

var statuses = map[protocol.Cause]int{
	protocol.ErrInvalid: http.StatusBadRequest, protocol.ErrBadRequest: http.StatusBadRequest,
	protocol.ErrUnknownApp: http.StatusNotFound, protocol.ErrUnknownAttempt: http.StatusNotFound, protocol.ErrUnknownContainer: http.StatusNotFound,
	protocol.ErrDenied: http.StatusForbidden, protocol.ErrBadToken: http.StatusForbidden,
	protocol.ErrStandby: http.StatusServiceUnavailable, protocol.ErrNotReady: http.StatusServiceUnavailable,
}

// Fail answers with an error, under the status that its cause calls for.
func Fail(w http.ResponseWriter, err error) {
	status := http.StatusInternalServerError
	if e, ok := errors.AsType[statusError](err); ok {
		status = e.status
	} else if cause, ok := errors.AsType[protocol.Cause](err); ok && statuses[cause] != 0 {
		status = statuses[cause]
	}
	FailAs(w, status, err)
}

// FailAs answers with an error.
func FailAs(w http.ResponseWriter, status int, err error) {
	const maxMessageBytes = 4 << 10 // it may quote the request
	class := "java.io.IOException"
	switch {
	case errors.Is(err, protocol.ErrStandby):
		class = "org.apache.hadoop.ipc.StandbyException"
	case status == http.StatusNotFound:
		class = "org.apache.hadoop.yarn.webapp.NotFoundException"
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		class = "org.apache.hadoop.yarn.webapp.ForbiddenException"
	case status < http.StatusInternalServerError:
		class = "org.apache.hadoop.yarn.webapp.BadRequestException"
	}
	var f Failure
	e := &f.RemoteException
	e.Exception, e.JavaClassName, e.Message = class[strings.LastIndexByte(class, '.')+1:], class, protocol.Clip(err.Error(), maxMessageBytes)
	WriteJSON(w, status, f)
}
