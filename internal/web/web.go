// Package web serves the manager over HTTP: YARN's REST API, with Hadoop's paths,
// field names and error bodies.
package web

import (
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/manager"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// Server is a running web server.
type Server struct {
	daemon *manager.Daemon
	http   *http.Server
	done   chan struct{}

	browser browser
}

// api answers one request from the manager that is active.
type api struct {
	manager *manager.Manager
	user    string
}

// Start serves a manager on its web port until [Server.Close].
func Start(d *manager.Daemon, log *slog.Logger) *Server {
	s := &Server{daemon: d, done: make(chan struct{}), browser: startBrowser(d, log)}
	s.http = &http.Server{
		Handler:           s.guarded(),
		ConnContext:       d.Gate().ConnContext,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		WriteTimeout:      time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	go func() {
		defer close(s.done)
		if err := s.http.Serve(d.WebListener()); !errors.Is(err, http.ErrServerClosed) && !errors.Is(err, net.ErrClosed) {
			log.Error("the web server has stopped", "error", err)
		}
	}()
	return s
}

// Close stops serving.
func (s *Server) Close() error {
	err := s.http.Close()
	<-s.done
	s.browser.close()
	if errors.Is(err, net.ErrClosed) {
		return nil // the manager, which owns the port, closed it first
	}
	return err
}

// guarded leaves open only what a load balancer asks.
func (s *Server) guarded() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /isActive", s.isActive)
	mux.Handle("/", s.daemon.Gate().Protect(access.Site{Authority: s.daemon, Refuse: s.refuse}, s.routes()))
	return mux
}

func (s *Server) refuse(w http.ResponseWriter, r *http.Request, status int, err error) {
	if errors.Is(err, protocol.ErrStandby) {
		s.redirect(w, r)
		return
	}
	_, failure := describe(err)
	writeJSON(w, status, failure)
}

func (s *Server) routes() http.Handler {
	const root = "/ws/v1/cluster"
	mux := http.NewServeMux()
	always := func(method, path string, h http.Handler) {
		mux.Handle(method+" "+path, h)
		mux.Handle(method+" "+path+"/{$}", h) // scripts often end a path with a slash
	}
	route := func(method, path string, h http.Handler) { always(method, path, s.whileActive(h)) }
	always(http.MethodGet, root, rest(s.info))
	always(http.MethodGet, root+"/info", rest(s.info))
	route(http.MethodGet, root+"/metrics", active(s, api.metrics))
	route(http.MethodGet, root+"/apps", active(s, api.apps))
	route(http.MethodGet, root+"/apps/{id}", active(s, api.app))
	route(http.MethodPost, root+"/apps/new-application", active(s, api.newApplication))
	s.mountPages(mux)
	// A standby redirects even what it has no route for.
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, pattern := mux.Handler(r); pattern == "" {
			s.whileActive(mux).ServeHTTP(w, r)
		} else {
			mux.ServeHTTP(w, r)
		}
	})
}

// active serves what the active manager answers.
func active[T any](s *Server, answer func(api, *http.Request) (T, error)) http.Handler {
	return rest(func(r *http.Request) (body T, err error) {
		m, err := s.daemon.Active()
		if err != nil {
			return body, err
		}
		return answer(api{m, access.CallerOf(r).User}, r)
	})
}

// rest serves what answer returns as JSON, or its error as Hadoop would.
func rest[T any](answer func(*http.Request) (T, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, err := answer(r); err == nil {
			writeJSON(w, http.StatusOK, body)
		} else {
			status, failure := describe(err)
			writeJSON(w, status, failure)
		}
	})
}

func writeJSON[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json;charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-cache")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // an error means that the client has gone
}

type failure struct {
	RemoteException struct {
		Exception     string `json:"exception"`
		Message       string `json:"message"`
		JavaClassName string `json:"javaClassName"`
	}
}

func describe(err error) (int, failure) {
	status, pkg, class := http.StatusInternalServerError, "java.io.", "IOException"
	switch {
	case errors.Is(err, protocol.ErrUnknownApp):
		status, pkg, class = http.StatusNotFound, "org.apache.hadoop.yarn.webapp.", "NotFoundException"
	case errors.Is(err, protocol.ErrStandby):
		status, pkg, class = http.StatusServiceUnavailable, "org.apache.hadoop.ipc.", "StandbyException"
	case errors.Is(err, protocol.ErrDenied), errors.Is(err, protocol.ErrBadToken):
		status, pkg, class = http.StatusForbidden, "org.apache.hadoop.yarn.webapp.", "ForbiddenException"
	case errors.Is(err, protocol.ErrInvalid):
		status, pkg, class = http.StatusBadRequest, "org.apache.hadoop.yarn.webapp.", "BadRequestException"
	}
	var f failure
	f.RemoteException.Exception, f.RemoteException.JavaClassName, f.RemoteException.Message = class, pkg+class, err.Error()
	return status, f
}

func badRequest(err error) error { return protocol.Refuse(protocol.ErrInvalid, "%v", err) }
