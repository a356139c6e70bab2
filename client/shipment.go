package client

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/parcel"
	"github.com/bobbin-cluster/bobbin/internal/remote"
)

// ErrTooLarge says that a [Shipment] has no room for a file.
var ErrTooLarge = parcel.ErrTooLarge

// Shipment is files of this machine that travel with an application, through the
// cluster, to nodes that could not read them here. [Client.Submit] uploads them,
// and they last until the application ends. It is not safe for concurrent use.
type Shipment struct {
	limitBytes, sizeBytes int64
	parcels               []parcel.Parcel
}

// NewShipment returns an empty shipment, with the room that the cluster gives one.
func (c *Client) NewShipment(ctx context.Context) (*Shipment, error) {
	switch terms, err := remote.Call(ctx, c.cluster, rpc.GetUploadTerms, &bobbinpb.GetUploadTermsRequest{}); {
	case errors.Is(err, ipc.ErrNotServed) || terms.GetSharedDisk():
		return &Shipment{}, nil
	case err != nil:
		return nil, err
	default:
		return &Shipment{limitBytes: terms.GetMaxBytes()}, nil
	}
}

// Carries reports whether the cluster takes files. It does not if its nodes see
// this machine's disk anyway, or if its manager is Hadoop's.
func (s *Shipment) Carries() bool { return s.limitBytes > 0 }

// Add takes what [LocalFile] returned, and returns the file for any of the
// application's containers to name in its place. Its content must stay the same
// until Submit returns. Unless s [Shipment.Carries], that is the file as it is.
func (s *Shipment) Add(file File) (File, error) {
	source, err := url.Parse(file.URL)
	if err != nil || source.Scheme != "file" || !s.Carries() {
		return file, err
	}
	p, err := parcel.Pack(source.Path, s.limitBytes-s.sizeBytes)
	return s.add(file, p, err)
}

// AddBytes is [Shipment.Add] for content in memory. It fails unless s [Shipment.Carries].
func (s *Shipment) AddBytes(name string, content []byte) (File, error) {
	if !s.Carries() {
		return File{}, errors.New("this cluster carries no files: write it where every node can read it")
	}
	p, err := parcel.PackBytes(name, content, s.limitBytes-s.sizeBytes)
	return s.add(File{Name: name, Modified: time.Now()}, p, err)
}

func (s *Shipment) add(file File, p parcel.Parcel, err error) (File, error) {
	switch {
	case errors.Is(err, ErrTooLarge):
		return file, fmt.Errorf("the application's files are %w, which takes %d MiB (%s): %s", ErrTooLarge, s.limitBytes>>20, parcel.MaxSizeKey, parcel.Remedy)
	case err != nil:
		return file, err
	case !slices.ContainsFunc(s.parcels, func(q parcel.Parcel) bool { return q.Digest == p.Digest }):
		s.parcels, s.sizeBytes = append(s.parcels, p), s.sizeBytes+p.SizeBytes
	}
	file.URL, file.SizeBytes = new(p.URL()).String(), p.SizeBytes
	return file, nil
}

func (s *Shipment) content() []parcel.Parcel {
	if s == nil {
		return nil
	}
	return s.parcels
}
