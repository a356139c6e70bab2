package access

import (
	"net"
	"net/netip"
	"os"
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
func CheckServer(socket net.Conn, user string) error {
	server := addressOf(socket.RemoteAddr())
	// The other end has no owner until it is accepted, which may not be before it has a
	// request. Till then it is its listener's, and would be reset if that were replaced.
	uid, found := listenerOwner(server)
	if holder, accepted := owner(server, addressOf(socket.LocalAddr())); accepted {
		uid, found = holder, true
	}
	if !found {
		return deny("it is not known whose server is at %v", server)
	}
	account := peer{uid: &uid}.account()
	if account == user || account == "nobody" || uid != 0 && uid == uint32(os.Geteuid()) {
		return nil
	}
	return deny("the server at %v is the account %s's, and not %s's", server, account, user)
}

// listenerOwner returns the account whose listener takes the connections to an address of this machine.
func listenerOwner(at netip.AddrPort) (uid uint32, found bool) {
	anywhere := netip.IPv6Unspecified()
	if at.Addr().Is4() {
		anywhere = netip.IPv4Unspecified()
	}
	nobody := netip.AddrPortFrom(anywhere, 0)
	if uid, found = owner(at, nobody); !found {
		uid, found = owner(netip.AddrPortFrom(anywhere, at.Port()), nobody)
	}
	return uid, found
}
