package manager

import (
	"context"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/token"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/manager/ledger"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// The daemon, active or not, is the cluster's [access.Authority].

// Gate returns what guards the daemon's ports.
func (d *Daemon) Gate() *access.Gate { return d.gate }

// Password implements [access.Authority].
func (d *Daemon) Password(_ context.Context, identifier []byte) ([]byte, error) {
	_, password, err := d.userToken(identifier)
	return password, err
}

func (d *Daemon) userToken(identifier []byte) (token.User, []byte, error) {
	u, ok := token.ParseUser(identifier)
	if !ok {
		return u, nil, protocol.Refuse(protocol.ErrBadToken, "that is not a user's token")
	}
	if app, ok := u.App(); ok {
		password, err := d.appPassword(app, identifier)
		return u, password, err
	}
	password, err := ledger.TokenPassword(d.store, u, identifier)
	switch {
	case err != nil:
		return u, nil, err
	case !time.Now().Before(u.Expires):
		return u, nil, protocol.Refuse(protocol.ErrBadToken, "the token %d expired at %s: %s", u.ID, u.Expires.UTC().Format(time.RFC3339), access.HowToGetToken)
	case password != nil:
		return u, password, nil
	}
	if _, err := d.Active(); err != nil {
		return u, nil, err // it may not have caught up
	}
	return u, nil, protocol.Refuse(protocol.ErrBadToken, "the token %d was revoked, or is from another cluster: %s", u.ID, access.HowToGetToken)
}

// appPassword on a standby cannot know whether the application lives, but opens nothing there.
func (d *Daemon) appPassword(app id.App, identifier []byte) ([]byte, error) {
	m, standby := d.Active()
	if standby != nil {
		if keys, err := ledger.StoredKeys(d.store); err == nil && len(keys.App.All()) > 0 {
			return keys.App.AppPassword(identifier)
		}
		return nil, standby
	}
	lives, err := ask(m, func(c *core.Core) bool { _, live := c.App(app); return live })
	if err == nil && !lives {
		err = protocol.Refuse(protocol.ErrBadToken, "the token of %v ended with it", app)
	}
	if err != nil {
		return nil, err
	}
	return m.keys.App.AppPassword(identifier)
}

// Judge implements [access.Authority].
func (d *Daemon) Judge(ctx context.Context, c access.Claim, app id.App) (access.Verdict, error) {
	v, err := d.authenticate(c)
	if err == nil && c.As != "" && c.As != v.User {
		if v.RealUser != "" {
			return v, protocol.Refuse(protocol.ErrDenied, "a token that %s made for %s acts for nobody else", v.RealUser, v.User)
		}
		v = access.Verdict{User: c.As, RealUser: v.User}
		err = d.settings.live.gateways.Load().check(ctx, v.RealUser, d.settings.groups.user(v.User), c.From)
	}
	if err != nil || app == (id.App{}) {
		return v, err
	}
	m, err := d.Active()
	if err != nil {
		return v, err
	}
	return v, m.CheckView(v.User, app)
}

func (d *Daemon) authenticate(c access.Claim) (access.Verdict, error) {
	switch s := &d.settings; {
	case c.Token != "":
		u, _, err := d.userToken([]byte(c.Token))
		return access.Verdict{User: u.Name, RealUser: u.RealUser}, err
	case c.Member || scheduler.ParseACL(s.Access.LocalUsers).Allows(s.groups.user(c.User)):
		return access.Verdict{User: c.User}, nil
	case s.Access.Secured:
		return access.Verdict{}, protocol.Refuse(protocol.ErrDenied, "this cluster needs a token: %s", access.HowToGetToken)
	}
	return access.Verdict{}, protocol.Refuse(protocol.ErrDenied,
		"this cluster is another account's, and not open to %s: its owner can list you in %s, or make you a token", c.User, access.LocalUsersKey)
}
