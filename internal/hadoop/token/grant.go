package token

import (
	"crypto/hmac"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/field"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// SignGrant returns a grant's container token.
func (r *Keyring) SignGrant(codec wire.Codec, g protocol.Grant) *yarnpb.Token {
	return written(func(w *field.Writer) { r.WriteGrant(w, codec, &g) })
}

// WriteGrant writes the fields of that token, whose identifier is a ContainerTokenIdentifier.
func (r *Keyring) WriteGrant(w *field.Writer, codec wire.Codec, g *protocol.Grant) {
	s, node := r.current(), g.Node.String()
	role := yarnpb.ContainerType_TASK
	if g.Master {
		role = yarnpb.ContainerType_APPLICATION_MASTER
	}
	s.write(w, KindContainer, node, func() {
		w.Nested(1, func() { wire.WriteContainer(w, &g.ID) })
		w.Text(2, node)
		w.Text(3, g.User)
		w.Nested(4, func() { codec.WriteResource(w, &g.Size) })
		w.Int(5, wire.Millis(g.Expires))
		w.Int(6, int64(s.ID))
		w.Int(7, g.Lease)
		w.Nested(8, func() { w.Int(1, int64(g.Priority)) })
		w.Int(9, wire.Millis(g.Created))
		w.Text(11, g.Label)
		w.Int(12, int64(role))
		w.Int(14, int64(g.Version))
		w.Int(15, g.RequestID)
	})
}

// VerifyGrant returns the grant in a container token whose signature holds.
// Whether it has expired, is stale or was used before is for the node to say.
// With an error, the grant holds only the id that the token claims.
func (r *Keyring) VerifyGrant(codec wire.Codec, t *yarnpb.Token) (protocol.Grant, error) {
	var m yarnpb.ContainerTokenIdentifier
	err := proto.Unmarshal(t.GetIdentifier(), &m)
	claimed := protocol.Grant{ID: wire.DecodeContainer(m.GetContainerId())}
	node, nodeErr := id.ParseNode(m.GetNmHostAddr())
	if err != nil || nodeErr != nil || m.ContainerId == nil {
		return claimed, badToken(KindContainer, "is missing or malformed")
	}
	password, err := r.password(KindContainer, m.GetMasterKeyId(), t.Identifier)
	if err != nil {
		return claimed, err
	}
	if !hmac.Equal(password, t.Password) {
		return claimed, badToken(KindContainer, "for %v was not signed by this cluster's ResourceManager", claimed.ID)
	}
	return protocol.Grant{
		ID:        claimed.ID,
		Node:      node,
		User:      m.GetAppSubmitter(),
		Size:      codec.DecodeResource(m.GetResource()),
		Priority:  m.GetPriority().GetPriority(),
		RequestID: m.GetAllocationRequestId(),
		Label:     m.GetNodeLabelExpression(),
		Master:    m.ContainerType != nil && *m.ContainerType == yarnpb.ContainerType_APPLICATION_MASTER,
		Version:   m.GetVersion(),
		Created:   wire.Time(m.GetCreationTime()),
		Expires:   wire.Time(m.GetExpiryTimeStamp()),
		Lease:     m.GetRmIdentifier(),
	}, nil
}
