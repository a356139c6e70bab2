// Package proxy shows an application's own pages at /proxy/ID/.
//
// Those pages are its user's code, and its master chooses their address. So a
// browser is sent to a port of that application's own, where its scripts have an
// origin apart from the cluster's and from every other application's (door.go),
// and the manager fetches only from where the application itself runs (reach.go).
package proxy

import (
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// maxFetches bounds the requests that wait for masters at once.
const maxFetches = 256

// Proxy is the handler for /proxy/ on a manager's web port.
type Proxy struct {
	daemon  *manager.Daemon
	log     *slog.Logger
	fetches chan struct{}

	mu       sync.Mutex
	doors    map[id.App]*door // nil once closed
	lastPort uint16
	serving  sync.WaitGroup
}

// New returns a proxy, which opens no port until a browser asks.
func New(d *manager.Daemon, log *slog.Logger) *Proxy {
	return &Proxy{daemon: d, log: log, fetches: make(chan struct{}, maxFetches), doors: map[id.App]*door{}}
}

// visit is a viewer's request for one of an application's pages.
type visit struct {
	manager *manager.Manager
	app     protocol.AppReport
	root    *url.URL // of its pages; nil if it has none
	rest    string   // the escaped path below that
}

func prefix(app id.App) string { return "/proxy/" + app.String() + "/" }

// ServeHTTP answers a request that has passed the gate on the cluster's own origin.
func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	v, err := p.admit(r)
	switch {
	case err != nil:
		refuse(w, err)
	case v.root == nil || v.app.State.Ended():
		http.Redirect(w, r, v.elsewhere(r), http.StatusFound)
	case strings.Contains(r.Header.Get("Accept"), "text/html"):
		p.sendToDoor(w, r, v)
	default: // a tool, which may not follow a redirect with its token
		p.fetch(w, r, v, disarm)
	}
}

func (p *Proxy) admit(r *http.Request) (v visit, err error) {
	if !isLinkOrOwn(r) {
		return v, protocol.Refuse(protocol.ErrDenied, "a page of another origin may only link to an application's pages")
	}
	// A master sends those who come to it directly to /proxy/redirect/.
	path := strings.TrimPrefix(strings.TrimPrefix(r.URL.EscapedPath(), "/proxy/"), "redirect/")
	name, rest, _ := strings.Cut(path, "/")
	app, err := id.ParseApp(name)
	if err != nil {
		return v, protocol.Refuse(protocol.ErrUnknownApp, "%v", err)
	}
	if v.manager, err = p.daemon.Active(); err != nil {
		return v, err
	}
	if err := v.manager.CheckView(access.CallerOf(r).User, app); err != nil {
		return v, err
	}
	v.app, err = v.manager.App(app)
	v.root, v.rest = parseRoot(v.app.Attempt.Endpoint.TrackingURL), rest
	return v, err
}

// isLinkOrOwn tells a user's own request from one that another site's page makes unseen.
func isLinkOrOwn(r *http.Request) bool {
	site := r.Header.Get("Sec-Fetch-Site")
	return site != "cross-site" && site != "same-site" || r.Header.Get("Sec-Fetch-Dest") == "document"
}

// parseRoot reads a tracking URL, which may lack its scheme. It returns nil unless that is a web address.
func parseRoot(text string) *url.URL {
	if text = strings.TrimSpace(text); text == "N/A" {
		return nil
	} else if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	root, err := url.Parse(text)
	if err != nil || root.Scheme != "http" && root.Scheme != "https" || root.Hostname() == "" {
		return nil
	}
	root.User = nil
	return root
}

// target is the master's own address for what the viewer asks.
func (v visit) target(r *http.Request) *url.URL {
	to := *v.root
	if v.rest != "" {
		to.RawPath = strings.TrimSuffix(to.EscapedPath(), "/") + "/" + v.rest
		to.Path, _ = url.PathUnescape(to.RawPath) // both parts were escaped by package url
	}
	to.RawQuery = strings.Trim(to.RawQuery+"&"+r.URL.RawQuery, "&")
	return &to
}

// elsewhere is where to look once there is no master: at the history that it named, or at the cluster's page.
func (v visit) elsewhere(r *http.Request) string {
	if v.root != nil && v.app.State == protocol.AppFinished {
		return v.target(r).String()
	}
	return "/cluster/app/" + v.app.ID.String()
}

func withQuery(path string, of *url.URL) string {
	if of.RawQuery == "" {
		return path
	}
	return path + "?" + of.RawQuery
}

func refuse(w http.ResponseWriter, err error) {
	status := http.StatusBadGateway
	switch {
	case errors.Is(err, protocol.ErrUnknownApp):
		status = http.StatusNotFound
	case errors.Is(err, protocol.ErrDenied):
		status = http.StatusForbidden
	case errors.Is(err, protocol.ErrStandby), errors.Is(err, protocol.ErrNotReady):
		status = http.StatusServiceUnavailable
	}
	http.Error(w, err.Error(), status)
}
