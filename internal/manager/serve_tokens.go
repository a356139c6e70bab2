package manager

import (
	"cmp"
	"context"
	cryptorand "crypto/rand"
	"math"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/token"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

const (
	maxTokens        = 50_000
	maxTokensPerUser = 1000
	maxTokenLifetime = 100 * 365 * 24 * time.Hour

	minPasswordBytes, maxPasswordBytes = 20, 64
)

// serveTokens adds the calls of `bobbin token`.
func (m *Manager) serveTokens(s *ipc.Server) {
	rpc.CreateToken.Handle(s, m.createToken)
	rpc.ListTokens.Handle(s, func(_ context.Context, caller ipc.Caller, req *bobbinpb.TokenChoice) (*bobbinpb.TokenList, error) {
		chosen, err := m.chooseTokens(caller, req)
		return &bobbinpb.TokenList{Tokens: wire.Each(chosen, token.EncodeUser)}, err
	})
	rpc.RevokeTokens.Handle(s, m.revokeTokens)
}

func (m *Manager) createToken(ctx context.Context, caller ipc.Caller, req *bobbinpb.CreateTokenRequest) (*bobbinpb.CreateTokenResponse, error) {
	now := time.Now()
	lifetime := min(wire.Duration(req.GetLifetimeMs(), time.Millisecond), maxTokenLifetime)
	u := token.User{Name: req.GetUser(), Issued: now, Expires: now.Add(lifetime)}
	password := req.GetPassword()
	if password == nil {
		password = []byte(cryptorand.Text())
	}
	if err := checkUserName(u.Name); err != nil {
		return nil, err
	} else if lifetime <= 0 {
		return nil, protocol.Refuse(protocol.ErrInvalid, "a token needs a lifetime")
	} else if len(password) < minPasswordBytes || len(password) > maxPasswordBytes {
		return nil, protocol.Refuse(protocol.ErrInvalid, "a token needs a random password of %d to %d bytes", minPasswordBytes, maxPasswordBytes)
	}
	if err := m.limitToken(ctx, caller, &u); err != nil {
		return nil, err
	}

	m.issuing.Lock()
	defer m.issuing.Unlock()
	if made, err := m.ledger.TokenWith(u.Name, password); made != nil || err != nil {
		return &bobbinpb.CreateTokenResponse{Token: made}, err
	}
	all, err := m.ledger.Tokens()
	if err != nil {
		return nil, err
	}
	var expired []token.User
	taken, own := map[int32]bool{}, 0
	for _, t := range all {
		if taken[t.ID] = true; t.Expires.Before(now) {
			expired = append(expired, t)
		} else if t.Name == u.Name {
			own++
		}
	}
	if own >= maxTokensPerUser || len(all)-len(expired) >= maxTokens {
		return nil, protocol.Refuse(protocol.ErrInvalid, "a user may have %d tokens and a cluster %d, which is the limit: revoke some", maxTokensPerUser, maxTokens)
	}
	for u.ID == 0 || taken[u.ID] {
		u.ID = rand.Int32N(math.MaxInt32)
	}
	made := token.NewUser(u, password)
	return &bobbinpb.CreateTokenResponse{Token: made}, m.ledger.ChangeTokens(expired, made)
}

func checkUserName(name string) error {
	odd := func(c rune) bool { return !unicode.IsGraphic(c) || unicode.IsSpace(c) || c == ',' }
	if name == "" || len(name) > maxUserBytes || !utf8.ValidString(name) || strings.ContainsFunc(name, odd) {
		return protocol.Refuse(protocol.ErrInvalid, "%.300q cannot be a user: a name has 1 to %d bytes, and no spaces or commas", name, maxUserBytes)
	}
	return nil
}

// limitToken refuses a token that the caller may not make. Only a member makes any
// at will: from a token, nobody gets one for the same user or one that lasts longer.
func (m *Manager) limitToken(ctx context.Context, caller ipc.Caller, u *token.User) error {
	held, byToken := token.ParseUser(caller.Token)
	if byToken && held.Expires.Before(u.Expires) {
		u.Expires = held.Expires
	}
	self := cmp.Or(caller.RealUser, caller.User)
	switch {
	case caller.Member, u.Name == self && !byToken:
		return nil
	case u.Name == self, held.RealUser != "":
		return protocol.Refuse(protocol.ErrDenied, "a token cannot renew itself: ask for one on a manager's machine, as the account that runs it")
	}
	u.RealUser = self
	from := caller.Remote.(*net.TCPAddr).AddrPort().Addr().Unmap()
	return m.settings.live.gateways.Load().check(ctx, self, m.settings.groups.user(u.Name), from)
}

// chooseTokens picks among all tokens for an administrator, and else among those for or by the caller.
func (m *Manager) chooseTokens(caller ipc.Caller, choice *bobbinpb.TokenChoice) ([]token.User, error) {
	all, err := m.ledger.Tokens()
	admin := caller.Member || m.isAdmin(m.settings.groups.user(caller.User))
	now := time.Now()
	all = slices.DeleteFunc(all, func(t token.User) bool {
		own := t.Name == caller.User || t.RealUser == caller.User
		return !admin && !own || t.Expires.Before(now) || choice.User != nil && t.Name != choice.GetUser() || choice.Id != nil && t.ID != choice.GetId()
	})
	slices.SortFunc(all, func(a, b token.User) int { return cmp.Or(cmp.Compare(a.Name, b.Name), a.Issued.Compare(b.Issued)) })
	return all, err
}

// revokeTokens with no id also revokes the tokens that the user made as a gateway.
func (m *Manager) revokeTokens(_ context.Context, caller ipc.Caller, req *bobbinpb.TokenChoice) (*bobbinpb.TokenList, error) {
	if req.GetUser() == "" {
		return nil, protocol.Refuse(protocol.ErrInvalid, "name the user whose tokens to revoke")
	}
	m.issuing.Lock()
	defer m.issuing.Unlock()
	chosen, err := m.chooseTokens(caller, &bobbinpb.TokenChoice{Id: req.Id})
	chosen = slices.DeleteFunc(chosen, func(t token.User) bool { return t.Name != req.GetUser() && t.RealUser != req.GetUser() })
	if err == nil && len(chosen) > 0 {
		err = m.ledger.ChangeTokens(chosen, nil)
	}
	return &bobbinpb.TokenList{Tokens: wire.Each(chosen, token.EncodeUser)}, err
}
