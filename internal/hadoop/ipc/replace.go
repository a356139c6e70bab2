package ipc

import (
	"context"

	"google.golang.org/protobuf/proto"
)

// Replace drops the server's methods for those that add gives it, all at once.
// Connections stay, and calls under way finish as they began.
func (s *Server) Replace(add func(*Server)) {
	next := &Server{options: s.options, protocols: map[string]map[string]handler{}}
	add(next)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.protocols = next.protocols
}

// RefuseAll has each method that the server has so far answer with refusal.
func (s *Server) RefuseAll(refusal error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, methods := range s.protocols {
		for name := range methods {
			methods[name] = func(context.Context, Caller, Vet, []byte) (proto.Message, error) { return nil, refusal }
		}
	}
}
