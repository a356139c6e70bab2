package access

import (
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/token"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// Site is a web server's part in guarding it.
type Site struct {
	Authority Authority
	// Viewed, if set, names the application that a request looks at, or zero.
	Viewed func(*http.Request) id.App
	// Refuse writes the answer to a request that is turned away.
	Refuse func(w http.ResponseWriter, r *http.Request, status int, err error)
}

type (
	connectionKey struct{}
	callerKey     struct{}
)

// connection is what the requests on one socket share.
type connection struct {
	net.Conn
	peer func() peer
}

// ConnContext is for the [http.Server] whose requests [Gate.Protect] sees.
func (g *Gate) ConnContext(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connectionKey{}, connection{conn, sync.OnceValue(func() peer { return g.peerOf(conn) })})
}

// CallerOf returns who made a request that has passed [Gate.Protect].
func CallerOf(r *http.Request) ipc.Caller {
	caller, _ := r.Context().Value(callerKey{}).(ipc.Caller)
	return caller
}

// Scheme returns "https" or "http", whichever a request came by.
func Scheme(r *http.Request) string {
	if conn, _ := r.Context().Value(connectionKey{}).(connection); tlsOf(conn.Conn) != nil {
		return "https"
	}
	return "http"
}

// Protect lets through the requests of known users, unless another origin's page made them.
func (g *Gate) Protect(site Site, next http.Handler) http.Handler {
	origins := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn := r.Context().Value(connectionKey{}).(connection)
		if g.settings.Secured && Scheme(r) == "http" && !addressOf(conn.RemoteAddr()).Addr().IsLoopback() {
			http.Redirect(w, r, "https://"+r.Host+r.URL.RequestURI(), http.StatusTemporaryRedirect)
			return
		}
		w.Header().Set("X-Frame-Options", "DENY")
		caller, known, err := g.identify(r, conn, site)
		if err == nil && origins.Check(r) != nil {
			err = deny("a page of another origin may not act on the cluster")
		}
		if err != nil {
			if refused(err) {
				g.audit.record(entryOf(caller, r.Method, r.URL.Path), err)
			}
			site.Refuse(w, r, statusOf(w, err, known), err)
			return
		}
		answer := &answer{ResponseWriter: w}
		next.ServeHTTP(answer, r.WithContext(context.WithValue(r.Context(), callerKey{}, caller)))
		if err := answer.err(); refused(err) || changes(r) {
			g.audit.record(entryOf(caller, r.Method, r.URL.Path), err)
		}
	})
}

func changes(r *http.Request) bool { return r.Method != http.MethodGet && r.Method != http.MethodHead }

// identify also reports whether the user is known, so that another token would be no help.
func (g *Gate) identify(r *http.Request, conn connection, site Site) (caller ipc.Caller, known bool, err error) {
	if r.Header.Get(ProxiedHeader) != "" {
		return ipc.Caller{Remote: conn.RemoteAddr()}, true, deny("a daemon's pages are not an application's, so the proxy may not fetch them")
	}
	said, err := g.says(r, conn, site.Authority)
	var claim Claim
	if err == nil {
		claim, err = claimOf(conn.peer(), said)
	}
	if err != nil {
		return ipc.Caller{Remote: said.Remote}, false, err
	}
	caller, err = judge(r.Context(), site.Authority, claim, id.App{}, said)
	if err == nil && changes(r) {
		err = claim.mayChange()
	}
	if err == nil {
		err = seat(conn.Conn, caller.User)
	}
	if err != nil || site.Viewed == nil {
		return caller, err == nil || claim.Member || said.Token != nil, err
	}
	_, err = judge(r.Context(), site.Authority, claim, site.Viewed(r), caller)
	return caller, true, err
}

// says puts a request's credentials as those of a call would be.
func (g *Gate) says(r *http.Request, conn connection, a Authority) (ipc.Caller, error) {
	said, query := ipc.Caller{Remote: conn.RemoteAddr()}, r.URL.Query()
	as := cmp.Or(query.Get("doAs"), query.Get("doas"))
	if text := tokenText(r); text != "" && !g.settings.Insecure {
		t, err := token.ParseText(text)
		if err != nil {
			return said, err
		}
		password, err := a.Password(r.Context(), t.GetIdentifier())
		if err == nil && subtle.ConstantTimeCompare(password, t.GetPassword()) != 1 {
			err = protocol.Refuse(protocol.ErrBadToken, "the token's password is wrong")
		}
		said.Token, said.User = t.GetIdentifier(), as
		return said, err
	}
	// A browser has its user's account, whichever page it is running.
	if !g.settings.Insecure && conn.peer().uid != nil && !g.isOwnHost(r.Host) {
		return said, deny("the request is addressed to %.100q, which may be another site's trick: if that is this machine, list it in %s", r.Host, webHostsKey)
	}
	if said.User = cmp.Or(query.Get("user.name"), conn.peer().account(), g.settings.anonymous); as != "" {
		said.User, said.RealUser = as, said.User
	}
	return said, nil
}

// tokenText finds a token where scripts, browsers and Hadoop's clients put it.
func tokenText(r *http.Request) string {
	if _, password, ok := r.BasicAuth(); ok {
		return password
	}
	if scheme, text, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return text
	}
	return cmp.Or(r.Header.Get("X-Hadoop-Delegation-Token"), r.Header.Get("Hadoop-YARN-Auth-Delegation-Token"))
}

// isOwnHost takes any address in numbers, which no site can point elsewhere.
func (g *Gate) isOwnHost(address string) bool {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		host = strings.Trim(address, "[]")
	}
	_, err = netip.ParseAddr(host)
	return err == nil || slices.ContainsFunc(g.hosts, func(own string) bool { return strings.EqualFold(own, strings.TrimSuffix(host, ".")) })
}

func statusOf(w http.ResponseWriter, err error, known bool) int {
	switch {
	case refused(err) && !known:
		w.Header().Set("WWW-Authenticate", `Basic realm="Bobbin: give your token as the password"`)
		return http.StatusUnauthorized
	case refused(err):
		return http.StatusForbidden
	case errors.Is(err, protocol.ErrUnknownApp):
		return http.StatusNotFound
	}
	return http.StatusServiceUnavailable
}

// answer notes the status of what passes through it.
type answer struct {
	http.ResponseWriter
	status int
}

func (a *answer) WriteHeader(status int) {
	a.status = status
	a.ResponseWriter.WriteHeader(status)
}

func (a *answer) Unwrap() http.ResponseWriter { return a.ResponseWriter }

func (a *answer) err() error {
	switch {
	case a.status == http.StatusUnauthorized || a.status == http.StatusForbidden:
		return deny("%s", http.StatusText(a.status))
	case a.status >= http.StatusBadRequest:
		return errors.New(http.StatusText(a.status))
	}
	return nil
}
