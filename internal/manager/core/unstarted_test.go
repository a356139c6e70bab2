package core

import (
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

func TestEachGrantHasItsOwnTimeToStart(t *testing.T) {
	r := newRig(t)
	reg := registration("a", 8192)
	r.register(reg)
	master := r.run()
	var grants []protocol.Grant
	for range 5 {
		grants = append(grants, r.allocate(master, protocol.Allocate{Asks: want(1, 1024)}).Granted[0].Grant)
		r.pass(time.Second)
	}
	r.beat(reg.Node, live(master), live(grants[0]), live(grants[2]), live(grants[4]))
	for _, unused := range []protocol.Grant{grants[1], grants[3]} {
		r.pass(unused.Expires.Sub(r.now) - time.Millisecond)
		wantEqual(r, r.beat(reg.Node).Kill)
		r.pass(time.Millisecond)
		wantEqual(r, r.beat(reg.Node).Kill, unused.ID)
	}
	r.pass(time.Minute)
	wantEqual(r, r.beat(reg.Node).Kill)
}
