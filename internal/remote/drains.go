package remote

import (
	"context"
	"errors"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// Drains describes a node, or with port 0 those of a host, if it is out of service
// or on its way. Hadoop's manager describes none.
func (c *Cluster) Drains(ctx context.Context, node id.Node) ([]protocol.DrainReport, error) {
	resp, err := Call(ctx, c, rpc.GetDrains, &bobbinpb.GetDrainsRequest{Node: wire.EncodeNode(node)})
	if errors.Is(err, ipc.ErrNotServed) {
		return nil, nil
	}
	return wire.Each(resp.GetDrains(), wire.DecodeDrain), err
}
