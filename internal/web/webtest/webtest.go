// Package webtest runs a manager and its web server for tests.
package webtest

import (
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/web"
)

// Site is a manager with no processes behind it. Its ACLs are on, and only "admin" and the test's account administer it.
type Site struct {
	*manager.Manager
	Daemon *manager.Daemon
	URL    string
	t      testing.TB
}

// Start takes further keys, each as key=value.
func Start(t testing.TB, properties ...string) *Site {
	s, config, log := &Site{t: t}, conf.New(), slog.New(slog.DiscardHandler)
	for _, port := range []string{"", "scheduler.", "resource-tracker.", "admin.", "webapp."} {
		config.Set("yarn.resourcemanager."+port+"address", "127.0.0.1:0")
	}
	for _, p := range append([]string{
		"hadoop.tmp.dir=" + t.TempDir(), "yarn.acl.enable=true", "yarn.admin.acl=admin", "yarn.scheduler.capacity.root.acl_administer_queue= ",
		"yarn.nm.liveness-monitor.expiry-interval-ms=3600000",
	}, properties...) {
		key, value, _ := strings.Cut(p, "=")
		config.Set(key, value)
	}
	settings, err := manager.LoadSettings(config)
	s.Must(err)
	s.Daemon, err = manager.Start(settings, log)
	s.Must(err)
	server := web.Start(s.Daemon, log)
	t.Cleanup(func() {
		s.Must(server.Close())
		s.Must(s.Daemon.Close())
	})
	s.Manager, err = s.Daemon.Active()
	s.Must(err)
	s.URL = "http://" + s.Daemon.Addresses().Web
	return s
}

// Must ends the test on an error.
func (s *Site) Must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// Dial returns a client that lasts as long as the test.
func (s *Site) Dial(address string, options ipc.ClientOptions) *ipc.Client {
	c := ipc.NewClient(address, options)
	s.t.Cleanup(func() { c.Close() })
	return c
}

// AddNodes registers nodes that never call again.
func (s *Site) AddNodes(nodes ...protocol.Registration) {
	tracker := s.Dial(s.Daemon.Addresses().Tracker, ipc.ClientOptions{User: "node"})
	for _, r := range nodes {
		r.Capacity = resource.Of(8192, 8)
		_, err := rpc.RegisterNodeManager.Call(s.t.Context(), tracker, wire.Codec{}.EncodeRegistration(r))
		s.Must(err)
	}
}

// Add submits an application whose master is unmanaged.
func (s *Site) Add(user, name string) (id.App, error) {
	app, _, err := s.NewApp()
	if err == nil {
		err = s.Submit(s.t.Context(), ipc.Caller{User: user}, protocol.Submission{ID: app, Name: name, Unmanaged: true})
	}
	return app, err
}

// Answer is what a server said.
type Answer struct {
	*http.Response
	Text string
}

// Fetch follows no redirect. address is a URL, or a path on the site, and each header is name: value.
func (s *Site) Fetch(method, address string, headers ...string) Answer {
	s.t.Helper()
	if strings.HasPrefix(address, "/") {
		address = s.URL + address
	}
	request, err := http.NewRequestWithContext(s.t.Context(), method, address, nil)
	s.Must(err)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	s.Must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	s.Must(err)
	return Answer{response, string(text)}
}

// Want fetches as [Site.Fetch] does, and checks the status, and that the answer holds a text.
func (s *Site) Want(status int, text, method, address string, headers ...string) Answer {
	s.t.Helper()
	a := s.Fetch(method, address, headers...)
	if a.StatusCode != status || !strings.Contains(a.Text+a.Header.Get("Location"), text) {
		s.t.Errorf("%s %s: want %d and %q, got %s %s\n%s", method, address, status, text, a.Status, a.Header.Get("Location"), a.Text)
	}
	return a
}
