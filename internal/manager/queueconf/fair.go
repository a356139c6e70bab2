package queueconf

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// readFair reads the Fair scheduler's keys and its allocation file.
func (p *parser) readFair() {
	c := &p.config
	c.Increment = p.allocation("increment", c.Increment)
	c.Preemption.Enabled = p.Bool(fairPrefix+"preemption", false)
	c.Preemption.Utilization = p.float(fairPrefix+"preemption.cluster-utilization-threshold", c.Preemption.Utilization)
	c.Preemption.WaitBeforeKill = p.Millis(fairPrefix+"waitTimeBeforeKill", c.Preemption.WaitBeforeKill)
	if interval := p.Millis(fairPrefix+"update-interval-ms", c.Preemption.Interval); interval > 0 {
		c.Preemption.Interval = interval
	}
	c.Root.SizeBasedWeight = p.Bool(fairPrefix+"sizebasedweight", false)
	p.readFairLocality()
	c.Rules = p.implicitRules()

	if root := p.allocations; root != nil {
		if root.Name != "allocations" {
			p.faults = append(p.faults, root.Errorf("the file starts with <%s>: queues belong inside <allocations>, and properties in yarn-site.xml", root.Name))
			return
		}
		c.Root.Children, p.queues["root"] = nil, root.Position
		p.readAllocations(root)
	}
}

// readFairLocality follows Hadoop, which measures the wait in time under
// continuous scheduling, and else in nodes.
func (p *parser) readFairLocality() {
	const continuous = fairPrefix + "continuous-scheduling-enabled"
	c := &p.config.Locality
	if p.Bool(continuous, false) {
		c.NodeWait, c.RackWait = p.Millis(fairPrefix+"locality-delay-node-ms", 0), p.Millis(fairPrefix+"locality-delay-rack-ms", 0)
		return
	}
	c.NodeThreshold = p.float(fairPrefix+"locality.threshold.node", c.NodeThreshold)
	c.RackThreshold = p.float(fairPrefix+"locality.threshold.rack", c.RackThreshold)
}

// setter stores the value of an element, given its trimmed text.
type setter func(text string) error

func set[T any](field *T, parse func(string) (T, error)) setter {
	return func(text string) (err error) {
		*field, err = parse(text)
		return err
	}
}

func setOptional[T any](field **T, parse func(string) (T, error)) setter {
	return func(text string) error {
		value, err := parse(text)
		*field = &value
		return err
	}
}

func (p *parser) topSettings() map[string]setter {
	c := &p.config
	order := func(text string) (err error) {
		if c.Order, err = parseOrder(text); c.Order == scheduler.OrderFIFO {
			p.WarnAt(p.places["defaultQueueSchedulingPolicy"], "defaultQueueSchedulingPolicy",
				"fifo holds in the leaf queues only, and Hadoop 3 refuses it here: set schedulingPolicy in each leaf")
		}
		return err
	}
	return map[string]setter{
		"queueMaxResourcesDefault":            set(&c.QueueMax, p.resources),
		"queueMaxAppsDefault":                 setOptional(&c.QueueRunning, parseCount),
		"userMaxAppsDefault":                  setOptional(&c.UserRunning, parseCount),
		"queueMaxAMShareDefault":              set(&c.AMShare, parseAMShare),
		"defaultQueueSchedulingPolicy":        order,
		"defaultMinSharePreemptionTimeout":    setOptional(&c.Root.MinShareTimeout, parseSeconds),
		"defaultFairSharePreemptionTimeout":   setOptional(&c.Root.FairShareTimeout, parseSeconds),
		"defaultFairSharePreemptionThreshold": setOptional(&c.Root.FairShareThreshold, parseThreshold),
	}
}

// readAllocations reads the defaults before the queues, so that the root's own settings outrank them.
func (p *parser) readAllocations(file *conf.Element) {
	var queues []*conf.Element
	settings, elements := p.topSettings(), flatten(file)
	for _, e := range elements {
		if e.Name == "fairSharePreemptionTimeout" {
			p.apply(e, "defaultFairSharePreemptionTimeout", "", settings)
		}
	}
	for _, e := range elements {
		switch e.Name {
		case "queue", "pool":
			queues = append(queues, e)
		case "user":
			p.readUser(e)
		case "queuePlacementPolicy":
			p.readPlacement(e)
		case "defaultQueueSchedulingMode":
			p.apply(e, "defaultQueueSchedulingPolicy", "", settings)
		case "fairSharePreemptionTimeout":
		default:
			p.apply(e, e.Name, "", settings)
		}
	}
	for _, e := range queues {
		switch {
		case !strings.EqualFold(conf.Trim(e.Attrs["name"]), "root"):
			p.readChild(&p.config.Root, "root", e)
		case len(queues) == 1:
			p.readFairQueue(&p.config.Root, "root", e)
		default:
			p.faults = append(p.faults, e.Errorf("no other queue may stand beside the root queue: move the others inside it"))
		}
	}
}

// flatten returns a file's elements, with those of included files in their places.
func flatten(e *conf.Element) []*conf.Element {
	var elements []*conf.Element
	for _, child := range e.Children {
		if child.Name == "allocations" {
			elements = append(elements, flatten(child)...)
		} else {
			elements = append(elements, child)
		}
	}
	return elements
}

func (p *parser) readUser(user *conf.Element) {
	name := conf.Trim(user.Attrs["name"])
	if name == "" {
		p.WarnAt(user.Position, "<user>", `has no effect without name="..."`)
		return
	}
	var limit *int
	for _, e := range user.Children {
		p.apply(e, e.Name, fmt.Sprintf(" of user %q", name), map[string]setter{"maxRunningApps": setOptional(&limit, parseCount)})
	}
	if limit != nil {
		put(&p.config.UsersRunning, name, *limit)
	}
}

// apply stores an element under a setting's name. The owner completes that name in messages.
func (p *parser) apply(e *conf.Element, name, owner string, settings map[string]setter) {
	store, known := settings[name]
	text := conf.Trim(e.Text)
	switch {
	case !known:
		p.warnOfElement(e, settings)
	case text == "":
		p.WarnAt(e.Position, name+owner, "is empty, so it has no effect")
	default:
		p.place(e, name+owner)
		if err := store(text); err != nil {
			p.faults = append(p.faults, e.Errorf("%s = %.200q: %w", conf.Printable(name+owner), text, err))
		}
	}
}

func (p *parser) place(e *conf.Element, subject string) {
	if earlier, repeated := p.places[subject]; repeated {
		p.WarnAt(earlier, subject, "has no effect, since it is set again at line %d", e.Line)
	}
	p.places[subject] = e.Position
}

func (p *parser) resources(text string) (scheduler.Amounts, error) {
	return parseResources(text, p.config.Types)
}

func (p *parser) vector(text string) (resource.Vector, error) {
	return parseVector(text, p.config.Types)
}

func parseCount(text string) (int, error) {
	n, err := conf.ParseInt(text)
	return int(max(math.MinInt32, min(n, math.MaxInt32))), err
}

func parseSeconds(text string) (time.Duration, error) {
	n, err := conf.ParseInt(text)
	if n < 0 { // never
		n = math.MaxInt64
	}
	return wire.Duration(n, time.Second), err
}

func parseAMShare(text string) (float64, error) {
	share, err := conf.ParseFloat(text)
	return min(share, 1), err
}

func parseThreshold(text string) (float64, error) {
	threshold, err := conf.ParseFloat(text)
	return max(0, min(threshold, 1)), err
}

func parseOrder(text string) (scheduler.Order, error) {
	switch strings.ToLower(className(text)) {
	case "fifo", "fifopolicy":
		return scheduler.OrderFIFO, nil
	case "fair", "fairsharepolicy":
		return scheduler.OrderFair, nil
	case "drf", "dominantresourcefairnesspolicy":
		return scheduler.OrderDRF, nil
	}
	return scheduler.OrderDefault, errors.New("must be fair, drf or fifo")
}
