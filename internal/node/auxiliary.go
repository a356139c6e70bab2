package node

import (
	"path/filepath"
	"slices"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	hadoop "github.com/bobbin-cluster/bobbin/internal/hadoop/shuffle"
	"github.com/bobbin-cluster/bobbin/internal/node/shuffle"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// serviceNames are the auxiliary services that every node runs, whatever its files list.
var serviceNames = []string{hadoop.Service}

func warnOfServices(r *conf.Reader) {
	const key = prefix + "aux-services"
	for _, name := range r.Strings(key) {
		if !slices.Contains(serviceNames, name) {
			r.Warn(key, "a node runs only %s, and refuses containers that need %q", hadoop.Service, name)
		}
	}
}

func (n *Node) openShuffle(port int32) (err error) {
	n.services = []protocol.ServiceData{{Service: hadoop.Service, Data: hadoop.Metadata(uint16(port))}}
	n.shuffle, err = shuffle.Open(n.settings.Shuffle, n.layout, filepath.Join(n.settings.RecoveryDir, "shuffle"), n.log)
	return err
}

// tellServices runs while the container lives, and so before its application is removed.
func (n *Node) tellServices(grant protocol.Grant, launch protocol.Launch) error {
	for _, s := range launch.Services {
		if s.Service == hadoop.Service {
			return n.shuffle.Admit(grant.ID.App(), grant.User, s.Data)
		}
	}
	return nil
}
