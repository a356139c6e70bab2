package spec

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

// The properties of a Yarnfile's configuration that have an effect.
const (
	masterMemoryKey   = "yarn.service.am-resource.memory"
	masterAttemptsKey = "yarn.service.am-restart.max-attempts"
	masterWindowKey   = "yarn.service.am-failure.validity-interval-ms"
	recoveryKey       = "yarn.service.container-recovery.timeout.ms"
	upgradeTimeoutKey = "bobbin.service.upgrade-timeout-ms"

	checkIntervalKey = "yarn.service.readiness-check-interval.seconds"
	uptimeKey        = "bobbin.service.min-uptime-ms"
	maxDelayKey      = "yarn.service.container-failure.retry-interval-ms"
	resetKey         = "yarn.service.container-failure.validity-interval-ms"
	moveKey          = "yarn.service.node-blacklist.threshold"
	thresholdKey     = "yarn.service.container-failure-per-component.threshold"
	windowKey        = "yarn.service.failure-count-reset.window"
	dominantKey      = "yarn.service.container-state-report-as-service-state"
)

var keys = []string{
	masterMemoryKey, masterAttemptsKey, masterWindowKey, recoveryKey, upgradeTimeoutKey,
	checkIntervalKey, uptimeKey, maxDelayKey, resetKey, moveKey, thresholdKey, windowKey, dominantKey,
}

// checkKeys only warns, since Hadoop has keys for much that Bobbin has no need of.
func checkKeys(properties object) {
	for _, key := range properties.keys() {
		if slices.Contains(keys, key) {
			continue
		}
		field, hint := properties.get(key), ""
		if near := conf.Nearest(key, slices.Values(keys)); near != "" {
			hint = ": did you mean " + near + "?"
		}
		if strings.HasPrefix(key, "bobbin.") {
			field.fail("there is no such property%s", hint)
		} else {
			addOnce(&field.warnings, field.path+" has no effect"+hint)
		}
	}
}

func (s *Service) readSettings(p object) {
	s.MasterMemoryMB = p.get(masterMemoryKey).number(128, 64, math.MaxInt32)
	s.MasterAttempts = int(p.get(masterAttemptsKey).number(20, 1, math.MaxInt32))
	// Managers allow two attempts unless told otherwise, which only a short window makes enough.
	s.MasterFailureWindow = max(duration(p.get(masterWindowKey), time.Minute, time.Millisecond, -1), 0)
	s.RecoveryTimeout = duration(p.get(recoveryKey), 20*time.Second, time.Millisecond, 1000)
	s.UpgradeTimeout = duration(p.get(upgradeTimeoutKey), 5*time.Minute, time.Millisecond, 1)
}

func (c *Component) readSettings(p object) {
	var uptime time.Duration
	if c.Readiness.Port+c.Readiness.URL == "" {
		uptime = 2 * time.Second // or a program that dies at once would pass for ready
	}
	c.Readiness.Uptime = duration(p.get(uptimeKey), uptime, time.Millisecond, 0)
	c.Readiness.Interval = duration(p.get(checkIntervalKey), time.Second, time.Second, 1)
	c.Restart.MaxDelay = duration(p.get(maxDelayKey), 30*time.Second, time.Millisecond, 0)
	c.Restart.ResetAfter = duration(p.get(resetKey), 10*time.Minute, time.Millisecond, -1)
	c.Restart.MoveAfter = int(p.get(moveKey).number(3, 0, math.MaxInt32))
	c.Restart.Threshold = int(max(p.get(thresholdKey).number(0, -1, math.MaxInt32), 0))
	c.Restart.Window = duration(p.get(windowKey), 6*time.Hour, time.Second, 1)
	c.Dominant = p.get(dominantKey).flag()
}
