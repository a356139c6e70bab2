package remote

import (
	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/id"
)

// OpenAs is [Open] for a daemon that calls in a user's name. It knows one manager, and repeats no call.
func OpenAs(user string, member access.Credentials, manager conf.Addresses) *Cluster {
	c := &Cluster{Managers: conf.ManagerList{{Addresses: manager}}, user: user, credentials: member, nodes: map[id.Node]*ipc.Client{}}
	c.client, c.admin = c.Dial(manager.Client, nil), c.Dial(manager.Admin, nil)
	return c
}
