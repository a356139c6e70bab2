package node

import (
	"math"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/node/machine"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// measure keeps the usage that heartbeats carry up to date.
func (n *Node) measure() {
	if n.settings.MeasureInterval <= 0 {
		return
	}
	ticker := time.NewTicker(n.settings.MeasureInterval)
	defer ticker.Stop()
	for last, since := machine.Measure(), time.Now(); ; {
		all, ours, now := machine.Measure(), n.shims.Usage(), time.Now()
		seconds := max(now.Sub(since), n.settings.MeasureInterval).Seconds()
		usage := protocol.NodeUsage{
			Machine: protocol.Usage{
				MemoryMB: int32(all.MemoryMB), VirtualMB: int32(all.MemoryMB + all.SwapMB), Cores: float32((all.CPU - last.CPU).Seconds() / seconds),
			},
			Containers: protocol.Usage{
				MemoryMB: int32(ours.ResidentBytes >> 20), VirtualMB: int32(min(ours.VirtualBytes>>20, math.MaxInt32)), Cores: float32(ours.CPU.Seconds() / seconds),
			},
		}
		n.tell(func(time.Time) { n.core.Measured(usage) })
		last, since = all, now
		select {
		case <-ticker.C:
		case <-n.ctx.Done():
			return
		}
	}
}
