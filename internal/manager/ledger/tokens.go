package ledger

import (
	"bytes"
	"crypto/hmac"
	"encoding/binary"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/token"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/manager/store"
)

const tokenTable store.Table = "tokens" // a user's token's id to the Token

func tokenKey(u token.User) []byte { return binary.BigEndian.AppendUint32(nil, uint32(u.ID)) }

// TokenPassword returns the password of a user's token, or nil if the store does
// not hold it. A standby can ask too.
func TokenPassword(s *store.Store, u token.User, identifier []byte) ([]byte, error) {
	value, err := s.Get(tokenTable, tokenKey(u))
	var t yarnpb.Token
	if err != nil || proto.Unmarshal(value, &t) != nil || !bytes.Equal(t.GetIdentifier(), identifier) {
		return nil, err
	}
	return t.GetPassword(), nil
}

// Tokens returns what each user's token says. One that cannot be read opens nothing, and is left out.
func (l *Ledger) Tokens() (tokens []token.User, err error) {
	err = l.store.Scan(tokenTable, store.Ascending, func(_, value []byte) bool {
		var t yarnpb.Token
		if proto.Unmarshal(value, &t) == nil {
			if u, ok := token.ParseUser(t.GetIdentifier()); ok {
				tokens = append(tokens, u)
			}
		}
		return true
	})
	return tokens, err
}

// TokenWith returns a user's token that has this password, or nil.
func (l *Ledger) TokenWith(user string, password []byte) (found *yarnpb.Token, err error) {
	err = l.store.Scan(tokenTable, store.Ascending, func(_, value []byte) bool {
		if t := new(yarnpb.Token); proto.Unmarshal(value, t) == nil && hmac.Equal(t.GetPassword(), password) {
			if u, _ := token.ParseUser(t.GetIdentifier()); u.Name == user {
				found = t
			}
		}
		return found == nil
	})
	return found, err
}

// ChangeTokens drops some tokens, and keeps a new one unless that is nil.
func (l *Ledger) ChangeTokens(dropped []token.User, kept *yarnpb.Token) error {
	var b batch
	for _, u := range dropped {
		b.writes = append(b.writes, store.Write{Table: tokenTable, Key: tokenKey(u)})
	}
	if u, ok := token.ParseUser(kept.GetIdentifier()); ok {
		b.put(tokenTable, tokenKey(u), kept)
	}
	return b.commit(l.store)
}
