package node

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"

	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/shuffle"
	"github.com/bobbin-cluster/bobbin/internal/port"
)

type listeners struct{ containers, web, shuffle net.Listener }

func (l listeners) close() {
	l.containers.Close()
	l.web.Close()
	l.shuffle.Close()
}

// bound returns where the node listens for one of its addresses.
func (s Settings) bound(address string) (host, number string) {
	host, number, _ = net.SplitHostPort(address)
	return cmp.Or(s.BindHost, host), number
}

func (s Settings) checkListen() error {
	if s.BindHost != "" {
		return s.Access.CheckListen(bindHostKey, net.JoinHostPort(s.bound(s.Address)))
	}
	return cmp.Or(s.Access.CheckListen(addressKey, s.Address), s.Access.CheckListen(webAddressKey, s.WebAddress))
}

// listen opens the ports, and so settles the node's id. Masters know a container
// by its node's port, so a node with containers must get the same one again.
func (n *Node) listen(hasContainers bool) (l listeners, err error) {
	last, err := n.state.ports()
	if err != nil {
		return l, err
	}
	ownHost, _, _ := net.SplitHostPort(n.settings.Address)
	host := ownHost
	if net.ParseIP(host).IsUnspecified() {
		if host, err = os.Hostname(); err != nil {
			return l, fmt.Errorf("this machine's name is unknown, so set %shostname: %w", prefix, err)
		}
	}
	if l.containers, err = n.settings.listen(addressKey, n.settings.Address, last.Containers, hasContainers); err != nil {
		return l, err
	}
	if l.web, err = n.settings.listen(webAddressKey, n.settings.WebAddress, last.Web, false); err != nil {
		return l, errors.Join(err, l.containers.Close())
	}
	l.web = access.Bound(l.web)
	shuffleAddress := net.JoinHostPort(ownHost, strconv.Itoa(n.settings.Shuffle.Port))
	if l.shuffle, err = n.settings.listen(shuffle.PortKey, shuffleAddress, last.Shuffle, false); err != nil {
		return l, errors.Join(err, l.containers.Close(), l.web.Close())
	}
	n.id, n.httpPort = id.Node{Host: host, Port: portOf(l.containers)}, portOf(l.web)
	if now := (ports{Format: format, Containers: n.id.Port, Web: n.httpPort, Shuffle: portOf(l.shuffle)}); now != last {
		if err = n.state.savePorts(now); err != nil {
			l.close()
		}
	}
	return l, err
}

func (s Settings) listen(key, address string, lastPort int32, mustKeep bool) (l net.Listener, err error) {
	host, number := s.bound(address)
	if number == "0" && lastPort != 0 {
		l, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(int(lastPort))))
		if err == nil {
			return l, nil
		} else if mustKeep {
			return nil, fmt.Errorf("the node's containers are known by its last port, so free that port, or set another in %s to give them up: %w", key, err)
		}
	}
	if number == "0" {
		l, err = port.ListenAny(host)
	} else {
		l, err = net.Listen("tcp", net.JoinHostPort(host, number))
	}
	if err != nil {
		return nil, fmt.Errorf("%w: set %s to a free port of this machine, or to port 0 for any", err, key)
	}
	return l, nil
}

func portOf(l net.Listener) int32 { return int32(port.Of(l)) }
