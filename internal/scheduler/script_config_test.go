package scheduler

import (
	"strconv"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// line is one line of a script: a verb, perhaps a subject, and options such as mem=1024 or gang.
type line struct {
	t             failer
	verb, subject string
	options       map[string]string
}

func parseLine(t failer, text string) *line {
	words := strings.Fields(text)
	l := &line{t: t, verb: words[0], options: map[string]string{}}
	for i, word := range words[1:] {
		if key, value, ok := strings.Cut(word, "="); ok || i > 0 {
			l.options[key] = value
		} else {
			l.subject = word
		}
	}
	return l
}

// done fails on an option that nothing has read, which is a slip in the script.
func (l *line) done() {
	if len(l.options) > 0 {
		l.t.Fatalf("%s %s: unknown options %v", l.verb, l.subject, l.options)
	}
}

func (l *line) has(key string) bool {
	_, ok := l.options[key]
	delete(l.options, key)
	return ok
}

func (l *line) text(key, fallback string) string {
	if value := l.options[key]; l.has(key) {
		return value
	}
	return fallback
}

func (l *line) list(key string) []string {
	if value := l.text(key, ""); value != "" {
		return strings.Split(value, ",")
	}
	return nil
}

func parsed[T any](l *line, key string, parse func(string) (T, error)) *T {
	text := l.text(key, "")
	if text == "" {
		return nil
	}
	value, err := parse(text)
	if err != nil {
		l.t.Fatalf("%s: %v", key, err)
	}
	return &value
}

func parseFloat(text string) (float64, error) { return strconv.ParseFloat(text, 64) }

func (l *line) float(key string) *float64          { return parsed(l, key, parseFloat) }
func (l *line) count(key string) *int              { return parsed(l, key, strconv.Atoi) }
func (l *line) duration(key string) *time.Duration { return parsed(l, key, time.ParseDuration) }
func (l *line) number(key string, fallback int) int {
	return valueOr(l.count(key), fallback)
}

func (l *line) size(memoryMB, vcores int) resource.Vector {
	return resource.Vector{int64(l.number("mem", memoryMB)), int64(l.number("vcores", vcores)), int64(l.number("gpu", 0))}
}

// amounts reads 30 as a percentage, 2w as a weight and 4096mb as memory.
func (l *line) amounts(key string) Amounts {
	return valueOr(parsed(l, key, func(text string) (Amounts, error) {
		value, err := parseFloat(strings.TrimRight(text, "wmb"))
		switch {
		case strings.HasSuffix(text, "w"):
			return Weight(value), err
		case strings.HasSuffix(text, "mb"):
			return Absolute(resource.Of(int64(value), 0)), err
		default:
			return Percent(value), err
		}
	}), Amounts{})
}

func (l *line) acl(key string) *ACL {
	return parsed(l, key, func(text string) (ACL, error) {
		users, groups, _ := strings.Cut(text, "/")
		return ACL{Users: strings.Split(users, ","), Groups: strings.Split(groups, ",")}, nil
	})
}

var (
	policyNames = map[string]Policy{"fifo": FIFO, "capacity": Capacity, "fair": Fair}
	orderNames  = map[string]Order{"fifo": OrderFIFO, "fair": OrderFair, "drf": OrderDRF, "priority": OrderPriority}
	actionNames = map[string]Action{"reject": Reject, "default": PlaceDefault}
)

func parseConfig(lines []*line) Config {
	l := lines[0]
	cfg := DefaultConfig(policyNames[l.subject])
	cfg.Types, cfg.MaxPriority = gpuTypes, int32(l.number("max-priority", 0))
	cfg.ACLs, cfg.MixedCapacities, cfg.RulesOverride = l.has("acls"), l.has("mixed"), l.has("override")
	cfg.AMShare, cfg.MaxApps = valueOr(l.float("am-share"), cfg.AMShare), l.number("max-apps", cfg.MaxApps)
	cfg.UserRunning, cfg.Order = l.count("user-running"), orderNames[l.text("order", "fair")]
	cfg.Locality.NodeWait, cfg.Locality.RackWait = valueOr(l.duration("node-wait"), 0), valueOr(l.duration("rack-wait"), 0)
	cfg.Preemption.Enabled, cfg.Preemption.PerRound = l.has("preemption"), valueOr(l.float("per-round"), 1)
	if l.has("dominant") {
		cfg.Calculator = DominantCalculator
	}
	l.done()
	var root QueueConfig
	var rules []Rule
	for _, l := range lines[1:] {
		if l.verb == "rule" {
			rules = append(rules, Rule{
				Queue: l.text("queue", ""), User: l.text("user", ""), Group: l.text("group", ""), Create: l.has("create"),
				Action: actionNames[l.text("action", "")], Otherwise: actionNames[l.text("otherwise", "")],
			})
		} else {
			root.put(strings.Split(l.subject, ".")[1:], parseQueue(l))
		}
		l.done()
	}
	if root.Name = "root"; root.isParent() {
		cfg.Root = root
	}
	if rules != nil {
		cfg.Rules = rules
	}
	return cfg
}

func (q *QueueConfig) put(path []string, cfg QueueConfig) {
	if len(path) == 0 {
		*q = cfg
		return
	}
	if len(path) == 1 {
		cfg.Name = path[0]
		q.Children = append(q.Children, cfg)
		return
	}
	q.Children[len(q.Children)-1].put(path[1:], cfg)
}

func parseQueue(l *line) QueueConfig {
	q := QueueConfig{
		Capacity: l.amounts("capacity"), Max: l.amounts("max"), Weight: l.float("weight"), AMShare: l.float("am-share"),
		Parent: l.has("parent"), Stopped: l.has("stopped"), Order: orderNames[l.text("order", "")], Priority: int32(l.number("priority", 0)),
		UserLimitPercent: l.float("user-percent"), UserLimitFactor: l.float("user-factor"),
		MaxApps: l.count("max-apps"), MaxRunning: l.count("running"), MaxAllocation: resource.Of(int64(l.number("max-container", 0)), 0),
		Labels: l.list("labels"), DefaultLabel: l.text("default-label", ""), Submit: l.acl("submit"), Administer: l.acl("administer"),
		DefaultLifetime: valueOr(l.duration("lifetime"), 0), MaxLifetime: valueOr(l.duration("max-lifetime"), 0),
		MaxWait: valueOr(l.duration("max-wait"), 0), MinShareTimeout: l.duration("min-timeout"), FairShareTimeout: l.duration("fair-timeout"),
		FairShareThreshold: l.float("threshold"),
	}
	if weight := l.float("bob-weight"); weight != nil {
		q.UserWeights = map[string]float64{"bob": *weight}
	}
	if share := l.amounts("ssd-capacity"); share != noAmounts {
		q.ByLabel = map[string]QueueLabelConfig{"ssd": {Capacity: share}}
	}
	if l.has("no-preemption") {
		q.NoPreemption = new(true)
	}
	if kind := l.text("auto", ""); kind != "" {
		q.Auto = &AutoConfig{Flexible: kind == "v2", MaxQueues: l.number("max-queues", 0), Leaf: QueueConfig{Capacity: l.amounts("leaf-capacity")}}
	}
	return q
}
