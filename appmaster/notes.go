package appmaster

import (
	"cmp"
	"context"
	"errors"

	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/remote"
)

// WriteNote is [client.Client.WriteNote] for the application's user, whose notes
// a client with [client.Config.AsApp] can only read. It waits for the manager as
// the heartbeat does, and fails once another master has taken this one's place.
func (m *Master) WriteNote(ctx context.Context, note client.Note) (client.Note, error) {
	return remote.WriteNote(note, func(req *bobbinpb.Note) (*bobbinpb.WriteNoteResponse, error) {
		for backoff := (remote.Backoff{Policy: remote.Insist}); ; {
			resp, err := remote.Try(ctx, m.connection.Load(), rpc.WriteNote, req)
			if remote.Answered(err) && !errors.Is(err, ipc.ErrClosed) { // as it is when the token has rolled
				return resp, err
			}
			if m.ctx.Err() != nil || !backoff.Wait(ctx) {
				return nil, cmp.Or(ctx.Err(), context.Cause(m.ctx))
			}
		}
	})
}
