package protocol

import (
	"time"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// Account is what an application's ended containers have really used.
type Account struct {
	Masters, Tasks Totals
	// Listed holds a bounded choice of them, in the order in which they ended.
	Listed []ContainerReport
	// Running holds the first of those that have yet to end. They are in no total, and never stored.
	Running []ContainerReport
	// Partial says that the manager restarted under the application, and may
	// have missed containers that ended shortly before.
	Partial bool
}

// Totals sums up ended containers. All but the first two fields cover only those
// that were measured.
type Totals struct {
	Containers, Failed int64
	Measured           int64
	// PeakMemoryBytes is the most that any one used, and PeakAskedMB that one's size.
	PeakMemoryBytes, PeakAskedMB int64
	// CPUMillis is what they used, and VCoreMillis what they held.
	CPUMillis, VCoreMillis int64
}

// Add counts one more container.
func (t *Totals) Add(r ContainerReport) {
	if t.Containers++; r.Failed() {
		t.Failed++
	}
	if r.Used == (Consumption{}) {
		return
	}
	t.Measured++
	t.CPUMillis += r.Used.CPU.Milliseconds()
	t.VCoreMillis += r.Size[resource.VCores] * r.Held().Milliseconds()
	if r.Used.PeakMemoryBytes > t.PeakMemoryBytes {
		t.PeakMemoryBytes, t.PeakAskedMB = r.Used.PeakMemoryBytes, r.Size[resource.Memory]
	}
}

// Held returns how long an ended container had its room, or 0 if that is unknown.
func (r ContainerReport) Held() time.Duration {
	if r.Created.IsZero() || r.Finished.Before(r.Created) {
		return 0
	}
	return r.Finished.Sub(r.Created)
}

// Failed reports whether the container ended badly, and not because anybody wanted it to.
func (s ContainerStatus) Failed() bool {
	return s.Ended && !s.Exit.Blameless() && s.Exit != exit.Success && s.Exit != exit.KilledByMaster && s.Exit != exit.KilledAfterApp
}
