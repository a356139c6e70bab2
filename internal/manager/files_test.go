package manager

import (
	"bytes"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/parcel"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

func TestUploadsOutliveTheManagerButNotTheirApplication(t *testing.T) {
	s := newSite(t)
	s.must(s.start())
	digest, data := parcel.Digest{1}, []byte("program")
	var app id.App
	s.submitUnmanaged("alice", func(submission *protocol.Submission) {
		app = submission.ID
		call(s, rpc.BeginUpload, s.as("alice"), &bobbinpb.BeginUploadRequest{
			ApplicationId: wire.EncodeApp(app), Files: []*bobbinpb.UploadedFile{{Sha256: digest[:], SizeBytes: new(int64(len(data)))}},
		})
		call(s, rpc.WriteChunk, s.as("alice"), &bobbinpb.WriteChunkRequest{ApplicationId: wire.EncodeApp(app), Sha256: digest[:], Data: data})
	})
	readable := func(app id.App, user string) bool {
		node := s.dial(s.Addresses().Tracker, ipc.ClientOptions{User: "yarn"})
		answer, err := rpc.ReadChunk.Call(t.Context(), node, &bobbinpb.ReadChunkRequest{ApplicationId: wire.EncodeApp(app), User: &user, Sha256: digest[:]})
		return err == nil && bytes.Equal(answer.GetData(), data)
	}
	if _, err := rpc.WriteChunk.Call(t.Context(), s.as("bob"), &bobbinpb.WriteChunkRequest{ApplicationId: wire.EncodeApp(app), Sha256: digest[:], Data: []byte("another")}); err == nil {
		t.Error("bob wrote over alice's file")
	}
	for _, user := range []string{"alice", "bob"} {
		call(s, rpc.CancelUpload, s.as(user), &bobbinpb.CancelUploadRequest{ApplicationId: wire.EncodeApp(app)})
	}

	s.must(s.start())
	s.must(s.depot.Sweep())
	if other := (id.App{Cluster: app.Cluster, Seq: app.Seq + 1}); !readable(app, "alice") || readable(app, "bob") || readable(other, "alice") {
		t.Fatal("want the file for alice's one application, and for no other")
	}
	call(s, rpc.ForceKillApplication, s.as("alice"), &yarnpb.KillApplicationRequest{ApplicationId: wire.EncodeApp(app)})
	s.must(s.depot.Sweep())
	uploads, err := s.ledger.Uploads()
	s.must(err)
	if chunk, err := s.ledger.Chunk(parcel.Owner{App: app, User: "alice"}, digest, 0); len(uploads) > 0 || chunk != nil || err != nil {
		t.Fatalf("the store still holds %v and %q: %v", uploads, chunk, err)
	}
}
