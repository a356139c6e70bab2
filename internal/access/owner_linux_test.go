package access

import (
	"net"
	"net/netip"
	"os"
	"testing"
)

func connect(t *testing.T, listen, dial string) (client, server net.Conn) {
	t.Helper()
	l, err := net.Listen("tcp", listen+":0")
	must(t, err)
	defer l.Close()
	_, port, _ := net.SplitHostPort(l.Addr().String())
	client, err = net.Dial("tcp", dial+":"+port)
	must(t, err)
	server, err = l.Accept()
	must(t, err)
	t.Cleanup(func() { client.Close(); server.Close() })
	return client, server
}

func TestTheKernelNamesASocketsOwner(t *testing.T) {
	ways := map[string]func(local, remote netip.AddrPort) (uint32, bool){"as chosen": owner, "from the tables": searchTables}
	for name, ownerOf := range ways {
		t.Run(name, func(t *testing.T) {
			client, server := connect(t, "127.0.0.1", "127.0.0.1")
			from, to := addressOf(server.RemoteAddr()), addressOf(server.LocalAddr())
			if uid, found := ownerOf(from, to); !found || int(uid) != os.Geteuid() {
				t.Errorf("an open socket: uid %d, found %v", uid, found)
			}
			// The kernel would say root of each of these.
			client.Close()
			if uid, found := ownerOf(from, to); found {
				t.Errorf("a caller that sent and hung up counts as uid %d", uid)
			}
			l, err := net.Listen("tcp", "127.0.0.1:0")
			must(t, err)
			defer l.Close()
			if uid, found := ownerOf(addressOf(l.Addr()), to); found {
				t.Errorf("a listener on the caller's port counts as the caller, uid %d", uid)
			}
			if uid, found := ownerOf(addressOf(l.Addr()), netip.MustParseAddrPort("0.0.0.0:0")); !found || int(uid) != os.Geteuid() {
				t.Errorf("a listener: uid %d, found %v", uid, found)
			}
		})
	}
}

// Spark's web server queues one connection, so the kernel holds back the others until they send something.
func TestAServerIsKnownBeforeItAccepts(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer l.Close()
	socket, err := net.Dial("tcp", l.Addr().String())
	must(t, err)
	defer socket.Close()
	must(t, CheckServer(socket, DaemonUser()))
	l.Close()
	if CheckServer(socket, DaemonUser()) == nil {
		t.Error("a server that has gone is still vouched for")
	}
}
