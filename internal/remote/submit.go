package remote

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/parcel"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// chunksInFlight lets the manager store several chunks with one write to its disk.
const chunksInFlight = 4

// Submit gives a submission an id, uploads its parcels and submits it. An id that
// comes with an error is of one that the manager may have taken all the same.
func (c *Cluster) Submit(ctx context.Context, codec wire.Codec, s protocol.Submission, parcels ...parcel.Parcel) (id.App, error) {
	fresh, err := Call(ctx, c, rpc.GetNewApplication, &yarnpb.GetNewApplicationRequest{})
	if err != nil {
		return id.App{}, err
	}
	app := fresh.GetApplicationId()
	if len(parcels) > 0 {
		if err := c.upload(ctx, app, parcels); err != nil {
			c.cancelUpload(ctx, app)
			return id.App{}, err
		}
	}
	s.ID = wire.DecodeApp(app)
	s.NativeOnly = s.NativeOnly || len(parcels) > 0 // Hadoop's nodes cannot fetch them
	_, err = Call(ctx, c, rpc.SubmitApplication, &yarnpb.SubmitApplicationRequest{ApplicationSubmissionContext: codec.EncodeSubmission(s)})
	if err != nil && Answered(err) && len(parcels) > 0 {
		c.cancelUpload(ctx, app)
	}
	return s.ID, err
}

func (c *Cluster) upload(ctx context.Context, app *yarnpb.ApplicationId, parcels []parcel.Parcel) error {
	_, err := Call(ctx, c, rpc.BeginUpload, &bobbinpb.BeginUploadRequest{
		ApplicationId: app, Files: wire.Each(parcels, func(p parcel.Parcel) *bobbinpb.UploadedFile {
			return &bobbinpb.UploadedFile{Sha256: p.Digest[:], SizeBytes: &p.SizeBytes}
		}),
	})
	if err != nil {
		return err
	}
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(chunksInFlight)
	for _, p := range parcels {
		err := eachChunk(p, func(offset int64, data []byte) error {
			calls.Go(func() error {
				_, err := Call(ctx, c, rpc.WriteChunk, &bobbinpb.WriteChunkRequest{ApplicationId: app, Sha256: p.Digest[:], Offset: &offset, Data: data})
				return err
			})
			return ctx.Err()
		})
		if err != nil {
			return fmt.Errorf("uploading %s: %w", p.Name, cmp.Or(calls.Wait(), err))
		}
	}
	return calls.Wait()
}

// eachChunk reads a parcel's content again, and fails if that is not what it was.
func eachChunk(p parcel.Parcel, send func(offset int64, data []byte) error) error {
	r, w := io.Pipe()
	defer r.Close()
	go func() { w.CloseWithError(p.Content(w)) }()
	sum := sha256.New()
	for offset := int64(0); offset < p.SizeBytes; offset += parcel.ChunkBytes {
		data := make([]byte, min(p.SizeBytes-offset, parcel.ChunkBytes))
		if _, err := io.ReadFull(r, data); err != nil {
			return fmt.Errorf("%w (%w)", parcel.ErrChanged, err)
		}
		sum.Write(data)
		if err := send(offset, data); err != nil {
			return err
		}
	}
	if extra, _ := r.Read(make([]byte, 1)); extra > 0 || parcel.DigestOf(sum.Sum(nil)) != p.Digest {
		return parcel.ErrChanged
	}
	return nil
}

// cancelUpload gives room back now that the manager would otherwise take back in a while.
func (c *Cluster) cancelUpload(ctx context.Context, app *yarnpb.ApplicationId) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	_, _ = Call(ctx, c, rpc.CancelUpload, &bobbinpb.CancelUploadRequest{ApplicationId: app})
}
