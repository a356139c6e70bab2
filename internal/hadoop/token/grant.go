package token

import (
	"crypto/hmac"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// SignGrant returns a grant's container token.
func (r *Keyring) SignGrant(codec wire.Codec, g protocol.Grant) *yarnpb.Token {
	s, node := r.current(), g.Node.String()
	role := yarnpb.ContainerType_TASK
	if g.Master {
		role = yarnpb.ContainerType_APPLICATION_MASTER
	}
	return s.sign(KindContainer, node, &yarnpb.ContainerTokenIdentifier{
		ContainerId:         wire.EncodeContainer(g.ID),
		NmHostAddr:          &node,
		AppSubmitter:        &g.User,
		Resource:            codec.EncodeResource(g.Size),
		ExpiryTimeStamp:     new(wire.Millis(g.Expires)),
		MasterKeyId:         &s.ID,
		RmIdentifier:        &g.Lease,
		Priority:            wire.EncodePriority(g.Priority),
		CreationTime:        new(wire.Millis(g.Created)),
		NodeLabelExpression: &g.Label,
		ContainerType:       &role,
		Version:             &g.Version,
		AllocationRequestId: &g.RequestID,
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
