package appmaster

import (
	"time"

	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// Usage is what a container's processes really used. It is zero if the node did
// not say, as Hadoop's nodes do not.
type Usage struct {
	PeakMemoryBytes int64
	CPU             time.Duration
}

func usageOf(used protocol.Consumption) Usage { return Usage(used) }
