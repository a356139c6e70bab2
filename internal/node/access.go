package node

import (
	"log/slog"
	"net/http"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/token"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/remote"
)

// connect makes the node's connection to the manager, and its servers. Their
// callers are masters, and users whom the manager allows to read an application's logs.
func (n *Node) connect() {
	n.manager = remote.DialManagers(n.settings.Managers, ipc.ClientOptions{User: access.DaemonUser(), Secure: n.gate.Secure})
	users := n.gate.NewDelegate(n.manager)
	n.server = ipc.NewServer(ipc.ServerOptions{
		Password: func(identifier []byte) ([]byte, error) {
			if _, ok := token.ParseUser(identifier); ok {
				return users.Password(n.ctx, identifier)
			}
			return n.password(identifier)
		},
		Guard: n.gate.Viewers(users), Shared: true, MaxRequestBytes: access.MaxRequestBytes, Log: n.log,
	})

	site := access.Site{
		Authority: users,
		Viewed: func(r *http.Request) id.App {
			container, _ := id.ParseContainer(r.PathValue("container")) // the handler refuses what is none
			return container.App()
		},
		Refuse: func(w http.ResponseWriter, _ *http.Request, status int, err error) {
			http.Error(w, err.Error(), status)
		},
	}
	mux := http.NewServeMux()
	mux.Handle("/node/containerlogs/{container}/", n.gate.Protect(site, n.logs.Handler()))
	n.web = &http.Server{
		Handler: mux, ConnContext: n.gate.ConnContext,
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(n.log.Handler(), slog.LevelDebug),
	}
}
