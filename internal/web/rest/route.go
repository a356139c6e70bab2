// Package rest is what the REST APIs of the manager and the node have in common:
// typed routes, and JSON and errors as Hadoop writes them.
package rest

import (
	_ "embed" // for the description
	"fmt"
	"net/http"
	"reflect"
	"strings"
)

// Route is one operation. Its types are what openapi.json is written from.
type Route struct {
	Method, Path, Summary string
	Query                 []string // the parameters that it reads
	Request, Answer       reflect.Type
	http.Handler
}

// The answers that are not JSON.
type (
	// None is no body, in a request or an answer.
	None struct{}
	// Accepted is 202, with the path at which to follow the work.
	Accepted struct{ Path string }
	// Text writes plain text. Its error breaks the connection, so that a part does not pass for the whole.
	Text func(http.ResponseWriter) error
)

// Get returns a route that reads.
func Get[Answer any](path, summary string, answer func(*http.Request) (Answer, error), query ...string) Route {
	return Send(http.MethodGet, path, summary, func(r *http.Request, _ None) (Answer, error) { return answer(r) }, query...)
}

// Send returns a route that takes a body, unless that is [None].
func Send[Request, Answer any](method, path, summary string, answer func(*http.Request, Request) (Answer, error), query ...string) Route {
	serve := func(w http.ResponseWriter, r *http.Request) error {
		var request Request
		if _, none := any(request).(None); !none {
			if err := read(w, r, &request); err != nil {
				return err
			}
		}
		if reflect.TypeFor[Answer]() != reflect.TypeFor[Text]() && wantsOnlyXML(r) {
			return errXML(http.StatusNotAcceptable)
		}
		body, err := answer(r, request)
		if err == nil {
			write(w, r, body)
		}
		return err
	}
	return Route{method, path, summary, query, reflect.TypeFor[Request](), reflect.TypeFor[Answer](),
		http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if err := serve(w, r); err != nil {
				Fail(w, err)
			}
		}),
	}
}

// Serve returns a handler of these routes, which refuses other requests in JSON too.
func Serve(routes []Route) http.Handler {
	mux := http.NewServeMux()
	for _, route := range routes {
		mux.Handle(route.Method+" "+route.Path, route)
		if !strings.HasSuffix(route.Path, "...}") {
			mux.Handle(route.Method+" "+route.Path+"/{$}", route) // scripts often end a path with a slash
		}
	}
	serves := func(r http.Request, method string) bool {
		r.Method = method
		_, pattern := mux.Handler(&r)
		return pattern != ""
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if serves(*r, r.Method) {
			mux.ServeHTTP(w, r)
			return
		}
		for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut} {
			if serves(*r, method) {
				w.Header().Add("Allow", method)
			}
		}
		if allowed := w.Header().Values("Allow"); len(allowed) > 0 {
			FailAs(w, http.StatusMethodNotAllowed, fmt.Errorf("this path takes %s", strings.Join(allowed, " or ")))
		} else {
			Fail(w, NotFound("nothing is served at this path: %s lists what is", DescriptionPath))
		}
	})
}

// DescriptionPath is where both daemons serve [Describe].
const DescriptionPath = "/ws/v1/openapi.json"

//go:embed openapi.json
var description []byte

// Describe serves the OpenAPI description of both APIs.
func Describe(w http.ResponseWriter, _ *http.Request) {
	setType(w, jsonType)
	_, _ = w.Write(description) // an error means that the client has gone
}
