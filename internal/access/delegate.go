package access

import (
	"context"
	"errors"
	"net/netip"
	"sync"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

const (
	// An answer is taken as true for so long, which is how late a revocation may be
	// felt. While the manager is away a yes lasts longer, so that logs can be followed.
	freshFor, staleFor = 5 * time.Second, 15 * time.Minute
	askTimeout         = 5 * time.Second
	maxRemembered      = 10_000
)

// Delegate is the authority of a daemon that asks the manager.
type Delegate struct {
	manager *ipc.Client
	acls    bool

	passwords memory[string, []byte]
	verdicts  memory[question, Verdict]
}

type question struct {
	Claim
	app id.App
}

// NewDelegate returns an authority that calls the manager's tracker port.
func (g *Gate) NewDelegate(manager *ipc.Client) *Delegate {
	return &Delegate{manager: manager, acls: g.settings.ACLs}
}

// Password implements [Authority].
func (d *Delegate) Password(ctx context.Context, identifier []byte) ([]byte, error) {
	return d.passwords.recall(ctx, string(identifier), func(ctx context.Context) ([]byte, error) {
		answer, err := rpc.GetPassword.Call(ctx, d.manager, &bobbinpb.GetPasswordRequest{Identifier: identifier})
		return answer.GetPassword(), err
	})
}

// Judge implements [Authority].
func (d *Delegate) Judge(ctx context.Context, c Claim, app id.App) (Verdict, error) {
	if c.plain() && !d.acls {
		return Verdict{User: c.User}, nil
	}
	return d.verdicts.recall(ctx, question{c, app}, func(ctx context.Context) (Verdict, error) {
		answer, err := rpc.Judge.Call(ctx, d.manager, &bobbinpb.JudgeRequest{
			Token: []byte(c.Token), User: &c.User, Member: &c.Member, As: &c.As, From: new(c.From.String()), ApplicationId: wire.EncodeApp(app),
		})
		return Verdict{answer.GetUser(), answer.GetRealUser()}, err
	})
}

// ServeDelegates has the manager's tracker port answer for an authority.
func ServeDelegates(s *ipc.Server, a Authority) {
	rpc.GetPassword.Handle(s, func(ctx context.Context, _ ipc.Caller, req *bobbinpb.GetPasswordRequest) (*bobbinpb.GetPasswordResponse, error) {
		password, err := a.Password(ctx, req.GetIdentifier())
		return &bobbinpb.GetPasswordResponse{Password: password}, err
	})
	rpc.Judge.Handle(s, func(ctx context.Context, _ ipc.Caller, req *bobbinpb.JudgeRequest) (*bobbinpb.JudgeResponse, error) {
		from, _ := netip.ParseAddr(req.GetFrom()) // none matches no list of hosts
		c := Claim{Token: string(req.GetToken()), User: req.GetUser(), Member: req.GetMember(), As: req.GetAs(), From: from}
		v, err := a.Judge(ctx, c, wire.DecodeApp(req.GetApplicationId()))
		return &bobbinpb.JudgeResponse{User: &v.User, RealUser: &v.RealUser}, err
	})
}

// memory keeps the manager's yeses.
type memory[K comparable, V any] struct {
	mu    sync.Mutex
	known map[K]remembered[V]
}

type remembered[V any] struct {
	value V
	asked time.Time // last
	told  time.Time
}

func (m *memory[K, V]) recall(ctx context.Context, key K, ask func(context.Context) (V, error)) (none V, _ error) {
	m.mu.Lock()
	r := m.known[key]
	m.mu.Unlock()
	if time.Since(r.asked) < freshFor {
		return r.value, nil
	}
	patience, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	value, err := ask(patience)

	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	switch {
	case err == nil:
		r = remembered[V]{value: value, told: now}
	case refused(err) || errors.Is(err, protocol.ErrUnknownApp) || errors.Is(err, ipc.ErrNotServed):
		delete(m.known, key)
		return none, err
	case ctx.Err() != nil: // or by hanging up a caller could pass the manager off as away
		return none, ctx.Err()
	case now.Sub(r.told) > staleFor:
		return none, protocol.Refuse(protocol.ErrNotReady, "the ResourceManager cannot be asked who you are: %v", err)
	}
	if m.known == nil || len(m.known) >= maxRemembered {
		m.known = map[K]remembered[V]{}
	}
	r.asked = now
	m.known[key] = r
	return r.value, nil
}

// refused reports whether an error turns a caller away for who it is.
func refused(err error) bool {
	return errors.Is(err, protocol.ErrDenied) || errors.Is(err, protocol.ErrBadToken)
}
