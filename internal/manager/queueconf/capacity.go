package queueconf

import (
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// readCapacity reads the Capacity scheduler's keys.
func (p *parser) readCapacity() {
	c := &p.config
	c.MixedCapacities = !p.Bool(capacityPrefix+"legacy-queue-mode.enabled", true)
	c.MaxApps = p.int(capacityPrefix+"maximum-applications", c.MaxApps)
	c.QueueMaxApps = max(p.int(capacityPrefix+"global-queue-max-application", 0), 0)
	c.AMShare = p.amShare(capacityPrefix+"maximum-am-resource-percent", c.AMShare)
	c.QueueRunning = optional(p, capacityPrefix+"max-parallel-apps", p.int)
	c.UserRunning = optional(p, capacityPrefix+"user.max-parallel-apps", p.int)
	for _, user := range p.between(capacityPrefix+"user.", ".max-parallel-apps") {
		put(&c.UsersRunning, user, p.int(capacityPrefix+"user."+user+".max-parallel-apps", 0))
	}
	c.Locality.NodeDelay = p.int(capacityPrefix+"node-locality-delay", c.Locality.NodeDelay)
	c.Locality.RackDelay = p.int(capacityPrefix+"rack-locality-additional-delay", c.Locality.RackDelay)

	const calculator = capacityPrefix + "resource-calculator"
	switch p.Class(calculator, "DefaultResourceCalculator") {
	case "DefaultResourceCalculator":
	case "DominantResourceCalculator":
		c.Calculator = scheduler.DominantCalculator
	default:
		p.Fail(calculator, "name org.apache.hadoop.yarn.util.resource.DefaultResourceCalculator or DominantResourceCalculator")
	}

	p.readCapacityPreemption()
	p.readMappings()
	p.assumeDefaultQueue()
	c.Root = p.capacityQueue("root", "root")
}

func (p *parser) readCapacityPreemption() {
	const monitor, prefix = "yarn.resourcemanager.scheduler.monitor.", "yarn.resourcemanager.monitor.capacity.preemption."
	const policy = "ProportionalCapacityPreemptionPolicy"
	c := &p.config.Preemption
	chosen := slices.ContainsFunc(p.Strings(monitor+"policies", policy), func(class string) bool { return className(class) == policy })
	monitored, observed := p.Bool(monitor+"enable", false), p.Bool(prefix+"observe_only", false)
	c.Enabled = monitored && chosen && !observed
	c.Interval = p.Millis(prefix+"monitoring_interval", c.Interval)
	c.WaitBeforeKill = p.Millis(prefix+"max_wait_before_kill", c.WaitBeforeKill)
	c.PerRound = p.float(prefix+"total_preemption_per_round", c.PerRound)
	c.DeadZone = p.float(prefix+"max_ignored_over_capacity", c.DeadZone)
	if !monitored {
		for _, name := range p.between(prefix, "") {
			p.Warn(prefix+name, "has no effect until %senable is true", monitor)
		}
	}
}

// assumeDefaultQueue stands in for the file that Hadoop ships, if no key names another queue.
func (p *parser) assumeDefaultQueue() {
	const root = capacityPrefix + "root."
	other := func(rest string) bool {
		return rest == "queues" || strings.HasSuffix(rest, ".capacity") && rest != "default.capacity"
	}
	if slices.ContainsFunc(p.between(root, ""), other) {
		return
	}
	p.keys.Set(root+"queues", "default")
	if !p.isSet(root + "default.capacity") {
		p.keys.Set(root+"default.capacity", "100")
	}
}

func (p *parser) amShare(key string, def float64) float64 {
	share := p.float(key, def)
	if share > 1 {
		p.Warn(key, "is a fraction despite its name, so %v sets no limit: write 0.5 for half", share)
	}
	return share
}

// between returns what lies between prefix and suffix in each key that has both.
func (p *parser) between(prefix, suffix string) []string {
	var found []string
	first, _ := slices.BinarySearch(p.names, prefix)
	for _, name := range p.names[first:] {
		rest, ok := strings.CutPrefix(name, prefix)
		if !ok {
			break
		}
		if middle, ok := strings.CutSuffix(rest, suffix); ok && middle != "" {
			found = append(found, middle)
		}
	}
	return found
}

// put adds to a map that stays nil while it is empty.
func put[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}
