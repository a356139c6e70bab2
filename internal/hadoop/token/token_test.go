package token

import (
	"bytes"
	"encoding/hex"
	"errors"
	"reflect"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

var (
	attempt = id.Attempt{App: id.App{Cluster: 1700000000000, Seq: 7}, Seq: 1}
	node    = id.Node{Host: "127.0.0.1", Port: 45454}
	grant   = protocol.Grant{
		ID: id.NewContainer(attempt, 3, 2), Node: node, User: "ana", Size: resource.Of(2048, 2), Priority: 5, RequestID: 9, Label: "ssd",
		Master: true, Version: 1, Created: time.UnixMilli(1700000001000), Expires: time.UnixMilli(1700000601000), Lease: 42,
	}
)

func ringOf(keys ...Key) *Keyring {
	r := new(Keyring)
	for _, k := range keys {
		r.Add(DecodeKey(EncodeKey(k)))
	}
	return r
}

func TestAccessTokens(t *testing.T) {
	ring := ringOf(NewKey(-1))
	master := ring.SignMaster(attempt)
	if password, err := ring.MasterPassword(master.Identifier); err != nil || !bytes.Equal(password, master.Password) {
		t.Errorf("master's password = %x, %v", password, err)
	}
	if got, err := ParseMaster(master.Identifier); got != attempt || err != nil {
		t.Errorf("ParseMaster = %v, %v", got, err)
	}
	access := NodeAccess{Attempt: attempt, Node: node, User: "ana"}
	nm := ring.SignNode(access)
	if password, err := ring.NodePassword(nm.Identifier); err != nil || !bytes.Equal(password, nm.Password) {
		t.Errorf("node's password = %x, %v", password, err)
	}
	if got, err := ParseNode(nm.Identifier); got != access || err != nil {
		t.Errorf("ParseNode = %v, %v", got, err)
	}
	for _, other := range [][]byte{nil, {0xff}, nm.Identifier} {
		if _, err := ring.MasterPassword(other); !errors.Is(err, protocol.ErrBadToken) {
			t.Errorf("%x passed for a master's token: %v", other, err)
		}
	}
	for _, other := range [][]byte{nil, {0xff}, master.Identifier} {
		if _, err := ring.NodePassword(other); !errors.Is(err, protocol.ErrBadToken) {
			t.Errorf("%x passed for a node token: %v", other, err)
		}
	}
}

func TestGrantSurvivesItsTokenAndNoChangeDoes(t *testing.T) {
	ring := ringOf(NewKey(1))
	signed := ring.SignGrant(wire.Codec{}, grant)
	if got, err := ring.VerifyGrant(wire.Codec{}, signed); err != nil || !reflect.DeepEqual(got, grant) {
		t.Fatalf("got %+v, %v", got, err)
	}
	for _, field := range [][]byte{signed.Identifier, signed.Password} {
		for i := range field {
			field[i] ^= 1
			if _, err := ring.VerifyGrant(wire.Codec{}, signed); !errors.Is(err, protocol.ErrBadToken) {
				t.Errorf("a change in byte %d gave %v", i, err)
			}
			field[i] ^= 1
		}
	}
	got, err := ringOf(NewKey(1)).VerifyGrant(wire.Codec{}, signed)
	if !errors.Is(err, protocol.ErrBadToken) || got != (protocol.Grant{ID: grant.ID}) {
		t.Errorf("another cluster's token gave %+v, %v", got, err)
	}
	if _, err := ring.VerifyGrant(wire.Codec{}, nil); !errors.Is(err, protocol.ErrBadToken) {
		t.Errorf("no token gave %v", err)
	}
}

// Hadoop encodes an identifier again before it checks the password.
func TestIdentifiersAreWrittenAsTheGeneratedCodeDoes(t *testing.T) {
	ring := ringOf(NewKey(-1))
	for m, identifier := range map[proto.Message][]byte{
		new(yarnpb.ContainerTokenIdentifier): ring.SignGrant(wire.Codec{}, grant).GetIdentifier(),
		new(yarnpb.NMTokenIdentifier):        ring.SignNode(NodeAccess{Attempt: attempt, Node: node, User: "ana"}).GetIdentifier(),
	} {
		err := proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(identifier, m)
		if again, _ := proto.Marshal(m); err != nil || !bytes.Equal(again, identifier) {
			t.Errorf("%x became %x (%v)", identifier, again, err)
		}
	}
}

func TestKeysRollOver(t *testing.T) {
	ring := ringOf(Key{})
	if _, err := ring.VerifyGrant(wire.Codec{}, ring.SignGrant(wire.Codec{}, grant)); err == nil {
		t.Error("an empty keyring verified a token")
	}
	ring.Add(NewKey(0))
	first := ring.SignGrant(wire.Codec{}, grant)
	for n := int32(1); n <= maxKeys; n++ {
		key := NewKey(n)
		ring.Add(key)
		ring.Add(key) // a repeat takes no room
		if _, err := ring.VerifyGrant(wire.Codec{}, first); (err == nil) != (n < maxKeys) || ring.Current().ID != n {
			t.Errorf("after %d newer keys: %v, with key %d current", n, err, ring.Current().ID)
		}
	}
}

func TestCredentials(t *testing.T) {
	const (
		empty = "48445453000000"
		// One token "a" with identifier 01, password 0203, kind "k" and no service; one secret "s".
		full = "4844545300" + "01" + "0161" + "0101" + "020203" + "016b" + "00" + "01" + "0173" + "0109"
	)
	message, _ := proto.Marshal(&yarnpb.Credentials{
		Tokens:  []*yarnpb.CredentialsKV{{Alias: new("a"), Token: &yarnpb.Token{Identifier: []byte{1}, Password: []byte{2, 3}, Kind: new("k"), Service: new("")}}},
		Secrets: []*yarnpb.CredentialsKV{{Alias: new("s"), Secret: []byte{9}}},
	})
	format1 := hex.EncodeToString(protowire.AppendBytes([]byte("HDTS\x01"), message))
	for given, want := range map[string]string{"": empty, "0000": empty, empty: empty, full: full, full + "000000": full, format1: full, format1 + "00": full} {
		blob, _ := hex.DecodeString(given)
		c, err := ParseCredentials(blob)
		if err != nil {
			t.Fatalf("%s: %v", given, err)
		}
		if got := hex.EncodeToString(c.Bytes()); got != want {
			t.Errorf("%s is written back as %s", given, got)
		}
	}

	blob, _ := hex.DecodeString(full)
	for n := 1; n < len(blob); n++ {
		if _, err := ParseCredentials(blob[:n]); !errors.Is(err, protocol.ErrInvalid) {
			t.Errorf("the first %d bytes gave %v", n, err)
		}
	}

	c, _ := ParseCredentials(blob)
	master := ringOf(NewKey(1)).SignMaster(attempt)
	c.Set("a", master)
	if c, _ = ParseCredentials(c.Bytes()); c.Find("k") != nil || !proto.Equal(c.Find(KindMaster), master) {
		t.Errorf("Set did not replace the token: %x", c.Bytes())
	}
	if c.Remove(KindMaster); c.Find(KindMaster) != nil {
		t.Error("Remove left the token")
	}
}

func FuzzCredentials(f *testing.F) {
	f.Add([]byte("HDTS\x00\x01\x01a\x01\x01\x00\x01k\x00\x00"))
	f.Add([]byte("HDTS\x00\x8c\x7f\xff\xff\xff"))
	f.Add([]byte("HDTS\x01\x05\x0a\x03\x0a\x01a"))
	f.Fuzz(func(t *testing.T, blob []byte) {
		c, err := ParseCredentials(blob)
		if err != nil {
			return
		}
		if again, err := ParseCredentials(c.Bytes()); err != nil || !slices.Equal(again.Bytes(), c.Bytes()) {
			t.Errorf("%x does not survive being written: %v", blob, err)
		}
	})
}

func BenchmarkSignGrant(b *testing.B) {
	ring := ringOf(NewKey(1))
	b.ReportAllocs()
	for b.Loop() {
		ring.SignGrant(wire.Codec{}, grant)
	}
}

func FuzzUserToken(f *testing.F) {
	f.Add(Text(NewUser(User{ID: 7, Name: "ada", Expires: time.UnixMilli(1)}, []byte("hers"))))
	f.Add(Text(ringOf(NewKey(1)).SignNode(NodeAccess{Attempt: grant.ID.Attempt, Node: grant.Node, User: "ada"})))
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := ParseText(text)
		if err != nil {
			return
		}
		if again, err := ParseText(Text(parsed)); err != nil || Text(again) != Text(parsed) {
			t.Errorf("%q does not survive being written: %v", text, err)
		}
		_, users := ParseUser(parsed.GetIdentifier())
		if _, err := ParseNode(parsed.GetIdentifier()); users && err == nil {
			t.Errorf("%q passes for a user's token and a node's", text)
		}
	})
}
