package depot_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager/depot"
	"github.com/bobbin-cluster/bobbin/internal/parcel"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// shelf is a store in memory, so that time can be faked. The manager's tests use the real one.
type shelf struct {
	uploads map[parcel.Owner]parcel.Sizes
	stages  map[parcel.Owner]depot.Stage
	slow    chan struct{}
}

func (s *shelf) Uploads() (map[parcel.Owner]parcel.Sizes, error) { return s.uploads, nil }

func (s *shelf) SaveUpload(o parcel.Owner, sizes parcel.Sizes) error {
	s.uploads[o] = sizes
	return nil
}

func (s *shelf) DeleteUpload(o parcel.Owner, _ parcel.Sizes) error {
	delete(s.uploads, o)
	return nil
}

func (s *shelf) SaveChunk(parcel.Owner, parcel.Digest, int64, []byte) error {
	if s.slow != nil {
		<-s.slow
	}
	return nil
}

func (s *shelf) Chunk(parcel.Owner, parcel.Digest, int64) ([]byte, error) { return nil, nil }

func newShelf() *shelf {
	return &shelf{uploads: map[parcel.Owner]parcel.Sizes{}, stages: map[parcel.Owner]depot.Stage{}}
}

func (s *shelf) open(t *testing.T) *depot.Depot {
	d, err := depot.Open(depot.Settings{AppBytes: 2 << 20, UserBytes: 3 << 20, ClusterBytes: 5 << 20}, s, func(o parcel.Owner) (depot.Stage, error) { return s.stages[o], nil })
	want(t, err, "")
	return d
}

func want(t *testing.T, err error, refusal string) {
	t.Helper()
	if (err == nil) != (refusal == "") || !strings.Contains(fmt.Sprint(err), refusal) {
		t.Fatalf("got %v, want %q", err, refusal)
	}
}

func of(user string, app int32) parcel.Owner {
	return parcel.Owner{App: id.App{Cluster: 1, Seq: app}, User: user}
}

var one = parcel.Digest{1}

func TestBounds(t *testing.T) {
	s := newShelf()
	d, two := s.open(t), parcel.Sizes{one: 2 << 20}
	want(t, d.Begin(of("ann", 1), parcel.Sizes{one: 2 << 20, {2}: 1}), "max-application-mb")
	want(t, d.Begin(of("ann", 1), parcel.Sizes{one: 1 << 62, {2}: 1 << 62, {3}: -1}), "max-application-mb")
	want(t, d.Begin(of("ann", 1), two), "")
	want(t, d.Begin(of("ann", 1), two), "")
	want(t, d.Begin(of("ann", 1), parcel.Sizes{one: 1}), "other files")
	want(t, d.Begin(of("bob", 1), two), "")

	d = s.open(t)
	want(t, d.Begin(of("ann", 2), two), "ann's applications take 2 of the 3 MiB")
	want(t, d.Begin(of("cy", 2), two), "all applications take 4 of the 5 MiB")
	for app := range int32(4) {
		want(t, d.Begin(of("cy", app), nil), "")
	}
	want(t, d.Begin(of("cy", 4), nil), "max-cluster-mb")
	s.stages[of("ann", 1)] = depot.Ended
	want(t, d.Begin(of("ann", 2), two), "")

	chunk := bytes.Repeat([]byte{1}, parcel.ChunkBytes)
	want(t, d.Write(t.Context(), of("ann", 2), one, 0, chunk), "")
	want(t, d.Write(t.Context(), of("ann", 2), one, 0, chunk[1:]), "has 262143 bytes")
	want(t, d.Write(t.Context(), of("ann", 2), one, 2<<20, chunk), "no chunk begins")
	want(t, d.Write(t.Context(), of("ann", 2), one, 1, chunk), "no chunk begins")
	want(t, d.Write(t.Context(), of("ann", 2), parcel.Digest{2}, 0, chunk), "no such file")
	want(t, d.Write(t.Context(), of("ann", 1), one, 0, chunk), "no such file")
	_, _, err := d.Read(t.Context(), of("bob", 1), one, 0)
	want(t, err, "never finished")
}

func TestUploadsLastAsLongAsTheyAreNeeded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newShelf()
		d := s.open(t)
		live, slow, idle, cancelled := of("ann", 1), of("ann", 2), of("ann", 3), of("ann", 4)
		for _, o := range []parcel.Owner{live, slow, idle, cancelled} {
			want(t, d.Begin(o, parcel.Sizes{one: 1}), "")
		}
		s.stages[live] = depot.Live
		want(t, errors.Join(d.Cancel(live), d.Cancel(cancelled), d.Cancel(of("bob", 2))), "")
		for _, left := range []int{3, 2} {
			time.Sleep(4 * time.Minute)
			want(t, errors.Join(d.Sweep(), d.Write(t.Context(), slow, one, 0, []byte{1})), "")
			if len(s.uploads) != left || s.uploads[live] == nil {
				t.Fatalf("want %d uploads, got %v", left, s.uploads)
			}
		}
	})
}

func TestAFloodOfChunksIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newShelf()
		d := s.open(t)
		want(t, d.Begin(of("ann", 1), parcel.Sizes{one: 1}), "")
		write := func() error { return d.Write(context.Background(), of("ann", 1), one, 0, []byte{1}) }
		s.slow = make(chan struct{})
		var writers sync.WaitGroup
		for range 1000 {
			writers.Go(func() { _ = write() })
		}
		synctest.Wait()
		if err := write(); !errors.Is(err, protocol.ErrNotReady) {
			t.Errorf("got %v", err)
		}
		close(s.slow)
		writers.Wait()
		want(t, write(), "")
	})
}
