package conf

import (
	"fmt"
	"net"
	"slices"
	"strings"
)

const managerPrefix = "yarn.resourcemanager."

// Addresses are a manager's ports, each as host:port.
type Addresses struct {
	Client, Scheduler, Tracker, Admin, Web string
}

// Manager is a ResourceManager that the configuration names.
type Manager struct {
	ID string // empty without high availability
	Addresses
}

// ManagerList is a cluster's managers. It is never empty.
type ManagerList []Manager

// Managers returns those of yarn.resourcemanager.ha.rm-ids, or else the only one.
func Managers(r *Reader) ManagerList {
	host := r.Host(managerPrefix+"hostname", loopback)
	if !r.Bool(managerPrefix+"ha.enabled", false) {
		return ManagerList{{Addresses: addresses(r, host, "")}}
	}
	const key = managerPrefix + "ha.rm-ids"
	var list ManagerList
	for _, id := range r.Strings(key) {
		if _, twice := list.Find(id); twice {
			r.Fail(key, "lists %s twice", id)
		} else if strings.ContainsAny(id, " \t\r\n/") {
			r.Fail(key, "%q is not an id: put commas between them, as in rm1,rm2,rm3", id)
		}
		list = append(list, Manager{id, addresses(r, r.Host(managerPrefix+"hostname."+id, host), "."+id)})
	}
	if len(list) == 0 {
		r.Fail(managerPrefix+"ha.enabled", "needs the list of managers in %s", key)
		return ManagerList{{Addresses: addresses(r, host, "")}}
	}
	return list
}

func addresses(r *Reader, host, suffix string) Addresses {
	address := func(name, port string) string {
		return r.Address(managerPrefix+name+suffix, net.JoinHostPort(host, port))
	}
	return Addresses{
		Client:    address("address", "8032"),
		Scheduler: address("scheduler.address", "8030"),
		Tracker:   address("resource-tracker.address", "8031"),
		Admin:     address("admin.address", "8033"),
		Web:       address("webapp.address", "8088"),
	}
}

// ManagerAddresses returns where the manager listens, or the first of several.
func ManagerAddresses(r *Reader) Addresses { return Managers(r)[0].Addresses }

// Replicated reports whether high availability is on.
func (l ManagerList) Replicated() bool { return l[0].ID != "" }

// Find returns the manager with an id.
func (l ManagerList) Find(id string) (Manager, bool) {
	if i := slices.IndexFunc(l, func(m Manager) bool { return m.ID == id }); i >= 0 {
		return l[i], true
	}
	return Manager{}, false
}

// Named is [ManagerList.Find] for an id that a user gave.
func (l ManagerList) Named(id string) (Manager, error) {
	m, ok := l.Find(id)
	if !ok || id == "" {
		return m, fmt.Errorf("%q is not among the managers in %sha.rm-ids", id, managerPrefix)
	}
	return m, nil
}

// Clients returns where to dial each manager's client port.
func (l ManagerList) Clients() []string { return l.each(func(m Manager) string { return m.Client }) }

// Schedulers returns where to dial each manager's port for masters.
func (l ManagerList) Schedulers() []string {
	return l.each(func(m Manager) string { return m.Scheduler })
}

// Trackers returns where to dial each manager's port for nodes.
func (l ManagerList) Trackers() []string { return l.each(func(m Manager) string { return m.Tracker }) }

// Admins returns where to dial each manager's admin port.
func (l ManagerList) Admins() []string { return l.each(func(m Manager) string { return m.Admin }) }

func (l ManagerList) each(port func(Manager) string) (addresses []string) {
	for _, m := range l {
		addresses = append(addresses, Dialable(port(m)))
	}
	return addresses
}
