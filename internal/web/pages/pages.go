// Package pages is the cluster as a browser shows it.
//
// Every page is whole HTML, made on the server, and works with no script. The one
// script fetches the page again, and changes in place whatever differs.
package pages

import (
	"context"
	"net/http"
	"sync"

	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// Site serves /cluster and all below it, to requests that have passed the gate.
type Site struct {
	http.Handler
	daemon *manager.Daemon

	// Viewers share these, so the manager does the same work for a thousand as for one.
	apps    recent[*manager.Manager, []core.Glance]
	nodes   recent[*manager.Manager, []protocol.NodeReport]
	shares  recent[*manager.Manager, shares]
	details recent[id.App, appDetail]
	jobs    recent[jobKey, *mapReduce]
	hosts   recent[id.Node, nodeDetail]

	use             history
	searches, reads chan struct{} // the passes over the history, and the reads of logs, that are under way
	stop            context.CancelFunc
	sampling        sync.WaitGroup
}

// Start samples the cluster's use until [Site.Close].
func Start(d *manager.Daemon) *Site {
	const maxSearches, maxReads = 4, 64
	s := &Site{daemon: d, searches: make(chan struct{}, maxSearches), reads: make(chan struct{}, maxReads)}
	mux := http.NewServeMux()
	for pattern, answer := range map[string]func(*request) (page, error){
		"GET /cluster":                     s.overview,
		"GET /cluster/{$}":                 s.overview,
		"GET /cluster/cluster":             s.overview,
		"GET /cluster/scheduler":           s.queues,
		"GET /cluster/apps":                s.appList,
		"GET /cluster/apps/{state}":        s.appList,
		"GET /cluster/app/{id}":            s.app,
		"GET /cluster/appattempt/{id}":     s.attempt,
		"GET /cluster/container/{id}":      s.container,
		"GET /cluster/container/{id}/tail": s.tail,
		"GET /cluster/container/{id}/file": s.download,
		"GET /cluster/nodes":               s.nodeList,
		"GET /cluster/nodes/{state}":       s.nodeList,
		"GET /cluster/node/{id}":           s.node,
		"POST /cluster/app/{id}/kill":      s.kill,
		"POST /cluster/node/{id}/drain":    s.order((*manager.Manager).Drain),
		"POST /cluster/node/{id}/resume":   s.order((*manager.Manager).Resume),
		"/cluster/":                        func(*request) (page, error) { return nil, notFound("there is no such page") },
	} {
		mux.Handle(pattern, s.handle(answer))
	}
	mux.HandleFunc("GET /cluster/static/{name}", serveAsset)
	s.Handler = mux

	var ctx context.Context
	ctx, s.stop = context.WithCancel(context.Background())
	s.sampling.Go(func() { s.sample(ctx) })
	return s
}

// Close stops the sampling.
func (s *Site) Close() {
	s.stop()
	s.sampling.Wait()
}

// request is one viewer's, to the manager that is active.
type request struct {
	*http.Request
	manager *manager.Manager
	user    string
	others  []conf.Manager
}

func (r *request) param(name string) string { return trimmed(r.URL.Query().Get(name)) }

// page is an answer.
type page interface {
	serve(http.ResponseWriter, *request)
}

func (s *Site) handle(answer func(*request) (page, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, plain *http.Request) {
		protect(w.Header())
		m, err := s.daemon.Active()
		r := &request{plain, m, access.CallerOf(plain).User, s.daemon.Others()}
		var p page
		if err == nil {
			p, err = answer(r)
		}
		if err != nil {
			p = failure(err)
		}
		p.serve(w, r)
	}
}

// take waits for a place among those that a channel bounds. The caller gives it back.
func take(ctx context.Context, places chan struct{}) (giveBack func(), _ error) {
	ctx, cancel := context.WithTimeout(ctx, maxQueueing)
	defer cancel()
	select {
	case places <- struct{}{}:
		return func() { <-places }, nil
	case <-ctx.Done():
		return nil, protocol.Refuse(protocol.ErrNotReady, "too many such pages are being read at once: try again shortly")
	}
}
