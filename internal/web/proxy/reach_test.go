package proxy

import (
	"net/netip"
	"testing"
)

func TestPermits(t *testing.T) {
	ip := netip.MustParseAddr
	here := machine{ip("192.0.2.1")}
	for _, c := range []struct {
		node, server string
		want         bool
	}{
		{"192.0.2.7", "192.0.2.7", true},
		{"192.0.2.7", "192.0.2.8", false},
		{"192.0.2.7", "192.0.2.1", false}, // the manager's own machine, by any of its addresses
		{"192.0.2.7", "127.0.0.1", false},
		{"192.0.2.7", "0.0.0.0", false},
		{"127.0.0.1", "192.0.2.1", true},
		{"127.0.0.1", "192.0.2.7", false},
	} {
		if got := permits([]netip.Addr{ip(c.node)}, here, ip(c.server)); got != c.want {
			t.Errorf("a master on %s and a server at %s: got %v", c.node, c.server, got)
		}
	}
}
