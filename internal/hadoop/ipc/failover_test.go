package ipc_test

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

var (
	work     = ipc.Method[bobbinpb.AwaitRequest, bobbinpb.AwaitResponse]{Protocol: "test", Name: "work"}
	announce = ipc.Method[bobbinpb.AwaitRequest, bobbinpb.AwaitResponse]{Protocol: "test", Name: "announce"}
)

// replica is a server that answers work with what its test has it do.
type replica struct {
	address string
	elected chan struct{}
	calls   atomic.Int32
}

func startReplica(t *testing.T, do func(context.Context) error) *replica {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	r, s := &replica{address: l.Addr().String(), elected: make(chan struct{})}, ipc.NewServer(ipc.ServerOptions{})
	work.Handle(s, func(ctx context.Context, _ ipc.Caller, _ *bobbinpb.AwaitRequest) (*bobbinpb.AwaitResponse, error) {
		r.calls.Add(1)
		return &bobbinpb.AwaitResponse{}, do(ctx)
	})
	announce.Handle(s, func(ctx context.Context, _ ipc.Caller, _ *bobbinpb.AwaitRequest) (*bobbinpb.AwaitResponse, error) {
		select {
		case <-r.elected:
		case <-ctx.Done():
		}
		return &bobbinpb.AwaitResponse{}, ctx.Err()
	})
	go s.Serve(l) //nolint:errcheck // calls would fail
	t.Cleanup(func() { s.Close() })
	return r
}

func callReplicas(t *testing.T, replicas ...*replica) error {
	var addresses []string
	for _, r := range replicas {
		addresses = append(addresses, r.address)
	}
	c := ipc.NewFailoverClient(addresses, ipc.ClientOptions{User: "ada"}, func(ctx context.Context, c *ipc.Client) (bool, error) {
		_, err := announce.Call(ctx, c, &bobbinpb.AwaitRequest{})
		return err == nil, err
	})
	defer c.Close()
	_, err := work.Call(t.Context(), c, &bobbinpb.AwaitRequest{})
	return err
}

func refusing(cause protocol.Cause) func(context.Context) error {
	return func(context.Context) error { return protocol.Refuse(cause, "no") }
}

func TestACallPassesStandbysButNotARefusal(t *testing.T) {
	last := startReplica(t, refusing(protocol.ErrInvalid))
	err := callReplicas(t, startReplica(t, refusing(protocol.ErrStandby)), startReplica(t, refusing(protocol.ErrDenied)), last)
	if !errors.Is(err, protocol.ErrDenied) || last.calls.Load() > 0 {
		t.Errorf("got %v, and %d calls beyond the refusal", err, last.calls.Load())
	}
}

func TestACallLeavesASilentServerForItsSuccessor(t *testing.T) {
	successor := startReplica(t, func(context.Context) error { return nil })
	silent := startReplica(t, func(ctx context.Context) error {
		close(successor.elected)
		<-ctx.Done()
		return ctx.Err()
	})
	if err := callReplicas(t, silent, startReplica(t, refusing(protocol.ErrStandby)), successor); err != nil {
		t.Error(err)
	}
}
