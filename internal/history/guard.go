package history

import (
	"context"
	"errors"
	"net"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// guard gives an empty report of a job that the manager does not know, and so
// lets only administrators see. That is how Hadoop's client learns that there is none.
type guard struct{ ipc.Guard }

func (g guard) Admit(ctx context.Context, socket net.Conn, claimed ipc.Caller) (ipc.Caller, ipc.Vet, error) {
	caller, vet, err := g.Guard.Admit(ctx, socket, claimed)
	return caller, func(ctx context.Context, method string, request proto.Message, serve func() error) error {
		err := vet(ctx, method, request, serve)
		if method == rpc.GetJobReport.Name && errors.Is(err, protocol.ErrUnknownApp) {
			return nil
		}
		return err
	}, err
}
