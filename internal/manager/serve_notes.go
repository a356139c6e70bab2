package manager

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/token"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/manager/notes"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// serveUsersNotes lets users at their own notes, and administrators at everyone's.
// That holds with ACLs off too, since a note may say what to run as its user.
func (m *Manager) serveUsersNotes(s *ipc.Server) {
	m.serveNotes(s, func(caller ipc.Caller, named string) (string, error) {
		user, err := m.userOf(caller)
		if err == nil && named != "" && named != user.Name && !m.isAdmin(user) {
			err = protocol.Refuse(protocol.ErrDenied, "user %s may not see or change what the manager keeps for %s: only administrators may", user.Name, named)
		}
		return cmp.Or(named, user.Name), err
	})
}

// serveMastersNotes lets an application's current master at its user's notes.
func (m *Manager) serveMastersNotes(s *ipc.Server) {
	m.serveNotes(s, func(caller ipc.Caller, named string) (string, error) {
		attempt, err := token.ParseMaster(caller.Token)
		if err != nil {
			return "", err
		}
		record, err := ask(m, func(c *core.Core) core.Record { record, _ := c.Record(attempt.App); return record })
		switch n := len(record.Attempts); {
		case err != nil:
			return "", err
		case n == 0 || record.Attempts[n-1].ID != attempt || record.Verdict.State.Ended():
			return "", protocol.Refuse(protocol.ErrUnknownAttempt, "%v is over", attempt)
		case named != "" && named != record.User.Name:
			return "", protocol.Refuse(protocol.ErrDenied, "a master has only its own user's notes")
		}
		return record.User.Name, nil
	})
}

// serveNotes adds the calls on notes. whose returns the user whom a caller names, if it may.
func (m *Manager) serveNotes(s *ipc.Server, whose func(caller ipc.Caller, named string) (string, error)) {
	rpc.ReadNote.Handle(s, func(ctx context.Context, caller ipc.Caller, req *bobbinpb.ReadNoteRequest) (*bobbinpb.Note, error) {
		user, err := whose(caller, req.GetUser())
		if err != nil {
			return nil, err
		}
		return m.readNote(ctx, notes.Key{User: user, Name: req.GetName()}, req.GetSeenRevision(), wire.Duration(int64(req.GetWaitMs()), time.Millisecond))
	})
	rpc.WriteNote.Handle(s, func(_ context.Context, caller ipc.Caller, req *bobbinpb.Note) (*bobbinpb.WriteNoteResponse, error) {
		user, err := whose(caller, req.GetUser())
		if err != nil {
			return nil, err
		}
		revision, err := m.notes.Write(notes.Key{User: user, Name: req.GetName()}, notes.Note{Revision: req.GetRevision(), Value: req.GetValue()})
		if errors.Is(err, notes.ErrConflict) {
			return &bobbinpb.WriteNoteResponse{Conflict: new(true)}, nil
		}
		return &bobbinpb.WriteNoteResponse{Revision: &revision}, cmp.Or(context.Cause(m.ctx), err)
	})
	rpc.ListNotes.Handle(s, func(_ context.Context, caller ipc.Caller, req *bobbinpb.ListNotesRequest) (*bobbinpb.ListNotesResponse, error) {
		user, err := whose(caller, req.GetUser())
		if err != nil {
			return nil, err
		}
		return &bobbinpb.ListNotesResponse{Names: m.notes.Names(user)}, nil
	})
}

func (m *Manager) readNote(ctx context.Context, key notes.Key, seen int64, wait time.Duration) (*bobbinpb.Note, error) {
	if wait > 0 {
		ipc.Park(ctx)
		ctx, cancel := context.WithTimeout(ctx, min(wait, maxAwait))
		defer cancel()
		defer context.AfterFunc(m.ctx, cancel)()
		m.notes.Await(ctx, key, seen)
	}
	if err := m.do(func(*core.Core) error { return nil }); err != nil { // a deposed manager's notes may be stale
		return nil, err
	}
	note, err := m.notes.Read(key)
	if note.Revision == seen {
		note.Value = nil
	}
	return &bobbinpb.Note{User: &key.User, Name: &key.Name, Revision: &note.Revision, Value: note.Value}, err
}
