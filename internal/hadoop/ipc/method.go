// Package ipc speaks Hadoop's IPC, version 9, as a server and as a client.
//
// A connection opens with a preamble, an optional SASL exchange and a context
// that names the user. Calls then travel over it side by side, each matched to
// its answer by an id. A [Method] gives both ends the types of one call.
package ipc

import (
	"context"
	"net"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// Method is one remote call. Req and Resp are generated message structs.
type Method[Req, Resp any] struct {
	Protocol, Name string
}

// Caller says who is at the other end of a connection.
type Caller struct {
	// User is whom the call is made for, and RealUser who acts for that user, if
	// anyone. They are the caller's own word, unless a [Guard] has settled them.
	User, RealUser string
	Token          []byte // the verified token's identifier; nil without one
	Remote         net.Addr
	// Member is a guard's word that the caller could run a daemon of the cluster itself.
	Member bool
}

// Call sends req and waits for the answer. An error that unwraps to a
// [*protocol.Refusal] is an answer of "no". After any other error the call may
// or may not have taken effect.
func (m Method[Req, Resp]) Call(ctx context.Context, c *Client, req *Req) (*Resp, error) {
	resp := new(Resp)
	if err := c.call(ctx, m.Protocol, m.Name, any(req).(proto.Message), any(resp).(proto.Message)); err != nil {
		return nil, err
	}
	return resp, nil
}

// Handle has s answer the method with handle. Calls run concurrently, even
// those of one connection, and ctx ends when the caller's connection does.
func (m Method[Req, Resp]) Handle(s *Server, handle func(ctx context.Context, caller Caller, req *Req) (*Resp, error)) {
	s.register(m.Protocol, m.Name, func(ctx context.Context, caller Caller, vet Vet, body []byte) (proto.Message, error) {
		req := new(Req)
		if err := proto.Unmarshal(body, any(req).(proto.Message)); err != nil {
			return nil, protocol.Refuse(protocol.ErrInvalid, "malformed request for %s: %v", m.Name, err)
		}
		if vet == nil {
			resp, err := handle(ctx, caller, req)
			return any(resp).(proto.Message), err
		}
		var resp *Resp
		err := vet(ctx, m.Name, any(req).(proto.Message), func() (err error) {
			resp, err = handle(ctx, caller, req)
			return err
		})
		return any(resp).(proto.Message), err
	})
}

type handler func(ctx context.Context, caller Caller, vet Vet, body []byte) (proto.Message, error)
