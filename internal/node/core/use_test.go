package core

import (
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

func TestUseRidesOnHeartbeatsAndPromptsNone(t *testing.T) {
	r := newRig(t)
	const extra = 10
	used := protocol.Consumption{PeakMemoryBytes: 1 << 20, CPU: time.Second}
	for i := range MaxStatuses + extra {
		r.start(nth(i), nil)
		r.Localized(nth(i), nil)
		r.beat(protocol.Orders{})
	}
	for _, want := range []int{MaxStatuses, extra, 0} {
		for i := range MaxStatuses + extra {
			r.Consumed(nth(i), used)
		}
		r.quiet()
		if got := r.beat(protocol.Orders{}); len(got) != want || want > 0 && got[0].Used != used {
			t.Fatalf("a heartbeat held %d statuses, want %d", len(got), want)
		}
	}
	used.CPU *= 2
	r.Consumed(nth(1), used)
	r.finish(nth(1), Exit{})
	if got := r.beat(protocol.Orders{}); len(got) != 1 || !got[0].Ended || got[0].Used != used {
		t.Errorf("its end was reported as %+v", got)
	}
}

func TestAFailureToLocalizeMayHaveItsOwnStatus(t *testing.T) {
	r := newRig(t)
	r.start(nth(1), nil)
	r.Localized(nth(1), Failure{Status: exit.DisksFailed, Cause: protocol.ErrInvalid})
	r.Cleaned(nth(1))
	if got := r.beat(protocol.Orders{}); got[0].Exit != exit.DisksFailed {
		t.Errorf("got %+v", got)
	}
}
