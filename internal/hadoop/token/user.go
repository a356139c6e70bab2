package token

import (
	"encoding/base64"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// The kinds under which Hadoop's clients look for a user's token.
const (
	KindUser    = "RM_DELEGATION_TOKEN" // for the manager
	KindHistory = "MR_DELEGATION_TOKEN" // for the history server
)

// KindApp is that of a user's token that the manager gives a master. It only
// reads, and only while the application lives.
const KindApp = "BOBBIN_APP_TOKEN"

// User is what a user's token says. Its password is random, and signs nothing:
// the manager keeps each such token, so that it can be listed and revoked.
type User struct {
	ID              int32
	Name            string
	RealUser        string // the gateway that it was made for, if any
	Issued, Expires time.Time
}

// App returns the application that the token was given to, if it is of [KindApp].
func (u User) App() (id.App, bool) {
	app, err := id.ParseApp(u.RealUser)
	return app, u.ID == 0 && err == nil
}

// SignApp returns an application's token, under a key that is for nothing else.
func (r *Keyring) SignApp(app id.App, user string) *yarnpb.Token {
	return r.current().sign(KindApp, EncodeUser(User{Name: user, RealUser: app.String()}))
}

// AppPassword returns the password that an application's token must have.
func (r *Keyring) AppPassword(identifier []byte) ([]byte, error) {
	return r.password(KindApp, r.Current().ID, identifier)
}

// NewUser returns a token that says u.
func NewUser(u User, password []byte) *yarnpb.Token {
	identifier, _ := proto.Marshal(EncodeUser(u)) // it has no required field
	return &yarnpb.Token{Identifier: identifier, Password: password, Kind: new(KindUser), Service: new("")}
}

// EncodeUser returns the message that is a token's identifier.
func EncodeUser(u User) *yarnpb.YARNDelegationTokenIdentifier {
	return &yarnpb.YARNDelegationTokenIdentifier{
		Owner: &u.Name, RealUser: &u.RealUser, SequenceNumber: &u.ID, IssueDate: new(wire.Millis(u.Issued)), MaxDate: new(wire.Millis(u.Expires)),
	}
}

// DecodeUser is the inverse of [EncodeUser].
func DecodeUser(m *yarnpb.YARNDelegationTokenIdentifier) User {
	return User{ID: m.GetSequenceNumber(), Name: m.GetOwner(), RealUser: m.GetRealUser(), Issued: wire.Time(m.GetIssueDate()), Expires: wire.Time(m.GetMaxDate())}
}

// ParseUser reads an identifier, and reports whether it is a user's and not
// another kind's, none of which has these fields. It verifies nothing.
func ParseUser(identifier []byte) (User, bool) {
	m := new(yarnpb.YARNDelegationTokenIdentifier)
	ok := proto.Unmarshal(identifier, m) == nil && m.Owner != nil && m.MaxDate != nil && m.SequenceNumber != nil
	return DecodeUser(m), ok
}

// Text returns a token as one word, in the form that Hadoop puts in URLs and headers.
func Text(t *yarnpb.Token) string {
	return base64.RawURLEncoding.EncodeToString(appendSized(nil, t.GetIdentifier(), t.GetPassword(), []byte(t.GetKind()), []byte(t.GetService())))
}

// ParseText is the inverse of [Text].
func ParseText(text string) (*yarnpb.Token, error) {
	decoded, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(strings.TrimSpace(text), "="))
	in := scanner{rest: decoded}
	if t := in.token(); err == nil && !in.failed {
		return t, nil
	}
	return nil, protocol.Refuse(protocol.ErrBadToken, "that is not a token: use the word that `bobbin token show` prints")
}
