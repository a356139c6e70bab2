package cli_test

import (
	"net"
	"syscall"
	"testing"
)

func TestDoctor(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	up, _ := w.up()
	w.bobbin("doctor").exits(0).
		shows(`ok +manager: it answers, and 1 of its 1 nodes take work\nok +clock: it is within`).
		shows(`ok +manager's ports: the running manager has them`).shows(`ok +bash: `).shows(`cgroups: `).shows(`\n0 failures`)
	w.bobbin("doctor", "--as", "server").exits(2).says("is no role")

	up.stop(syscall.SIGTERM)
	w.bobbin("doctor", "--as", "client", "--conf", w.path(defaultDir+"/conf")).exits(0).shows(`the cluster is not running\n +Start it with .bobbin up --dir`)

	// A manager's port that something else has, and that nothing answers on.
	l, err := net.Listen("tcp", "127.0.0.1:0")
	w.must(err)
	defer l.Close()
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			conn.Close()
		}
	}()
	keys := []string{"hadoop.tmp.dir", w.write("file", "", 0o644)}
	for _, port := range []string{"", "scheduler.", "resource-tracker.", "admin.", "webapp."} {
		keys = append(keys, "yarn.resourcemanager."+port+"address", l.Addr().String())
	}
	w.writeXML("broken/yarn-site.xml", keys...)
	w.bobbin("doctor", "--conf", w.path("broken"), "--as", "manager").exits(1).
		shows(`failure +manager's ports: .*in use\n +Stop what has it .* set yarn.resourcemanager.address to another port`).
		shows(`failure +store: .* cannot be made`)
	w.bobbin("doctor", "--conf", w.path("broken"), "--as", "client", "--json").exits(1).shows(`"check": "manager",\s+"level": "failure"`)

	w.write("broken/yarn-site.xml", "<configuration>", 0o644)
	w.bobbin("doctor", "--conf", w.path("broken")).exits(1).shows(`failure +configuration: .*yarn-site.xml`)
}
