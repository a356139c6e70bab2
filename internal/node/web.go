package node

import (
	"log/slog"
	"net/http"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/web/monitor"
	"github.com/bobbin-cluster/bobbin/internal/web/nodeapi"
	"github.com/bobbin-cluster/bobbin/internal/web/rest"
)

// newWebServer leaves open only the probes.
func (n *Node) newWebServer(users access.Authority) *http.Server {
	mux := http.NewServeMux()
	monitor.MountProbes(mux, func() bool { return n.ctx.Err() == nil }, n.ready)

	mux.Handle("/node/containerlogs/{container}/", n.gate.Protect(access.Site{
		Authority: users,
		Viewed: func(r *http.Request) id.App {
			container, _ := id.ParseContainer(r.PathValue("container")) // the handler refuses what is none
			return container.App()
		},
		Refuse: func(w http.ResponseWriter, _ *http.Request, status int, err error) {
			http.Error(w, err.Error(), status)
		},
	}, n.logs.Handler()))

	guarded := http.NewServeMux()
	monitor.Mount(guarded, n.gather, n.beans)
	guarded.HandleFunc("GET "+rest.DescriptionPath, rest.Describe)
	guarded.Handle("/ws/", rest.Serve(nodeapi.Node{
		Started: time.Now(), Types: n.settings.Types, Kills: n.settings.Limits.Memory, Logs: n.logs, Survey: n.survey,
		Viewer: func(r *http.Request) func(id.App) error { return n.gate.Viewer(r, users) },
	}.Routes()))
	mux.Handle("/", n.gate.Protect(access.Site{
		Authority: users,
		Refuse:    func(w http.ResponseWriter, _ *http.Request, status int, err error) { rest.FailAs(w, status, err) },
	}, guarded))

	return &http.Server{
		Handler: mux, ConnContext: n.gate.ConnContext,
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(n.log.Handler(), slog.LevelDebug),
	}
}
