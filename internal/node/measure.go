package node

import (
	"math"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/node/machine"
	"github.com/bobbin-cluster/bobbin/internal/node/meter"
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
		all, ours, now := machine.Measure(), n.collect(), time.Now()
		seconds := max(now.Sub(since), n.settings.MeasureInterval).Seconds()
		usage := protocol.NodeUsage{
			Machine: protocol.Usage{
				MemoryMB: int32(all.MemoryMB), VirtualMB: int32(all.MemoryMB + all.SwapMB), Cores: float32((all.CPU - last.CPU).Seconds() / seconds),
			},
			Containers: protocol.Usage{
				MemoryMB: int32(ours.MemoryBytes >> 20), VirtualMB: int32(min(ours.VirtualBytes>>20, math.MaxInt32)), Cores: float32(ours.CPU.Seconds() / seconds),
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

// collect passes on what running containers have used, and adds up their last
// samples. The CPU time is that since the last call, of ended containers too.
func (n *Node) collect() (total meter.Sample) {
	n.tell(func(time.Time) {
		total.CPU, n.endedCPU = n.endedCPU, 0
		for _, c := range n.containers {
			s := c.gauge.collect()
			total.MemoryBytes += s.MemoryBytes
			total.VirtualBytes += s.VirtualBytes
			total.CPU += s.CPU
			used, _ := c.gauge.read()
			n.core.Consumed(c.id, used)
		}
	})
	return total
}
