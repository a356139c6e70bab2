package access

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// owner returns the account that holds the socket with these two ends, if it is
// on this machine. One that no process holds, being closed or not yet accepted,
// has no inode, and the kernel gives root as its owner: it must count as nobody's.
func owner(local, remote netip.AddrPort) (uid uint32, found bool) {
	uid, found, err := askKernel(local, remote)
	if err != nil || !diagnosable() {
		return searchTables(local, remote)
	}
	return uid, found
}

// diagnosable reports whether the kernel can look up TCP sockets. One that
// cannot says of each that there is none, so it is asked about one of our own.
var diagnosable = sync.OnceValue(func() bool {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return false
	}
	defer l.Close()
	_, found, _ := askKernel(addressOf(l.Addr()), netip.AddrPortFrom(netip.IPv4Unspecified(), 0))
	return found
})

// askKernel looks one socket up through sock_diag(7).
func askKernel(local, remote netip.AddrPort) (uid uint32, found bool, err error) {
	const (
		idBytes                = 36 // struct inet_diag_sockid, less its interface and cookie
		requestID, requestSize = unix.SizeofNlMsghdr + 8, unix.SizeofNlMsghdr + 56
		answerID, answerSize   = unix.SizeofNlMsghdr + 4, unix.SizeofNlMsghdr + 72
		answerUID, answerInode = answerSize - 8, answerSize - 4
	)
	order, request := binary.NativeEndian, make([]byte, requestSize)
	order.PutUint32(request, requestSize)
	order.PutUint16(request[4:], unix.SOCK_DIAG_BY_FAMILY)
	order.PutUint16(request[6:], unix.NLM_F_REQUEST)
	request[unix.SizeofNlMsghdr], request[unix.SizeofNlMsghdr+1] = unix.AF_INET6, unix.IPPROTO_TCP
	if local.Addr().Is4() {
		request[unix.SizeofNlMsghdr] = unix.AF_INET // which also finds IPv6 sockets that speak IPv4, as Java's do
	}
	id := request[requestID:]
	binary.BigEndian.PutUint16(id, local.Port())
	binary.BigEndian.PutUint16(id[2:], remote.Port())
	copy(id[4:], local.Addr().AsSlice())
	copy(id[20:], remote.Addr().AsSlice())
	order.PutUint64(id[idBytes+4:], ^uint64(0)) // any cookie

	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return 0, false, err
	}
	defer unix.Close(fd)
	if err := unix.Sendto(fd, request, 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return 0, false, err
	}
	answer := make([]byte, 512)
	n, _, err := unix.Recvfrom(fd, answer, unix.MSG_DONTWAIT) // the kernel has answered within the send
	if err != nil {
		return 0, false, err
	}
	if n < answerSize || order.Uint16(answer[4:]) != unix.SOCK_DIAG_BY_FAMILY {
		return 0, false, nil
	}
	// For want of a connection the kernel offers a listener, whose other port is 0.
	found = slices.Equal(answer[answerID:answerID+4], id[:4]) && order.Uint32(answer[answerInode:]) != 0
	return order.Uint32(answer[answerUID:]), found, nil
}

// searchTables is the slow way, for kernels that were built without sock_diag.
func searchTables(local, remote netip.AddrPort) (uid uint32, found bool) {
	const localField, remoteField, uidField, inodeField = 1, 2, 7, 9
	for _, path := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		table, err := os.Open(path)
		if errors.Is(err, os.ErrNotExist) {
			continue
		} else if err != nil {
			return 0, false
		}
		defer table.Close()
		wide := strings.HasSuffix(path, "6")
		from, to := tableForm(local, wide), tableForm(remote, wide)
		for lines := bufio.NewScanner(table); lines.Scan(); {
			if f := strings.Fields(lines.Text()); len(f) > inodeField && f[localField] == from && f[remoteField] == to && f[inodeField] != "0" {
				uid, err := strconv.ParseUint(f[uidField], 10, 32)
				return uint32(uid), err == nil
			}
		}
	}
	return 0, false
}

func tableForm(at netip.AddrPort, wide bool) string {
	address := at.Addr()
	if wide && address.IsUnspecified() {
		address = netip.IPv6Unspecified()
	} else if wide {
		address = netip.AddrFrom16(address.As16())
	}
	var text []byte
	for word := range slices.Chunk(address.AsSlice(), 4) {
		text = fmt.Appendf(text, "%08X", binary.NativeEndian.Uint32(word))
	}
	return fmt.Sprintf("%s:%04X", text, at.Port())
}
