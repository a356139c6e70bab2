package proxy

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

const (
	// maxDoors bounds the open ports. Past it, the one that was used longest ago closes.
	maxDoors   = 128
	passCookie = "bobbin-pass"
)

// door is a port, and so an origin, that serves one application's pages and nothing else.
type door struct {
	app        id.App
	port       int
	listener   net.Listener
	server     *http.Server
	seal       cipher.AEAD
	usedMillis atomic.Int64
}

func (p *Proxy) sendToDoor(w http.ResponseWriter, r *http.Request, v visit) {
	d, err := p.doorFor(v.app.ID)
	if err != nil {
		refuse(w, err)
		return
	}
	// A browser would ask for the token anew at each port. Cookies know no ports,
	// so it carries the token there in one that only this door can open.
	if credentials := r.Header.Get("Authorization"); credentials != "" {
		http.SetCookie(w, &http.Cookie{
			Name: passCookie, Value: base64.RawURLEncoding.EncodeToString(d.seal.Seal(nil, nil, []byte(credentials), nil)),
			Path: prefix(d.app), HttpOnly: true, Secure: access.Scheme(r) == "https", SameSite: http.SameSiteLaxMode,
		})
	}
	w.Header().Set("Cache-Control", "no-store")
	http.Redirect(w, r, origin(r, strconv.Itoa(d.port))+withQuery(prefix(d.app)+v.rest, r.URL), http.StatusFound)
}

// origin is another port of the host, by the name that the viewer knows it by.
func origin(r *http.Request, port string) string {
	return access.Scheme(r) + "://" + net.JoinHostPort((&url.URL{Host: r.Host}).Hostname(), port)
}

func (p *Proxy) doorFor(app id.App) (*door, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.doors == nil {
		return nil, protocol.Refuse(protocol.ErrNotReady, "the manager is stopping")
	}
	if p.doors[app] == nil {
		if len(p.doors) == maxDoors {
			p.closeStalest()
		}
		l, err := p.listen()
		if err != nil && p.closeStalest() {
			l, err = p.listen()
		}
		if err != nil {
			return nil, fmt.Errorf("no port can be opened for the pages of %v (see %s): %w", app, manager.ProxyPortsKey, err)
		}
		p.doors[app] = p.open(app, l)
	}
	p.doors[app].usedMillis.Store(time.Now().UnixMilli())
	return p.doors[app], nil
}

// listen takes the ports of a range in turn, so that an origin passes to another application as late as it can.
func (p *Proxy) listen() (l net.Listener, err error) {
	s := p.daemon.ProxySettings()
	host, _, _ := net.SplitHostPort(p.daemon.Addresses().Web)
	for range int(s.LastPort-s.FirstPort) + 1 {
		if p.lastPort++; p.lastPort < s.FirstPort || p.lastPort > s.LastPort {
			p.lastPort = s.FirstPort
		}
		if l, err = net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(int(p.lastPort)))); err == nil {
			break
		}
	}
	return l, err
}

func (p *Proxy) closeStalest() bool {
	var stalest *door
	for _, d := range p.doors {
		if stalest == nil || d.usedMillis.Load() < stalest.usedMillis.Load() {
			stalest = d
		}
	}
	if stalest != nil {
		stalest.close()
		delete(p.doors, stalest.app)
	}
	return stalest != nil
}

func (p *Proxy) open(app id.App, l net.Listener) *door {
	key := make([]byte, 32)
	_, _ = rand.Read(key)
	block, _ := aes.NewCipher(key) // these fail only for a key of the wrong size
	seal, _ := cipher.NewGCMWithRandomNonce(block)

	gate, d := p.daemon.Gate(), &door{app: app, port: l.Addr().(*net.TCPAddr).Port, listener: l, seal: seal}
	site := access.Site{Authority: p.daemon, Refuse: func(w http.ResponseWriter, r *http.Request, status int, err error) {
		if status == http.StatusForbidden {
			http.Error(w, err.Error(), status)
			return
		}
		w.Header().Del("WWW-Authenticate") // a token is typed only at the cluster's own origin
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.WriteHeader(status)
		fmt.Fprintf(w, "%v\nOpen %s again.\n", err, p.home(r)+prefix(app))
	}}
	inside := gate.Protect(site, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { p.serveDoor(w, r, d) }))
	d.server = &http.Server{
		Handler:     http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { inside.ServeHTTP(w, d.withPass(r)) }),
		ConnContext: gate.ConnContext, MaxHeaderBytes: 64 << 10, ErrorLog: slog.NewLogLogger(p.log.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, WriteTimeout: time.Minute, IdleTimeout: 2 * time.Minute,
	}
	p.serving.Go(func() { _ = d.server.Serve(gate.Listen(access.Bound(l))) }) // it ends when the door is closed
	return d
}

// home is the cluster's own origin.
func (p *Proxy) home(r *http.Request) string {
	_, port, _ := net.SplitHostPort(p.daemon.Addresses().Web)
	return origin(r, port)
}

// withPass puts back the credentials that a cookie holds. The gate judges them anew each time.
func (d *door) withPass(r *http.Request) *http.Request {
	for _, cookie := range r.CookiesNamed(passCookie) {
		sealed, _ := base64.RawURLEncoding.DecodeString(cookie.Value)
		if credentials, err := d.seal.Open(nil, nil, sealed, nil); err == nil {
			r = r.Clone(r.Context())
			r.Header.Set("Authorization", string(credentials))
		}
	}
	return r
}

func (p *Proxy) serveDoor(w http.ResponseWriter, r *http.Request, d *door) {
	// A service worker would outlive the door, and serve whichever application has the port next.
	if !strings.HasPrefix(r.URL.Path+"/", prefix(d.app)) || r.Header.Get("Service-Worker") != "" {
		http.Error(w, fmt.Sprintf("This port serves only the pages of %v. The cluster is at %s.", d.app, p.home(r)), http.StatusNotFound)
		return
	}
	v, err := p.admit(r)
	switch {
	case err != nil:
		refuse(w, err)
	case v.root == nil || v.app.State.Ended():
		http.Redirect(w, r, p.home(r)+r.URL.RequestURI(), http.StatusFound)
	default:
		d.usedMillis.Store(time.Now().UnixMilli())
		p.fetch(w, r, v, func(http.Header) {})
	}
}

func (d *door) close() {
	_ = d.server.Close()
	_ = d.listener.Close() // in case it was not yet being served
}

// Close closes every application's port.
func (p *Proxy) Close() {
	p.mu.Lock()
	for _, d := range p.doors {
		d.close()
	}
	p.doors = nil
	p.mu.Unlock()
	p.serving.Wait()
}
