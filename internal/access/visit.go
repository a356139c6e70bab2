package access

import (
	"context"
	"net"
	"os"
	"time"
)

// A daemon also calls out for its users: to other daemons, and as a proxy to servers of the users' choosing.

// ProxiedHeader marks the proxy's requests. They come from the manager's account,
// and [Gate.Protect] must not take them for the manager's.
const ProxiedHeader = "X-Bobbin-Proxied"

// Credentials are those of a member, who may call in any user's name.
func (g *Gate) Credentials() Credentials { return Credentials{tls: g.dialing} }

// CheckServer refuses a socket to this machine, unless its server is of an account
// that could be running a user's containers. Root's servers, which often trust
// whatever comes from loopback, are for root's applications alone.
func CheckServer(ctx context.Context, socket net.Conn, user string) error {
	const patience = 2 * time.Second
	// The other end has an owner only once it is accepted.
	for pause := 50 * time.Microsecond; pause < patience && ctx.Err() == nil; pause *= 2 {
		if uid, found := owner(addressOf(socket.RemoteAddr()), addressOf(socket.LocalAddr())); found {
			account := peer{uid: &uid}.account()
			if account == user || account == "nobody" || uid != 0 && uid == uint32(os.Geteuid()) {
				return nil
			}
			return deny("the server at %v is the account %s's, and not %s's", socket.RemoteAddr(), account, user)
		}
		time.Sleep(pause)
	}
	return deny("it is not known whose server is at %v", socket.RemoteAddr())
}
