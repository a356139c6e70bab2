package remote

import (
	"context"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
)

// DialManagers returns a connection to whichever of a cluster's managers is
// active, given the same port of each. The caller must close it.
func DialManagers(addresses []string, options ipc.ClientOptions) *ipc.Client {
	return ipc.NewFailoverClient(addresses, options, awaitActive)
}

// awaitActive asks anew every few seconds, which is how a dead connection shows.
func awaitActive(ctx context.Context, c *ipc.Client) (bool, error) {
	const wait, grace = 10 * time.Second, 3 * time.Second
	ctx, cancel := context.WithTimeout(ctx, wait+grace)
	defer cancel()
	answer, err := rpc.AwaitActive.Call(ctx, c, &bobbinpb.AwaitRequest{WaitMs: new(int32(wait.Milliseconds()))})
	return answer.GetReady(), err
}
