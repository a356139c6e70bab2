package token

import (
	"google.golang.org/protobuf/proto"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/field"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
)

// SignMaster returns the token with which an attempt's master calls the manager.
func (r *Keyring) SignMaster(attempt id.Attempt) *yarnpb.Token {
	s := r.current()
	return s.sign(KindMaster, &yarnpb.AMRMTokenIdentifier{AppAttemptId: wire.EncodeAttempt(attempt), KeyId: &s.ID})
}

// MasterPassword returns the password that a master's token must have.
func (r *Keyring) MasterPassword(identifier []byte) ([]byte, error) {
	m, err := decodeMaster(identifier)
	if err != nil {
		return nil, err
	}
	return r.password(KindMaster, m.GetKeyId(), identifier)
}

// ParseMaster returns the attempt that a master's token names. It verifies nothing.
func ParseMaster(identifier []byte) (id.Attempt, error) {
	m, err := decodeMaster(identifier)
	return wire.DecodeAttempt(m.GetAppAttemptId()), err
}

// MasterKeyID returns the id of the key that a master's token was signed with.
func MasterKeyID(identifier []byte) int32 {
	m, _ := decodeMaster(identifier)
	return m.GetKeyId()
}

func decodeMaster(identifier []byte) (*yarnpb.AMRMTokenIdentifier, error) {
	m := new(yarnpb.AMRMTokenIdentifier)
	if proto.Unmarshal(identifier, m) != nil || m.AppAttemptId == nil || m.KeyId == nil {
		return nil, badToken(KindMaster, "is missing or malformed")
	}
	return m, nil
}

// NodeAccess lets an attempt's master manage its containers on one node.
type NodeAccess struct {
	Attempt id.Attempt
	Node    id.Node
	User    string
}

// SignNode returns the token that grants access.
func (r *Keyring) SignNode(access NodeAccess) *yarnpb.Token {
	return written(func(w *field.Writer) { r.WriteNode(w, access) })
}

// WriteNode writes the fields of that token, whose identifier is an NMTokenIdentifier.
func (r *Keyring) WriteNode(w *field.Writer, access NodeAccess) {
	s := r.current()
	s.write(w, KindNode, access.Node.String(), func() {
		w.Nested(1, func() { wire.WriteAttempt(w, access.Attempt) })
		w.Nested(2, func() { wire.WriteNode(w, access.Node) })
		w.Text(3, access.User)
		w.Int(4, int64(s.ID))
	})
}

// NodePassword returns the password that a node token must have. Whether the
// token names this very node is for the caller to check.
func (r *Keyring) NodePassword(identifier []byte) ([]byte, error) {
	m, err := decodeNode(identifier)
	if err != nil {
		return nil, err
	}
	return r.password(KindNode, m.GetKeyId(), identifier)
}

// ParseNode returns the access that a node token names. It verifies nothing.
func ParseNode(identifier []byte) (NodeAccess, error) {
	m, err := decodeNode(identifier)
	return NodeAccess{Attempt: wire.DecodeAttempt(m.GetAppAttemptId()), Node: wire.DecodeNode(m.GetNodeId()), User: m.GetAppSubmitter()}, err
}

func decodeNode(identifier []byte) (*yarnpb.NMTokenIdentifier, error) {
	m := new(yarnpb.NMTokenIdentifier)
	if _, users := ParseUser(identifier); users || proto.Unmarshal(identifier, m) != nil || m.AppAttemptId == nil || m.NodeId == nil || m.KeyId == nil {
		return nil, badToken(KindNode, "is missing or malformed")
	}
	return m, nil
}
