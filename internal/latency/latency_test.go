package latency

import (
	"testing"
	"time"
)

func TestSummary(t *testing.T) {
	var h Histogram
	for _, d := range []time.Duration{-time.Second, time.Second, time.Second + 1, 24 * time.Hour} {
		h.Observe(d)
	}
	s := h.Summary()
	if s.Count != 4 || s.Sum != 86402 || s.AtMost[0.5] != 1 || s.AtMost[1] != 2 || s.AtMost[2.5] != 3 || s.AtMost[6*3600] != 3 {
		t.Errorf("%+v", s)
	}
}

func BenchmarkObserve(b *testing.B) {
	var h Histogram
	for b.Loop() {
		h.Observe(3 * time.Millisecond)
	}
}
