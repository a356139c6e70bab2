// Package web serves the manager over HTTP. It holds the guard and the metrics, and
// mounts the REST API and the pages.
package web

import (
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/manager"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/web/clusterapi"
	"github.com/bobbin-cluster/bobbin/internal/web/monitor"
	"github.com/bobbin-cluster/bobbin/internal/web/rest"
)

// Server is a running web server.
type Server struct {
	daemon *manager.Daemon
	http   *http.Server
	done   chan struct{}

	browser browser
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

// guarded leaves open only what load balancers and supervisors ask.
func (s *Server) guarded() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /isActive", s.isActive)
	monitor.MountProbes(mux, s.healthy, s.ready)
	mux.Handle("/", s.daemon.Gate().Protect(access.Site{Authority: s.daemon, Refuse: s.refuse}, s.routes()))
	return mux
}

func (s *Server) refuse(w http.ResponseWriter, r *http.Request, status int, err error) {
	switch {
	case errors.Is(err, protocol.ErrStandby):
		s.redirect(w, r)
	case status == http.StatusUnauthorized && r.Header.Get("Sec-Fetch-Mode") == "navigate":
		// A browser's prompt does not say what it wants, and shows this when it is dismissed.
		http.Error(w, "This cluster needs a valid token. Reload, and give any name, with the word that `bobbin token show` prints as the password.\n"+
			"An administrator makes a token with `bobbin token create USER`.", status)
	default:
		rest.FailAs(w, status, err)
	}
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	monitor.Mount(mux, s.gather, s.beans)
	mux.HandleFunc("GET "+rest.DescriptionPath, rest.Describe)
	info := clusterapi.InfoRoutes(s.daemon)
	api := rest.Serve(append(info, clusterapi.Routes(s.daemon)...))
	mux.Handle("/ws/", s.whileActive(api))
	for _, route := range info {
		mux.Handle("GET "+route.Path, api)
		mux.Handle("GET "+route.Path+"/{$}", api)
	}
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
