package core

import (
	"maps"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/service/spec"
)

// Ports lie below the range that outgoing connections use.
const lowPort, highPort = 10_000, 32_768

// assignPorts keeps those of an instance's ports that no other on its host has.
// Whether another program has one is found out on the node.
func (s *Service) assignPorts(i *instance, names []string) {
	if len(names) == 0 {
		i.Ports = nil
		return
	}
	taken, host := map[int]bool{0: true}, i.Host()
	for other := range s.all {
		if other != i && other.Host() == host {
			for _, port := range other.Ports {
				taken[port] = true
			}
		}
	}
	ports := map[string]int{}
	for _, name := range names {
		port := i.Ports[name]
		for taken[port] { // a whole service has fewer ports than the range
			port = lowPort + s.random.IntN(highPort-lowPort)
		}
		ports[name], taken[port] = port, true
	}
	i.Ports = ports
}

// addresses returns what references to addresses stand for, or names an instance that has none yet.
func (s *Service) addresses(uses []spec.Address) (values spec.Values, missing string) {
	values = spec.Values{}
	for _, a := range uses {
		c := s.byName[a.Component]
		if c == nil {
			return nil, a.Component
		}
		first, end := a.Index, a.Index+1
		if a.Index == spec.All {
			first, end = 0, c.count
		}
		var parts []string
		for index := first; index < end; index++ {
			var part string
			if index < c.count {
				part = c.instances[index].Address(a.Part, a.Port)
			}
			if part == "" {
				return nil, spec.InstanceName(a.Component, index)
			}
			parts = append(parts, part)
		}
		values[a.Reference] = strings.Join(parts, ",")
	}
	return values, ""
}

// Address returns a part of the instance's address, or "" if it has none.
func (i *Instance) Address(part spec.Part, port string) string {
	number, known := i.Ports[port]
	switch {
	case part == spec.Host || part == spec.Hosts:
		return i.Host()
	case part == spec.IP:
		return i.IP
	case !known:
		return ""
	case part == spec.Port:
		return strconv.Itoa(number)
	default:
		return net.JoinHostPort(i.Host(), strconv.Itoa(number))
	}
}

// values returns all that references stand for in an instance, but what only its node knows.
func (s *Service) values(i *instance, peers spec.Values) spec.Values {
	service := s.definition.Current.Name
	values := spec.Values{
		"SERVICE_NAME": service, "SERVICE_NAME.lc": service, "COMPONENT_NAME": i.Component, "COMPONENT_NAME.lc": i.Component,
		"COMPONENT_INSTANCE_NAME": i.Name(), "COMPONENT_ID": strconv.Itoa(i.Index), "CONTAINER_ID": string(i.Container), "THIS_HOST": i.Host(),
	}
	for name, port := range i.Ports {
		values["THIS_PORT."+name] = strconv.Itoa(port)
	}
	maps.Copy(values, peers)
	return values
}

// Quicklinks returns those of a service's links whose addresses are known.
func (status Status) Quicklinks(service *spec.Service) map[string]string {
	links := map[string]string{}
	s := New(time.Time{}, status.Run, Definition{Run: status.Run, Current: *service}, status, 0)
	s.resize()
	for name, link := range service.Quicklinks {
		if values, missing := s.addresses(service.Addresses(spec.References(link))); missing == "" {
			values["SERVICE_NAME"] = service.Name
			links[name] = values.Expand(link)
		}
	}
	return links
}
