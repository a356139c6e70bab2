package access

import (
	"context"
	"net/netip"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/token"
	"github.com/bobbin-cluster/bobbin/internal/id"
)

// Authority knows a cluster's users. It is the manager, or a daemon that asks the manager.
type Authority interface {
	// Password returns that of a user's token, unless it has expired or was revoked.
	Password(ctx context.Context, identifier []byte) ([]byte, error)
	// Judge says for whom a caller acts. Unless app is zero, that user must be allowed to look at it.
	Judge(ctx context.Context, claim Claim, app id.App) (Verdict, error)
}

// Claim is what a daemon has established about a caller.
type Claim struct {
	Token string // the identifier of a user's token whose password it knew
	// User is, for want of a token, the caller's account on the daemon's machine.
	// If it is a member, it is whoever it says.
	User   string
	Member bool

	As   string // whom it wishes to act for, if not itself
	From netip.Addr
}

// HowToGetToken ends the refusal of a caller that has none.
const HowToGetToken = "have an administrator run `bobbin token create USER`, and name its file in " + TokenVariable

var errNeedsToken = deny("this cluster needs a token: %s", HowToGetToken)

// Verdict names the user of a call, and who acts for that user, if anyone.
type Verdict struct{ User, RealUser string }

// claimOf sets what a caller says beside what its connection proves.
func claimOf(p peer, said ipc.Caller) (Claim, error) {
	c := Claim{Token: string(said.Token), From: addressOf(said.Remote).Addr()}
	switch {
	case said.Token != nil:
		c.As = said.User
	case p.member && said.RealUser != "":
		c.Member, c.User, c.As = true, said.RealUser, said.User
	case p.member:
		c.Member, c.User = true, said.User
	case p.uid == nil:
		return c, errNeedsToken
	default:
		if c.User = p.account(); said.User != c.User {
			c.As = said.User
		}
	}
	return c, nil
}

// plain reports whether a claim needs no judge.
func (c Claim) plain() bool { return c.Member && c.As == "" }

// mayChange refuses a claim that rests on an application's token.
func (c Claim) mayChange() error {
	u, _ := token.ParseUser([]byte(c.Token))
	if app, ok := u.App(); ok {
		return deny("the token of %v only reads: to change anything, %s", app, HowToGetToken)
	}
	return nil
}

// judge settles who a caller is.
func judge(ctx context.Context, a Authority, c Claim, app id.App, caller ipc.Caller) (ipc.Caller, error) {
	if caller.Member = c.plain(); c.plain() && app == (id.App{}) {
		return caller, nil
	}
	v, err := a.Judge(ctx, c, app)
	if err != nil {
		caller.User, caller.RealUser = c.User, "" // for the audit log, which takes nobody's word
		return caller, err
	}
	caller.User, caller.RealUser = v.User, v.RealUser
	return caller, nil
}
