package ipc

import (
	"context"
	"net"

	"google.golang.org/protobuf/proto"
)

// Guard decides who may use a port.
type Guard interface {
	// Admit is given a connection whose handshake is over, with what its caller
	// claims. It returns who the caller is, and what watches its calls, if anything.
	Admit(ctx context.Context, socket net.Conn, claimed Caller) (Caller, Vet, error)
	// Refused is told of a caller that the server has sent away without asking.
	Refused(caller Caller, err error)
}

// Vet runs around each call of one connection. It refuses the call, or returns what serve does.
// If it does neither, the answer is an empty one.
type Vet func(ctx context.Context, method string, request proto.Message, serve func() error) error
