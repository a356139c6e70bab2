package queueconf

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// readChild adds a queue to parent, or adds to the one of that name, as Hadoop does.
func (p *parser) readChild(parent *scheduler.QueueConfig, parentPath string, e *conf.Element) {
	name := conf.Trim(e.Attrs["name"])
	path, i := parentPath+"."+name, len(parent.Children)
	switch _, repeated := p.queues[path]; {
	case name == "" || strings.Contains(name, "."):
		p.faults = append(p.faults, e.Errorf(`<%s name=%.80q>: a queue needs a name without dots: nest <queue> elements to make a path`, e.Name, name))
		return
	case repeated:
		i = slices.IndexFunc(parent.Children, func(q scheduler.QueueConfig) bool { return q.Name == name })
	case len(p.queues) == maxQueues:
		p.faults = append(p.faults[:0], e.Errorf("over the limit of %d queues: have them created on demand", maxQueues))
		return
	default:
		parent.Children, p.queues[path] = append(parent.Children, scheduler.QueueConfig{Name: name}), e.Position
	}
	p.readFairQueue(&parent.Children[i], path, e)
}

func (p *parser) fairSettings(q *scheduler.QueueConfig) map[string]setter {
	return map[string]setter{
		"weight":                       setOptional(&q.Weight, conf.ParseFloat),
		"minResources":                 set(&q.Capacity, p.resources),
		"maxResources":                 set(&q.Max, p.resources),
		"maxChildResources":            set(&q.ChildMax, p.resources),
		"maxContainerAllocation":       set(&q.MaxAllocation, p.vector),
		"maxRunningApps":               setOptional(&q.MaxRunning, parseCount),
		"maxAMShare":                   setOptional(&q.AMShare, parseAMShare),
		"maxApplicationWait":           set(&q.MaxWait, parseWait),
		"schedulingPolicy":             set(&q.Order, parseOrder),
		"minSharePreemptionTimeout":    setOptional(&q.MinShareTimeout, parseSeconds),
		"fairSharePreemptionTimeout":   setOptional(&q.FairShareTimeout, parseSeconds),
		"fairSharePreemptionThreshold": setOptional(&q.FairShareThreshold, parseThreshold),
		"allowPreemptionFrom":          forbidPreemption(q),
		// These are read apart, since their spaces count.
		"aclSubmitApps": nil, "aclAdministerApps": nil,
	}
}

func parseWait(text string) (time.Duration, error) {
	wait, err := parseSeconds(text)
	return cmp.Or(wait, -1), err // 0 is no limit, as for a lifetime
}

// forbidPreemption leaves "true" unset, since in Hadoop it cannot overrule a parent's "false".
func forbidPreemption(q *scheduler.QueueConfig) setter {
	return func(text string) error {
		switch strings.ToLower(text) {
		case "true":
			q.NoPreemption = nil
		case "false":
			q.NoPreemption = new(true)
		default:
			return errors.New("must be true or false")
		}
		return nil
	}
}

func (p *parser) readFairQueue(q *scheduler.QueueConfig, path string, queue *conf.Element) {
	owner, settings := " of queue "+path, p.fairSettings(q)
	for _, name := range slices.Sorted(maps.Keys(queue.Attrs)) {
		switch value := conf.Trim(queue.Attrs[name]); {
		case name == "type" && strings.EqualFold(value, "parent"):
			q.Parent = true
		case name != "name" && (name != "type" || value != "leaf"):
			p.WarnAt(queue.Position, name+owner, `has no effect: a queue's attributes are name and type="parent", and its settings are elements`)
		}
	}
	for _, e := range flatten(queue) {
		switch e.Name {
		case "queue", "pool":
			p.readChild(q, path, e)
		case "aclSubmitApps":
			q.Submit = p.fairACL(e, owner)
		case "aclAdministerApps":
			q.Administer = p.fairACL(e, owner)
		case "schedulingMode":
			p.apply(e, "schedulingPolicy", owner, settings)
		default:
			p.apply(e, e.Name, owner, settings)
		}
	}
	p.checkFairQueue(q, path)
}

func (p *parser) fairACL(e *conf.Element, owner string) *scheduler.ACL {
	if e.Text == "" {
		p.WarnAt(e.Position, e.Name+owner, "is empty, so it has no effect: a single space admits nobody")
		return nil
	}
	p.place(e, e.Name+owner)
	return new(scheduler.ParseACL(e.Text))
}

// checkFairQueue warns of settings that load but cannot do what they say.
func (p *parser) checkFairQueue(q *scheduler.QueueConfig, path string) {
	warn := func(setting, message string) {
		subject := setting + " of queue " + path
		p.WarnAt(p.places[subject], subject, "%s", message)
	}
	for i, low := range q.Capacity {
		if high := q.Max[i]; low.Unit == high.Unit && low.Value > high.Value {
			warn("minResources", "is above maxResources, which wins")
		}
	}
	if !q.Parent && len(q.Children) == 0 && path != "root" {
		if q.ChildMax != (scheduler.Amounts{}) {
			warn("maxChildResources", `has no effect in a leaf queue: add type="parent", or use maxResources`)
		}
		return
	}
	if q.Order == scheduler.OrderFIFO {
		warn("schedulingPolicy", "fifo has no effect in a parent queue: set it in each leaf below")
	}
	if q.AMShare != nil {
		warn("maxAMShare", "has no effect in a parent queue: set it in each leaf below, or set queueMaxAMShareDefault")
		q.AMShare = nil
	}
}
