//go:build !linux

package access

import "net/netip"

// owner knows nobody here, so only a secured or an insecure cluster lets anyone in.
func owner(_, _ netip.AddrPort) (uid uint32, found bool) { return 0, false }
