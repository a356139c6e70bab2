package node

import (
	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/token"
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
	n.web = n.newWebServer(users)
}
