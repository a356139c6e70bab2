package manager

import (
	"context"
	"errors"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/manager/depot"
	"github.com/bobbin-cluster/bobbin/internal/parcel"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// openDepot takes over the files that clients have uploaded. The core must know its applications by now.
func (m *Manager) openDepot() (err error) {
	if m.depot, err = depot.Open(m.settings.files, m.ledger, m.stageOf); err == nil {
		m.background.Go(func() { m.depot.Tend(m.ctx, m.log) })
	}
	return err
}

func (m *Manager) stageOf(owner parcel.Owner) (depot.Stage, error) {
	switch record, err := m.record(owner.App); {
	case errors.Is(err, protocol.ErrUnknownApp) || err == nil && record.User.Name != owner.User:
		return depot.Unsubmitted, nil
	case err != nil || !record.Verdict.State.Ended():
		return depot.Live, err
	}
	return depot.Ended, nil
}

// serveUploads adds the calls with which clients leave their applications' files.
func (m *Manager) serveUploads(s *ipc.Server) {
	rpc.GetUploadTerms.Handle(s, m.getUploadTerms)
	rpc.BeginUpload.Handle(s, m.beginUpload)
	rpc.WriteChunk.Handle(s, m.writeChunk)
	rpc.CancelUpload.Handle(s, m.cancelUpload)
}

// serveFiles adds the call with which nodes fetch them.
func (m *Manager) serveFiles(s *ipc.Server) { rpc.ReadChunk.Handle(s, m.readChunk) }

func (m *Manager) getUploadTerms(context.Context, ipc.Caller, *bobbinpb.GetUploadTermsRequest) (*bobbinpb.GetUploadTermsResponse, error) {
	return &bobbinpb.GetUploadTermsResponse{MaxBytes: new(m.depot.MaxBytes()), SharedDisk: new(m.settings.files.SharedDisk)}, nil
}

// onUpload acts on the caller's own upload for an application.
func (m *Manager) onUpload(caller ipc.Caller, app *yarnpb.ApplicationId, act func(parcel.Owner) error) (*bobbinpb.UploadResponse, error) {
	user, err := m.userOf(caller)
	if err != nil {
		return nil, err
	}
	return &bobbinpb.UploadResponse{}, act(parcel.Owner{App: wire.DecodeApp(app), User: user.Name})
}

func (m *Manager) beginUpload(_ context.Context, caller ipc.Caller, req *bobbinpb.BeginUploadRequest) (*bobbinpb.UploadResponse, error) {
	sizes := parcel.Sizes{}
	for _, file := range req.GetFiles() {
		sizes[parcel.DigestOf(file.GetSha256())] = file.GetSizeBytes()
	}
	return m.onUpload(caller, req.GetApplicationId(), func(owner parcel.Owner) error { return m.depot.Begin(owner, sizes) })
}

func (m *Manager) writeChunk(ctx context.Context, caller ipc.Caller, req *bobbinpb.WriteChunkRequest) (*bobbinpb.UploadResponse, error) {
	return m.onUpload(caller, req.GetApplicationId(), func(owner parcel.Owner) error {
		return m.depot.Write(ctx, owner, parcel.DigestOf(req.GetSha256()), req.GetOffset(), req.GetData())
	})
}

func (m *Manager) cancelUpload(_ context.Context, caller ipc.Caller, req *bobbinpb.CancelUploadRequest) (*bobbinpb.UploadResponse, error) {
	return m.onUpload(caller, req.GetApplicationId(), m.depot.Cancel)
}

func (m *Manager) readChunk(ctx context.Context, _ ipc.Caller, req *bobbinpb.ReadChunkRequest) (*bobbinpb.ReadChunkResponse, error) {
	owner := parcel.Owner{App: wire.DecodeApp(req.GetApplicationId()), User: req.GetUser()}
	data, sizeBytes, err := m.depot.Read(ctx, owner, parcel.DigestOf(req.GetSha256()), req.GetOffset())
	return &bobbinpb.ReadChunkResponse{Data: data, SizeBytes: &sizeBytes}, err
}
