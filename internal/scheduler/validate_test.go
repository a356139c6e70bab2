package scheduler

import (
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/resource"
)

func TestValidateNamesTheKey(t *testing.T) {
	const queue = "yarn.scheduler.capacity.root.default."
	for _, c := range []struct {
		policy Policy
		key    string
		spoil  func(*Config, *QueueConfig)
	}{
		{Capacity, "yarn.scheduler.minimum-allocation-mb", func(c *Config, _ *QueueConfig) { c.MinAllocation[0] = 0 }},
		{FIFO, "yarn.scheduler.maximum-allocation-mb", func(c *Config, _ *QueueConfig) { c.MaxAllocation[0] = 512 }},
		{Capacity, "yarn.scheduler.capacity.maximum-am-resource-percent", func(c *Config, _ *QueueConfig) { c.AMShare = math.NaN() }},
		{Capacity, "yarn.scheduler.capacity.root.queues", func(_ *Config, q *QueueConfig) { q.Name = "a.b" }},
		{Capacity, "yarn.scheduler.capacity.root.queues", func(c *Config, _ *QueueConfig) { c.Root.Children = nil }},
		{Capacity, queue + "capacity", func(_ *Config, q *QueueConfig) { q.Capacity = Percent(99) }},
		{Capacity, queue + "capacity", func(_ *Config, q *QueueConfig) { q.Capacity[resource.VCores] = Amount{1, InWeight} }},
		{Capacity, queue + "capacity", func(c *Config, _ *QueueConfig) { c.Root.Auto = &AutoConfig{Flexible: true} }},
		{Capacity, queue + "maximum-capacity", func(_ *Config, q *QueueConfig) { q.Max = Weight(2) }},
		{Capacity, queue + "maximum-allocation", func(_ *Config, q *QueueConfig) { q.MaxAllocation[0] = 1 << 20 }},
		{Capacity, queue + "user-limit-factor", func(_ *Config, q *QueueConfig) { q.UserLimitFactor = new(-2.0) }},
		{Capacity, queue + "user-settings.bob.weight", func(_ *Config, q *QueueConfig) { q.UserWeights = map[string]float64{"bob": 2} }},
		{Capacity, queue + "accessible-node-labels.ssd.capacity", func(_ *Config, q *QueueConfig) {
			q.ByLabel = map[string]QueueLabelConfig{"ssd": {Capacity: Percent(50)}}
		}},
		{Capacity, queue + "default-application-lifetime", func(_ *Config, q *QueueConfig) {
			q.DefaultLifetime, q.MaxLifetime = time.Hour, time.Minute
		}},
		{Capacity, "yarn.scheduler.capacity.queue-mappings", func(c *Config, _ *QueueConfig) { c.Rules = []Rule{{Queue: "nowhere"}} }},
		{Fair, "queuePlacementPolicy", func(c *Config, _ *QueueConfig) { c.Rules = []Rule{{Queue: "root.%usr"}} }},
		{Fair, "weight of queue root.default", func(_ *Config, q *QueueConfig) { q.Weight = new(math.Inf(1)) }},
		{Fair, "maxRunningApps of user \"bob\"", func(c *Config, _ *QueueConfig) { c.UsersRunning = map[string]int{"bob": -1} }},
	} {
		cfg := DefaultConfig(c.policy)
		c.spoil(&cfg, &cfg.Root.Children[0])
		_, err := New(cfg)
		if fault, ok := errors.AsType[*ConfigError](err); !ok || fault.Key != c.key || !strings.Contains(err.Error(), c.key) {
			t.Errorf("got %v, want a fault in %s", err, c.key)
		}
	}
}

func TestThirdsAddUp(t *testing.T) {
	cfg := DefaultConfig(Capacity)
	cfg.Root.Children = []QueueConfig{{Name: "a", Capacity: Percent(33.33)}, {Name: "b", Capacity: Percent(33.33)}, {Name: "c", Capacity: Percent(33.33)}}
	if err := cfg.Validate(); err != nil {
		t.Error(err)
	}
}
