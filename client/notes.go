package client

import (
	"context"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/remote"
)

// ErrConflict says that a [Note] has changed since it was read.
var ErrConflict = remote.ErrConflict

// Note is a record of up to 1 MiB that Bobbin's manager keeps for a user, until it
// is removed. The user, the masters of the user's applications and the cluster's
// administrators can read and write it. So clients can steer a master that has no
// server, and a master can leave word for the next.
type Note struct {
	User     string // empty for the caller
	Name     string
	Revision int64  // differs after every change; 0 if there is no such note
	Value    []byte // empty if there is no such note
}

// ReadNote returns the note that seen names. If it exists and still has seen's
// revision, the call first waits for a change, for up to wait or half a minute.
func (c *Client) ReadNote(ctx context.Context, seen Note, wait time.Duration) (Note, error) {
	return remote.ReadNote(seen, wait, func(req *bobbinpb.ReadNoteRequest) (*bobbinpb.Note, error) {
		return remote.Call(ctx, c.cluster, rpc.ReadNote, req)
	})
}

// WriteNote stores a note durably, or removes it if it has no value, and returns
// it at its new revision. It fails with [ErrConflict] unless note has the revision
// that is stored now.
func (c *Client) WriteNote(ctx context.Context, note Note) (Note, error) {
	return remote.WriteNote(note, func(req *bobbinpb.Note) (*bobbinpb.WriteNoteResponse, error) {
		return remote.Call(ctx, c.cluster, rpc.WriteNote, req)
	})
}

// Notes returns the names of a user's notes, in order. The empty user is the caller.
func (c *Client) Notes(ctx context.Context, user string) ([]string, error) {
	answer, err := remote.Call(ctx, c.cluster, rpc.ListNotes, &bobbinpb.ListNotesRequest{User: &user})
	return answer.GetNames(), remote.NoteError(err)
}
