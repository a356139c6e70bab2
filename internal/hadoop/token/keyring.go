// Package token signs and verifies YARN's tokens, and reads and
// writes the files that carry them, all in Hadoop's formats.
//
// A token is an identifier, which says what its holder may do, and a password,
// which is the HMAC-SHA1 of the identifier's bytes. The kind is not signed, so
// each kind needs a [Keyring] of its own.
package token

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha1"
	"fmt"
	"hash"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/field"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// The kinds of token.
const (
	KindMaster    = "YARN_AM_RM_TOKEN" // a master calls the manager
	KindNode      = "NMToken"          // a master calls a node
	KindContainer = "ContainerToken"   // a node starts a container
)

// Key is what Hadoop calls a master key.
type Key struct {
	ID     int32
	Secret []byte
}

// NewKey returns a key with a random secret.
func NewKey(id int32) Key {
	secret := make([]byte, 32)
	rand.Read(secret)
	return Key{ID: id, Secret: secret}
}

// EncodeKey returns a key's message, or nil for the zero key.
func EncodeKey(k Key) *yarnpb.MasterKey {
	if len(k.Secret) == 0 {
		return nil
	}
	return &yarnpb.MasterKey{KeyId: &k.ID, Bytes: k.Secret}
}

// DecodeKey is the inverse of [EncodeKey].
func DecodeKey(m *yarnpb.MasterKey) Key { return Key{ID: m.GetKeyId(), Secret: m.GetBytes()} }

const maxKeys = 8

// Keyring signs with its current key, and verifies with that and a few earlier
// ones. The zero value verifies nothing, and what it signs verifies nowhere. It
// is safe for concurrent use.
type Keyring struct {
	mu   sync.RWMutex
	keys []*signer // oldest first
}

// signer keeps keyed MACs for reuse, since keying one costs as much as using it.
type signer struct {
	Key
	macs sync.Pool
}

func (s *signer) password(identifier []byte) []byte {
	mac, ok := s.macs.Get().(hash.Hash)
	if !ok {
		mac = hmac.New(sha1.New, s.Secret)
	}
	defer s.macs.Put(mac)
	mac.Reset()
	mac.Write(identifier)
	return mac.Sum(nil)
}

func (s *signer) sign(kind string, identifier proto.Message) *yarnpb.Token {
	// Hadoop encodes an identifier again before it checks the password. That
	// gives the same bytes, since generated code writes fields in number order.
	encoded, _ := proto.MarshalOptions{AllowPartial: true}.Marshal(identifier) // only a missing field could fail it
	return &yarnpb.Token{Identifier: encoded, Password: s.password(encoded), Kind: &kind, Service: new("")}
}

// write writes the fields of a token.
func (s *signer) write(w *field.Writer, kind, service string, identifier func()) {
	w.Bytes(2, s.password(w.Nested(1, identifier)))
	w.Text(3, kind)
	w.Text(4, service)
}

// written returns the token whose fields write writes.
func written(write func(*field.Writer)) *yarnpb.Token {
	t := new(yarnpb.Token)
	_ = proto.Unmarshal(field.Message(write), t) // it has every field that is required
	return t
}

// Add makes k the current key, in place of any with its id. A key without a
// secret, such as one decoded from an absent field, is ignored.
func (r *Keyring) Add(k Key) {
	if len(k.Secret) == 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.keys = slices.DeleteFunc(r.keys, func(s *signer) bool { return s.ID == k.ID })
	r.keys = append(r.keys, &signer{Key: Key{ID: k.ID, Secret: slices.Clone(k.Secret)}})
	r.keys = slices.Delete(r.keys, 0, max(len(r.keys)-maxKeys, 0))
}

// Current returns the key that signs, or the zero key if there is none.
func (r *Keyring) Current() Key { return r.current().Key }

// All returns the keys that verify, oldest first.
func (r *Keyring) All() []Key {
	r.mu.RLock()
	defer r.mu.RUnlock()
	keys := make([]Key, len(r.keys))
	for i, s := range r.keys {
		keys[i] = s.Key
	}
	return keys
}

func (r *Keyring) current() *signer {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if len(r.keys) == 0 {
		return new(signer)
	}
	return r.keys[len(r.keys)-1]
}

func (r *Keyring) password(kind string, keyID int32, identifier []byte) ([]byte, error) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, s := range r.keys {
		if s.ID == keyID {
			return s.password(identifier), nil
		}
	}
	return nil, badToken(kind, "was signed with the unknown key %d: it is too old, or from another cluster", keyID)
}

func badToken(kind, format string, args ...any) error {
	return protocol.Refuse(protocol.ErrBadToken, "the %s %s", kind, fmt.Sprintf(format, args...))
}
