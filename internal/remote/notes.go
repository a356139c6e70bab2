package remote

import (
	"errors"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
)

// ErrConflict says that a note has changed since it was read.
var ErrConflict = errors.New("the note has changed since it was read")

// NoteFields are the fields of client.Note, which cannot be imported from here.
type NoteFields = struct {
	User, Name string
	Revision   int64
	Value      []byte
}

// ReadNote makes the call that waits for a note to differ from the one seen.
func ReadNote[Note ~NoteFields](seen Note, wait time.Duration, call func(*bobbinpb.ReadNoteRequest) (*bobbinpb.Note, error)) (Note, error) {
	n := NoteFields(seen)
	waitMillis := int32(min(wait, CallTimeout/2).Milliseconds())
	answer, err := call(&bobbinpb.ReadNoteRequest{User: &n.User, Name: &n.Name, SeenRevision: &n.Revision, WaitMs: &waitMillis})
	if err != nil || answer.GetRevision() == n.Revision {
		return seen, NoteError(err)
	}
	return Note{User: answer.GetUser(), Name: n.Name, Revision: answer.GetRevision(), Value: answer.GetValue()}, nil
}

// WriteNote makes the call that stores a note, and returns it at its new revision.
func WriteNote[Note ~NoteFields](note Note, call func(*bobbinpb.Note) (*bobbinpb.WriteNoteResponse, error)) (Note, error) {
	n := NoteFields(note)
	answer, err := call(&bobbinpb.Note{User: &n.User, Name: &n.Name, Revision: &n.Revision, Value: n.Value})
	switch {
	case err != nil:
		return note, NoteError(err)
	case answer.GetConflict():
		return note, ErrConflict
	}
	n.Revision = answer.GetRevision()
	return Note(n), nil
}

// NoteError explains the error of a manager that has no notes.
func NoteError(err error) error {
	if errors.Is(err, ipc.ErrNotServed) {
		return errors.New("this ResourceManager keeps no notes, which services need: only Bobbin's does")
	}
	return err
}
