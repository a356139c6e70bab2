package access

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"os/user"
	"slices"
	"strconv"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// Gate is one daemon's side of a cluster's protection. It is safe for concurrent use.
type Gate struct {
	settings         Settings
	hosts            []string    // by which browsers may know this machine
	serving, dialing *tls.Config // nil unless the cluster is secured
	audit            *audit
}

// Open returns the gate of a daemon that others reach at these addresses.
func Open(settings Settings, addresses []string, log *slog.Logger) (g *Gate, err error) {
	g = &Gate{settings: settings, hosts: append([]string{"localhost", "127.0.0.1", "::1"}, settings.webHosts...)}
	if host, err := os.Hostname(); err == nil && conf.ValidHost(host) {
		g.hosts = append(g.hosts, host)
	}
	for _, address := range addresses {
		if host, _, _ := net.SplitHostPort(address); host != "" && !net.ParseIP(host).IsUnspecified() && !slices.Contains(g.hosts, host) {
			g.hosts = append(g.hosts, host)
		}
	}
	switch {
	case settings.Secured && settings.Insecure:
		return nil, fmt.Errorf("--insecure contradicts %s: leave out the flag, or set the key to false", EnabledKey)
	case settings.Secured:
		if err := g.enrol(); err != nil {
			return nil, err
		}
	case settings.Insecure:
		log.Warn("insecure: callers are whoever they say, so anyone who can connect can run any command on the cluster, as any user")
	}
	if g.audit, err = openAudit(settings.auditFile, log); err != nil {
		return nil, err
	}
	return g, nil
}

func (g *Gate) enrol() error {
	secret, err := g.settings.ReadSecret()
	if err != nil {
		return fmt.Errorf("%w: run the daemon as the account that ran `bobbin init`", err)
	}
	self := &identity{hosts: g.hosts}
	if self.issuer, err = secret.issuer(); err != nil {
		return err
	}
	if _, err := self.current(); err != nil {
		return err
	}
	g.dialing = dialing(self.roots(), self)
	g.serving, err = serving(self, g.settings)
	return err
}

// MaxRequestBytes bounds one call to a daemon.
const MaxRequestBytes = 16 << 20

// Close closes the audit log.
func (g *Gate) Close() error { return g.audit.close() }

// CheckListen refuses an address that other machines could reach, in a local cluster.
func (s Settings) CheckListen(key, address string) error {
	return conf.CheckListen(key, address, s.Secured || s.Insecure)
}

// peer is what a connection itself proves of its other end.
type peer struct {
	member bool    // it is, or could be, a daemon of the cluster
	uid    *uint32 // of a process on this machine
	gone   bool    // it is on this machine, but no process holds its socket
}

func addressOf(a net.Addr) netip.AddrPort {
	tcp, _ := a.(*net.TCPAddr)
	at := tcp.AddrPort()
	return netip.AddrPortFrom(at.Addr().Unmap().WithZone(""), at.Port())
}

// peerOf looks at a connection that has been read from. On a secured cluster no
// account is a member as such: root may be a proxy that passes strangers on.
func (g *Gate) peerOf(conn net.Conn) peer {
	if secure := tlsOf(conn); g.settings.Insecure || secure != nil && len(secure.ConnectionState().VerifiedChains) > 0 {
		return peer{member: true}
	}
	uid, found := owner(addressOf(conn.RemoteAddr()), addressOf(conn.LocalAddr()))
	if !found {
		return peer{gone: addressOf(conn.RemoteAddr()).Addr().IsLoopback()}
	}
	return peer{uid: &uid, member: !g.settings.Secured && (uid == 0 || uid == uint32(os.Geteuid()) || slices.Contains(g.settings.daemons, uid))}
}

// account returns the name of the peer's account, or "" if it is not on this machine.
func (p peer) account() string {
	if p.uid == nil {
		return ""
	}
	number := strconv.FormatUint(uint64(*p.uid), 10)
	if u, err := user.LookupId(number); err == nil {
		return u.Username
	}
	return number
}

// DaemonUser returns the name of this process's account.
func DaemonUser() string { return peer{uid: new(uint32(os.Geteuid()))}.account() }

// AdmitMember refuses a connection, which has been read from, that is not from a daemon of the cluster.
func (g *Gate) AdmitMember(conn net.Conn) error {
	err := g.requireMember(g.peerOf(conn))
	if refused(err) {
		g.audit.record(entry{Action: "connect", From: conn.RemoteAddr()}, err)
	}
	return err
}

func (g *Gate) requireMember(p peer) error {
	switch {
	case p.member:
		return nil
	case g.settings.Secured:
		return deny("this port is for the daemons of a secured cluster: join it with the line that `bobbin init` printed")
	case p.gone: // which is no refusal for the audit log: a daemon that stops looks like this
		return errors.New("the other end has hung up, so it is not known whose it was")
	case p.uid == nil:
		return deny("this cluster is for its own machine: to span several, set it up with `bobbin init`")
	}
	return deny("the account %s runs no daemon of this cluster: if it should, list it in %s", p.account(), daemonsKey)
}

// Secure readies a socket for calls to another daemon, and makes sure that it is one:
// whoever took its port while it was down must not be given orders to run, or keys.
func (g *Gate) Secure(ctx context.Context, socket net.Conn) (net.Conn, error) {
	const patience = 5 * time.Second
	if g.dialing != nil {
		return handshake(ctx, socket, g.dialing)
	}
	// The other end has an owner only once it is accepted.
	p := g.peerOf(socket)
	for pause := 50 * time.Microsecond; !p.member && p.uid == nil && pause < patience && ctx.Err() == nil; pause *= 2 {
		time.Sleep(pause)
		p = g.peerOf(socket)
	}
	if err := g.requireMember(p); err != nil {
		return nil, errors.New(err.Error()) // no refusal, since the real daemon may yet come back
	}
	return socket, nil
}

func handshake(ctx context.Context, socket net.Conn, config *tls.Config) (net.Conn, error) {
	secure := tls.Client(socket, config)
	err := secure.HandshakeContext(ctx)
	if _, foreign := errors.AsType[*tls.CertificateVerificationError](err); foreign {
		return nil, fmt.Errorf("the server is not of this cluster, or a clock is a month off: %w", err)
	} else if err != nil {
		return nil, fmt.Errorf("%s is true here, and the server does not speak TLS: %w", EnabledKey, err)
	}
	return secure, nil
}

func deny(format string, args ...any) error {
	return protocol.Refuse(protocol.ErrDenied, format, args...)
}
