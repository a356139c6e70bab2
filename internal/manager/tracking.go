package manager

import (
	"net"
	"strconv"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// The keys of the proxy to applications' own pages.
const (
	ProxyHostsKey = "bobbin.web.proxy.hosts"
	ProxyPortsKey = "bobbin.web.proxy.ports"
)

// ProxySettings say where the proxy may go, and listen.
type ProxySettings struct {
	Hosts               []string // beside a master's own node
	FirstPort, LastPort uint16   // 0 for any that is free
}

func readProxy(r *conf.Reader) ProxySettings {
	s := ProxySettings{Hosts: r.Strings(ProxyHostsKey)}
	for _, host := range s.Hosts {
		if !conf.ValidHost(host) {
			r.Fail(ProxyHostsKey, "%q is not a host's name or address", host)
		}
	}
	if ports := r.String(ProxyPortsKey, ""); ports != "" {
		from, to, isRange := strings.Cut(ports, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(strings.TrimSpace(from), 10, 16)
		last, lastErr := strconv.ParseUint(strings.TrimSpace(to), 10, 16)
		if firstErr != nil || lastErr != nil || first == 0 || last < first {
			r.Fail(ProxyPortsKey, "%q is not a range of ports, such as 8100-8199", ports)
		}
		s.FirstPort, s.LastPort = uint16(first), uint16(last)
	}
	return s
}

// ProxySettings returns those that the daemon was started with.
func (d *Daemon) ProxySettings() ProxySettings { return d.settings.proxy }

// webURL is where users reach the daemon's pages: by its configured name, whatever it is bound to.
func (d *Daemon) webURL() string {
	host, _, _ := net.SplitHostPort(conf.Dialable(d.self.Web))
	_, port, _ := net.SplitHostPort(d.web.Addr().String())
	if d.settings.Access.Secured {
		return "https://" + net.JoinHostPort(host, port)
	}
	return "http://" + net.JoinHostPort(host, port)
}

// TrackingURL returns the proxy's address for a master's pages, or "" if the master has named none.
func (m *Manager) TrackingURL(app id.App, master protocol.Endpoint) string {
	if url := strings.TrimSpace(master.TrackingURL); url == "" || url == "N/A" {
		return ""
	}
	return m.webURL + "/proxy/" + app.String() + "/"
}

// PageURL returns the address of the manager's own page about an application.
func (m *Manager) PageURL(app id.App) string { return m.webURL + "/cluster/app/" + app.String() }
