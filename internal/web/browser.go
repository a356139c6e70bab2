package web

import (
	"log/slog"
	"net/http"

	"github.com/bobbin-cluster/bobbin/internal/manager"
	"github.com/bobbin-cluster/bobbin/internal/web/pages"
	"github.com/bobbin-cluster/bobbin/internal/web/proxy"
)

// browser is the part of the server that is for people.
type browser struct {
	pages *pages.Site
	proxy *proxy.Proxy
}

func startBrowser(d *manager.Daemon, log *slog.Logger) browser {
	return browser{pages.Start(d), proxy.New(d, log)}
}

func (b browser) close() {
	b.pages.Close()
	b.proxy.Close()
}

func (s *Server) mountPages(mux *http.ServeMux) {
	mux.Handle("GET /{$}", s.whileActive(http.RedirectHandler("/cluster", http.StatusFound)))
	mux.Handle("/cluster", s.whileActive(s.browser.pages))
	mux.Handle("/cluster/", s.whileActive(s.browser.pages))
	mux.Handle("/proxy/", s.whileActive(s.browser.proxy))
}
