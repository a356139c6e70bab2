package proxy

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// The headers that pass. Credentials and cookies do not, nor any that would bind a browser for the whole host.
var (
	askedHeaders    = []string{"Accept", "Accept-Encoding", "Accept-Language", "Content-Type", "If-Modified-Since", "If-None-Match", "Range", "User-Agent"}
	answeredHeaders = []string{
		"Content-Disposition", "Content-Encoding", "Content-Length", "Content-Range", "Content-Security-Policy", "Content-Type",
		"Etag", "Last-Modified", "Location", "X-Content-Type-Options",
	}
)

func only(all http.Header, names []string) http.Header {
	kept := http.Header{}
	for _, name := range names {
		if values := all.Values(name); len(values) > 0 {
			kept[name] = values
		}
	}
	return kept
}

// fetch relays one request. amend has the last word on the answer's headers.
func (p *Proxy) fetch(w http.ResponseWriter, r *http.Request, v visit, amend func(http.Header)) {
	if r.Method != http.MethodGet && r.Method != http.MethodHead && r.Method != http.MethodPut {
		w.Header().Set("Allow", "GET, HEAD, PUT")
		http.Error(w, "The proxy passes on only GET, HEAD and PUT.", http.StatusMethodNotAllowed)
		return
	}
	select {
	case p.fetches <- struct{}{}:
		defer func() { <-p.fetches }()
	default:
		refuse(w, protocol.Refuse(protocol.ErrNotReady, "the proxy has %d requests under way: try again shortly", maxFetches))
		return
	}
	to := v.target(r)
	(&httputil.ReverseProxy{
		// No connection is kept, since each is vetted for one application.
		Transport: &http.Transport{
			DialContext: p.reachOf(v).dial, DisableKeepAlives: true, DisableCompression: true,
			TLSHandshakeTimeout: dialPatience, ResponseHeaderTimeout: 50 * time.Second, MaxResponseHeaderBytes: 64 << 10,
		},
		Rewrite: func(relay *httputil.ProxyRequest) {
			relay.Out.URL, relay.Out.Host, relay.Out.Header = to, "", only(r.Header, askedHeaders)
			relay.Out.Header.Set(access.ProxiedHeader, "1")
			relay.Out.Header.Set("Cookie", "proxy-user="+url.QueryEscape(access.CallerOf(r).User))
		},
		ModifyResponse: func(answer *http.Response) error {
			answer.Header, answer.Trailer = only(answer.Header, answeredHeaders), nil
			answer.Header.Set("Cache-Control", "private, no-cache")
			answer.Header.Set("Cross-Origin-Resource-Policy", "same-origin")
			amend(answer.Header)
			return v.relocate(to, answer.Header)
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) {
			refuse(w, fmt.Errorf("the pages of %v, at %s, cannot be shown: %w", v.app.ID, v.root.Host, err))
		},
		ErrorLog: slog.NewLogLogger(p.log.Handler(), slog.LevelDebug),
	}).ServeHTTP(finalOnly{w}, r)
}

// finalOnly drops interim answers, whose headers nobody has vetted.
type finalOnly struct{ http.ResponseWriter }

func (w finalOnly) WriteHeader(status int) {
	if status >= http.StatusOK {
		w.ResponseWriter.WriteHeader(status)
	}
}

func (w finalOnly) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// disarm makes an answer inert, for a browser that gets it from the cluster's own origin.
func disarm(h http.Header) {
	h.Set("Content-Security-Policy", "sandbox; default-src 'none'; frame-ancestors 'none'")
	h.Set("X-Content-Type-Options", "nosniff")
	if kind := strings.ToLower(strings.Join(h.Values("Content-Type"), ",")); kind == "" || strings.Contains(kind, "script") || strings.Contains(kind, "css") {
		h.Set("Content-Type", "text/plain; charset=utf-8")
	}
}

// relocate keeps a redirect within the proxy. One to any other server is refused,
// since a tool would follow it with the viewer's token.
func (v visit) relocate(from *url.URL, h http.Header) error {
	if h.Get("Location") == "" {
		return nil
	}
	to, err := from.Parse(h.Get("Location"))
	if err != nil {
		return err
	}
	path, own := to.EscapedPath(), prefix(v.app.ID)
	rest, proxied := strings.CutPrefix(path+"/", own)
	switch {
	case strings.HasPrefix(path, "/proxy/redirect/"):
		return errors.New("its master does not take this manager for the proxy: yarn.resourcemanager.webapp.address, " +
			"in the application's configuration, must resolve to the address that the manager calls from, and yarn.web-proxy.address be unset")
	case proxied:
		rest = strings.TrimSuffix(rest, "/")
	case to.Host == from.Host:
		rest = strings.TrimLeft(strings.TrimPrefix(path, strings.TrimSuffix(v.root.EscapedPath(), "/")), "/")
	default:
		return fmt.Errorf("its master redirects to another server, %.200q", to.Redacted())
	}
	if plain, _ := url.PathUnescape(rest); strings.Contains(plain, "..") {
		return fmt.Errorf("its master redirects out of its own pages, to %.200q", to.Redacted())
	}
	h.Set("Location", withQuery(own+rest, to))
	return nil
}
