package rpc

import "github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"

const bobbinNotes = "bobbin.v1.NoteProtocol"

// How users, on the client port, and their masters, on the scheduler port, keep notes with the manager.
var (
	ReadNote  = method[bobbinpb.ReadNoteRequest, bobbinpb.Note](bobbinNotes, "readNote")
	WriteNote = method[bobbinpb.Note, bobbinpb.WriteNoteResponse](bobbinNotes, "writeNote")
	ListNotes = method[bobbinpb.ListNotesRequest, bobbinpb.ListNotesResponse](bobbinNotes, "listNotes")
)
