package access

import (
	"context"
	"net"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/token"
	"github.com/bobbin-cluster/bobbin/internal/id"
)

// guard is an [ipc.Guard] that audits.
type guard struct {
	audit *audit
	admit func(ctx context.Context, socket net.Conn, said ipc.Caller) (ipc.Caller, ipc.Vet, error)
}

func (g guard) Admit(ctx context.Context, socket net.Conn, said ipc.Caller) (ipc.Caller, ipc.Vet, error) {
	caller, vet, err := g.admit(ctx, socket, said)
	if err != nil {
		g.Refused(caller, err)
	}
	return caller, vet, err
}

func (g guard) Refused(caller ipc.Caller, err error) {
	if refused(err) {
		g.audit.record(entryOf(caller, "connect", ""), err)
	}
}

// Members guards a port that is for the cluster's daemons alone.
func (g *Gate) Members() ipc.Guard {
	return guard{g.audit, func(_ context.Context, socket net.Conn, said ipc.Caller) (ipc.Caller, ipc.Vet, error) {
		p := g.peerOf(socket)
		if err := g.requireMember(p); err != nil {
			return ipc.Caller{User: p.account(), Remote: said.Remote}, nil, err
		}
		said.Member = true
		return said, nil, nil
	}}
}

// Masters guards the port on which applications' masters call the manager.
func (g *Gate) Masters() ipc.Guard {
	return guard{g.audit, func(_ context.Context, _ net.Conn, said ipc.Caller) (ipc.Caller, ipc.Vet, error) {
		caller := ipc.Caller{Token: said.Token, Remote: said.Remote}
		if said.Token == nil {
			return caller, nil, deny("this port serves applications' masters, which need their %s: clients use yarn.resourcemanager.address", token.KindMaster)
		}
		return caller, nil, nil
	}}
}

// Users guards a port of the manager. Whoever reads about an application must be
// allowed to look at it, but for its report, which the manager cuts down instead.
// Who may change what is for the handlers to say.
func (g *Gate) Users(a Authority) ipc.Guard {
	return guard{g.audit, func(ctx context.Context, socket net.Conn, said ipc.Caller) (ipc.Caller, ipc.Vet, error) {
		return g.admitUser(ctx, a, socket, said, func(method string, request proto.Message) (id.App, error) {
			if !reads(method) || method == rpc.GetApplicationReport.Name || method == rpc.AwaitApplication.Name {
				return id.App{}, nil
			}
			return appOf(request), nil
		})
	}}
}

// Viewers guards a port on which a user may ask only about an application that
// it may look at. A master's node token opens its own application.
func (g *Gate) Viewers(a Authority) ipc.Guard {
	return guard{g.audit, func(ctx context.Context, socket net.Conn, said ipc.Caller) (ipc.Caller, ipc.Vet, error) {
		if master, err := token.ParseNode(said.Token); err == nil {
			caller := ipc.Caller{Token: said.Token, Remote: said.Remote}
			return caller, g.vetMaster(master, caller), nil
		}
		return g.admitUser(ctx, a, socket, said, func(_ string, request proto.Message) (id.App, error) {
			if app := appOf(request); app != (id.App{}) {
				return app, nil
			}
			return id.App{}, deny("this call needs a node token, which comes with a grant from the ResourceManager")
		})
	}}
}

// viewing returns the application that a call looks at, if any, or refuses the call.
type viewing func(method string, request proto.Message) (id.App, error)

// admitUser judges a caller again at each call, so that a revoked token opens nothing more.
func (g *Gate) admitUser(ctx context.Context, a Authority, socket net.Conn, said ipc.Caller, viewed viewing) (ipc.Caller, ipc.Vet, error) {
	var p peer
	if said.Token == nil {
		p = g.peerOf(socket)
	}
	claim, err := claimOf(p, said)
	if err != nil {
		return ipc.Caller{Remote: said.Remote}, nil, err
	}
	caller, err := judge(ctx, a, claim, id.App{}, said)
	return caller, func(ctx context.Context, method string, request proto.Message, serve func() error) error {
		app, err := viewed(method, request)
		if err == nil && !reads(method) {
			err = claim.mayChange()
		}
		if err == nil {
			_, err = judge(ctx, a, claim, app, caller)
		}
		if err == nil {
			err = serve()
		}
		if refused(err) || notable(method) {
			g.audit.record(entryOf(caller, method, targetOf(request)), err)
		}
		return err
	}, err
}

// vetMaster leaves requests that name several containers to their handlers.
func (g *Gate) vetMaster(master token.NodeAccess, caller ipc.Caller) ipc.Vet {
	return func(_ context.Context, method string, request proto.Message, serve func() error) (err error) {
		if app := appOf(request); app != (id.App{}) && app != master.Attempt.App {
			err = deny("the node token is for %v, and not for %v", master.Attempt.App, app)
		} else {
			err = serve()
		}
		if refused(err) {
			g.audit.record(entry{User: master.User, From: caller.Remote, Action: method, Target: master.Attempt.String()}, err)
		}
		return err
	}
}
