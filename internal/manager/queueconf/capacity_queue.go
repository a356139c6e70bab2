package queueconf

import (
	"slices"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// scope lists the prefixes under which a queue's settings may stand, strongest
// first. A declared queue has one, and a template several.
type scope []string

// key returns the key that decides a setting.
func (p *parser) key(s scope, setting string) string {
	key := s[0] + setting
	for _, prefix := range slices.Backward(s) {
		if p.Has(prefix + setting) {
			key = prefix + setting
		}
	}
	return key
}

// leafOnly holds the settings that Hadoop ignores on a parent queue.
var leafOnly = []string{
	"minimum-user-limit-percent", "user-limit-factor", "maximum-applications", "maximum-am-resource-percent", "default-application-priority",
}

func (p *parser) capacityQueue(name, path string) scheduler.QueueConfig {
	prefix := capacityPrefix + path + "."
	children, auto := p.Strings(prefix+"queues"), p.auto(path)
	parent := len(children) > 0 || auto != nil || path == "root"
	q := p.queueSettings(scope{prefix}, parent)
	q.Name, q.Auto = name, auto
	if path == "root" {
		p.ownCluster(&q)
	} else if !p.isSet(prefix + "capacity") {
		p.WarnAt(p.queues[path], prefix+"capacity", "is not set, so the queue is guaranteed nothing")
	}

	list, _ := p.keys.Lookup(prefix + "queues")
	if path == "root" {
		p.queues[path] = list.Position
	}
	for _, child := range children {
		childPath := path + "." + child
		if len(p.queues) >= maxQueues {
			p.Fail(prefix+"queues", "over the limit of %d queues: have them created on demand", maxQueues)
			break
		}
		if _, repeated := p.queues[childPath]; repeated || strings.Contains(child, ".") {
			q.Children = append(q.Children, scheduler.QueueConfig{Name: child}) // for the validator to refuse
			continue
		}
		p.queues[childPath] = list.Position
		q.Children = append(q.Children, p.capacityQueue(child, childPath))
	}
	return q
}

// ownCluster drops the settings that cannot limit the root queue.
func (p *parser) ownCluster(root *scheduler.QueueConfig) {
	const prefix = capacityPrefix + "root."
	whole := func(a scheduler.Amounts) bool { return a == scheduler.Amounts{} || a == scheduler.Percent(100) }
	if !whole(root.Capacity) {
		p.Warn(prefix+"capacity", "has no effect: the root queue is the whole cluster")
	}
	if !whole(root.Max) {
		p.Warn(prefix+"maximum-capacity", "has no effect: the root queue is the whole cluster")
	}
	if root.Labels != nil && !slices.Contains(root.Labels, "*") {
		p.Warn(prefix+"accessible-node-labels", "has no effect: the root queue may use every label")
	}
	root.Capacity, root.Max, root.Labels, root.ByLabel = scheduler.Amounts{}, scheduler.Amounts{}, nil, nil
}

func (p *parser) queueSettings(s scope, parent bool) scheduler.QueueConfig {
	q := scheduler.QueueConfig{
		Stopped:         p.stopped(p.key(s, "state")),
		Capacity:        p.share(p.key(s, "capacity"), true),
		Max:             p.share(p.key(s, "maximum-capacity"), false),
		AllowZeroSum:    p.Bool(p.key(s, "allow-zero-capacity-sum"), false),
		DefaultLabel:    p.String(p.key(s, "default-node-label-expression"), ""),
		Order:           p.order(p.key(s, "ordering-policy"), parent),
		SizeBasedWeight: p.Bool(p.key(s, "ordering-policy.fair.enable-size-based-weight"), false),
		Priority:        int32(p.int(p.key(s, "priority"), 0)),
		MaxRunning:      optional(p, p.key(s, "max-parallel-apps"), p.int),
		MaxAllocation:   p.maxAllocation(s),
		DefaultLifetime: p.lifetime(p.key(s, "default-application-lifetime")),
		MaxLifetime:     p.lifetime(p.key(s, "maximum-application-lifetime")),
		MaxWait:         p.lifetime(p.key(s, "maximum-application-wait")),
		Submit:          p.acl(p.key(s, "acl_submit_applications")),
		Administer:      p.acl(p.key(s, "acl_administer_queue")),
		NoPreemption:    optional(p, p.key(s, "disable_preemption"), p.Bool),
	}
	p.readLabels(&q, s)
	for _, prefix := range s {
		for _, user := range p.between(prefix+"user-settings.", ".weight") {
			put(&q.UserWeights, user, p.float(p.key(s, "user-settings."+user+".weight"), 1))
		}
	}
	if !parent {
		p.readLeaf(&q, s)
		return q
	}
	for _, setting := range leafOnly {
		if p.Has(s[0] + setting) {
			p.Warn(s[0]+setting, "has no effect on a parent queue: set it on each leaf below")
		}
	}
	return q
}

func (p *parser) readLeaf(q *scheduler.QueueConfig, s scope) {
	orGlobal := append(slices.Clip(s), capacityPrefix)
	q.UserLimitPercent = optional(p, p.key(orGlobal, "minimum-user-limit-percent"), p.float)
	q.UserLimitFactor = optional(p, p.key(orGlobal, "user-limit-factor"), p.float)
	q.AMShare = optional(p, p.key(s, "maximum-am-resource-percent"), p.amShare)
	q.DefaultPriority = int32(p.int(p.key(s, "default-application-priority"), 0))
	if n := p.int(p.key(s, "maximum-applications"), -1); n >= 0 {
		q.MaxApps = &n
	}
}

func (p *parser) readLabels(q *scheduler.QueueConfig, s scope) {
	const labels = "accessible-node-labels"
	if key := p.key(s, labels); p.Has(key) {
		q.Labels = append([]string{}, p.Strings(key)...) // a space means none, where nil inherits
	}
	for _, prefix := range s {
		for _, rest := range p.between(prefix+labels+".", "") {
			label, _, _ := strings.Cut(rest, ".")
			on := labels + "." + label + "."
			put(&q.ByLabel, label, scheduler.QueueLabelConfig{
				Capacity: p.share(p.key(s, on+"capacity"), true),
				Max:      p.share(p.key(s, on+"maximum-capacity"), false),
				AMShare:  optional(p, p.key(s, on+"maximum-am-resource-percent"), p.amShare),
			})
		}
	}
}

func (p *parser) share(key string, guarantee bool) scheduler.Amounts {
	text := p.String(key, "")
	if text == "" {
		return scheduler.Amounts{}
	}
	amounts, err := parseCapacity(text, p.config.Types)
	switch {
	case err != nil:
		p.Fail(key, "%w", err)
	case amounts != scheduler.Percent(-1):
		return amounts
	case guarantee:
		p.Warn(key, "-1 is read as 0, though Hadoop 3 refuses it: remove the key")
	}
	return scheduler.Amounts{}
}

func (p *parser) stopped(key string) bool {
	state := strings.ToUpper(p.String(key, "RUNNING"))
	if state != "RUNNING" && state != "STOPPED" {
		p.Fail(key, "must be RUNNING or STOPPED")
	}
	return state == "STOPPED"
}

func (p *parser) order(key string, parent bool) scheduler.Order {
	var order scheduler.Order
	forParent := false
	switch name := strings.TrimSuffix(strings.ToLower(p.Class(key, "")), "orderingpolicy"); name {
	case "":
		return scheduler.OrderDefault
	case "fifo", "fifo-with-partitions", "fifo-for-pending-apps":
		order = scheduler.OrderFIFO
	case "fair":
		order = scheduler.OrderFair
	case "utilization":
		forParent = true
	case "priority-utilization":
		order, forParent = scheduler.OrderPriority, true
	default:
		p.Fail(key, "must be fifo or fair in a leaf queue, and utilization or priority-utilization in a parent")
		return scheduler.OrderDefault
	}
	if forParent != parent {
		p.Warn(key, "has no effect here: a leaf queue takes fifo or fair, and a parent utilization or priority-utilization")
		return scheduler.OrderDefault
	}
	return order
}

func (p *parser) maxAllocation(s scope) resource.Vector {
	key := p.key(s, "maximum-allocation")
	memory, vcores := p.key(s, "maximum-allocation-mb"), p.key(s, "maximum-allocation-vcores")
	if !p.isSet(key) {
		return resource.Of(int64(max(p.int(memory, 0), 0)), int64(max(p.int(vcores, 0), 0)))
	}
	for _, older := range [...]string{memory, vcores} {
		if p.Has(older) {
			p.Warn(older, "has no effect, since maximum-allocation is set")
		}
	}
	v, err := parseVector(p.String(key, ""), p.config.Types)
	if err != nil {
		p.Fail(key, "%w", err)
	}
	return v
}

// lifetime reads seconds. To Hadoop a negative number inherits and 0 is no
// limit; to the scheduler it is the other way round.
func (p *parser) lifetime(key string) time.Duration {
	switch d := p.Seconds(key, -time.Second); {
	case d < 0:
		return 0
	case d == 0:
		return -1
	default:
		return d
	}
}

func (p *parser) acl(key string) *scheduler.ACL {
	if !p.Has(key) {
		return nil
	}
	return new(scheduler.ParseACL(p.ACL(key, "")))
}
