package doctor

import (
	"cmp"
	"net"

	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

// checkSecurity finds what would keep a daemon of this machine from starting.
func (e *exam) checkSecurity(own conf.ManagerList) {
	const check = "security"
	r := e.config.Reader()
	if settings := access.ReadSettings(r); settings.Secured {
		if _, err := settings.ReadSecret(); err != nil {
			e.note(Failure, check, err.Error(), "Run this as the daemons' user, or bring the secret here as `bobbin init` says.")
		} else {
			e.pass(check, "the cluster is secured, and its secret is here")
		}
		return
	}
	var hosts []string
	if e.is(Manager) && len(own) > 0 {
		hosts = append(hosts, r.Host("yarn.resourcemanager.bind-host", hostOf(own[0].Client)))
	}
	if e.is(Node) {
		hosts = append(hosts, cmp.Or(e.node.BindHost, hostOf(e.node.Address)))
	}
	for _, host := range hosts {
		if conf.CheckListen("", net.JoinHostPort(host, "0"), false) != nil {
			e.note(Warning, check, "a daemon would listen on "+host+" with no authentication, which it refuses to do unasked",
				"Secure the cluster with `bobbin init`, or pass --insecure on a network that you trust.")
			return
		}
	}
	e.pass(check, "the daemons listen on loopback alone")
}
