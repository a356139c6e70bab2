package manager

import (
	"math"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
)

// readLimits reads the bounds that Hadoop has no keys for.
func readLimits(r *conf.Reader, c *core.Config) {
	c.MaxUserApps = int(r.Int("bobbin.resourcemanager.max-applications-per-user", int64(c.MaxUserApps), 0, math.MaxInt32))
	c.HistoryAge = max(r.Seconds("bobbin.resourcemanager.history.retain-seconds", c.HistoryAge), 0)
}
