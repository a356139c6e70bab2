package wire

import (
	"google.golang.org/protobuf/proto"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/field"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// A Signer writes the fields of a token for a grant.
type Signer func(*field.Writer, *protocol.Grant)

// The fields of a Container.
const (
	placementID       = 1
	placementNode     = 2
	placementHTTP     = 3
	placementSize     = 4
	placementPriority = 5
	placementToken    = 6
	placementRequest  = 8
	placementVersion  = 9
)

func (c Codec) writePlacements(placements []protocol.Placement, sign Signer) [][]byte {
	return field.Messages(placements, func(w *field.Writer, p *protocol.Placement) { c.writePlacement(w, p, sign) })
}

func (c Codec) writePlacement(w *field.Writer, p *protocol.Placement, sign Signer) {
	w.Nested(placementID, func() { WriteContainer(w, &p.ID) })
	w.Nested(placementNode, func() { WriteNode(w, p.Node) })
	w.Text(placementHTTP, HTTPAddress(p.Node, p.HTTPPort))
	w.Nested(placementSize, func() { c.WriteResource(w, &p.Size) })
	w.Nested(placementPriority, func() { w.Int(1, int64(p.Priority)) })
	w.Nested(placementToken, func() { sign(w, &p.Grant) })
	w.Int(placementRequest, p.RequestID)
	w.Int(placementVersion, int64(p.Version))
}

// readPlacement returns what a Container says outside its token.
func (c Codec) readPlacement(message []byte) protocol.Placement {
	var r field.Reader
	p := protocol.Placement{Grant: protocol.Grant{RequestID: yarnpb.Default_Container_AllocationRequestId}}
	for f := (field.Field{}); r.Next(&message, &f); {
		switch f.Number {
		case placementID:
			p.ID = readContainer(&r, f.Bytes)
		case placementNode:
			p.Node = readNode(&r, f.Bytes)
		case placementHTTP:
			p.HTTPPort = decodeHTTPPort(string(f.Bytes))
		case placementSize:
			p.Size = c.readResource(&r, f.Bytes)
		case placementPriority:
			priority, _ := r.Pair(f.Bytes, 1, 0)
			p.Priority = int32(priority.Int)
		case placementRequest:
			p.RequestID = f.Int
		case placementVersion:
			p.Version = int32(f.Int)
		default:
		}
	}
	return p
}

// ContainerToken returns the token in a Container, or nil, which no node accepts.
func ContainerToken(message []byte) *yarnpb.Token {
	var m yarnpb.Container
	if proto.Unmarshal(message, &m) != nil {
		return nil
	}
	return m.GetContainerToken()
}

// EncodeNodeTokens returns an NMToken for each node among the placements. Hadoop
// sends each only once; sending it with every grant leaves nothing to remember.
func EncodeNodeTokens(placements []protocol.Placement, sign Signer) [][]byte {
	seen, firsts := make(map[id.Node]struct{}, len(placements)), make([]*protocol.Grant, 0, len(placements))
	for i := range placements {
		if seen[placements[i].Node] = struct{}{}; len(seen) > len(firsts) {
			firsts = append(firsts, &placements[i].Grant)
		}
	}
	return field.Messages(firsts, func(w *field.Writer, g **protocol.Grant) {
		w.Nested(1, func() { WriteNode(w, (*g).Node) })
		w.Nested(2, func() { sign(w, *g) })
	})
}

// DecodeNodeToken returns what an NMToken holds, or nothing if it is malformed.
func DecodeNodeToken(message []byte) (id.Node, *yarnpb.Token) {
	var m yarnpb.NMToken
	if proto.Unmarshal(message, &m) != nil {
		return id.Node{}, nil
	}
	return DecodeNode(m.GetNodeId()), m.GetToken()
}
