package wire

import (
	"bytes"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/field"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

type dice struct{ *rapid.T }

func (d dice) small() int32 { return rapid.Int32().Draw(d.T, "n") }
func (d dice) large() int64 { return rapid.Int64().Draw(d.T, "n") }
func (d dice) text() string { return rapid.String().Draw(d.T, "text") }

func (d dice) container() id.Container {
	return id.Container{Attempt: id.Attempt{App: id.App{Cluster: d.large() | 1, Seq: d.small()}, Seq: d.small()}, Seq: d.large()}
}

func (d dice) size() resource.Vector { return resource.Vector{d.large(), int64(d.small()), d.large()} }

func (d dice) expect(got []byte, generated proto.Message) {
	if want, err := proto.Marshal(generated); err != nil || !bytes.Equal(got, want) {
		d.Fatalf("wrote %x, and not %x (%v)", got, want, err)
	}
}

func TestAStatusIsWrittenAndReadAsTheGeneratedCodeDoes(t *testing.T) {
	extended := testCodec(t)
	rapid.Check(t, func(t *rapid.T) {
		d := dice{t}
		s := protocol.ContainerStatus{
			ID: d.container(), Size: d.size(), Ended: d.small() > 0, Exit: exit.Status(d.small()),
			Diagnostics: d.text(), Used: protocol.Consumption{PeakMemoryBytes: d.large(), CPU: time.Duration(d.large())},
		}
		whole := field.Message(func(w *field.Writer) { extended.writeStatus(w, &s) })
		d.expect(whole, extended.EncodeStatus(s))
		whole = append(whole, 0x45, 1, 2, 3, 4) // a field that we do not know
		for size := range len(whole) + 1 {
			for _, c := range []Codec{{}, extended} {
				var m yarnpb.ContainerStatus
				err := proto.Unmarshal(whole[:size], &m)
				if got := c.readStatuses([][]byte{whole[:size]}); (err == nil) != (len(got) == 1) || err == nil && got[0] != c.DecodeStatus(&m) {
					t.Fatalf("%x gave %+v, and not %+v (%v)", whole[:size], got, c.DecodeStatus(&m), err)
				}
			}
		}
	})
}

func TestAPlacementIsWrittenAsTheGeneratedCodeDoes(t *testing.T) {
	c := testCodec(t)
	rapid.Check(t, func(t *rapid.T) {
		d := dice{t}
		p := protocol.Placement{HTTPPort: 8042, Grant: protocol.Grant{
			ID: d.container(), Node: id.Node{Host: rapid.StringMatching(`[a-z:.]{1,200}`).Draw(t, "host"), Port: d.small()},
			Size: d.size(), Priority: d.small(), RequestID: d.large(), Version: d.small(),
		}}
		token := &yarnpb.Token{Identifier: []byte(d.text()), Password: []byte{1}, Kind: new("k"), Service: new("s")}
		sign := func(w *field.Writer, _ *protocol.Grant) {
			w.Bytes(1, token.GetIdentifier())
			w.Bytes(2, token.GetPassword())
			w.Text(3, token.GetKind())
			w.Text(4, token.GetService())
		}
		twice := []protocol.Placement{p, p}
		for _, message := range c.writePlacements(twice, sign) {
			d.expect(message, &yarnpb.Container{
				Id: EncodeContainer(p.ID), NodeId: EncodeNode(p.Node), NodeHttpAddress: new(HTTPAddress(p.Node, p.HTTPPort)),
				Resource: c.EncodeResource(p.Size), Priority: EncodePriority(p.Priority), ContainerToken: token,
				AllocationRequestId: &p.RequestID, Version: &p.Version,
			})
			if got := c.readPlacement(message); got != p || !proto.Equal(ContainerToken(message), token) {
				t.Fatalf("%+v came back as %+v, with the token %v", p, got, ContainerToken(message))
			}
		}
		tokens := EncodeNodeTokens(twice, sign)
		d.expect(bytes.Join(tokens, nil), &yarnpb.NMToken{NodeId: EncodeNode(p.Node), Token: token})
		if at, got := DecodeNodeToken(tokens[0]); at != p.Node || !proto.Equal(got, token) {
			t.Fatalf("the node's token came back as %v, for %v", got, at)
		}
	})
}

func FuzzStatus(f *testing.F) {
	var c Codec
	f.Add(field.Message(func(w *field.Writer) { c.writeStatus(w, &status) }))
	f.Fuzz(func(t *testing.T, message []byte) {
		for _, s := range c.readStatuses([][]byte{message}) {
			if again := c.readStatuses(field.Messages([]protocol.ContainerStatus{s}, c.writeStatus)); len(again) != 1 || again[0] != s {
				t.Errorf("%+v came back as %+v", s, again)
			}
		}
	})
}
