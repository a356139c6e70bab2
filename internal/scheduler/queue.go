package scheduler

import (
	"cmp"
	"maps"
	"math"
)

// tree is the queues that one configuration describes, and those created since.
type tree struct {
	cfg     *Config
	root    *queue
	byPath  map[string]*queue
	byName  map[string][]*queue
	created int64
}

type queue struct {
	QueueConfig // with what it inherits filled in
	path        string
	parent      *queue
	children    []*queue
	leaf, auto  bool
	seq         int64
	accounts    []*account // by partition

	gate               // the applications that run at or below it
	live, admitted int // those that have not ended, and those that the limits have let in

	// For a leaf.
	apps      list[app]
	masters   list[app] // those charged for a master
	unstarted []*app    // those that wait for a master's container, by turn
}

func newTree(cfg *Config) *tree {
	t := &tree{cfg: cfg, byPath: map[string]*queue{}, byName: map[string][]*queue{}}
	t.root = t.graft(nil, cfg.Root)
	return t
}

// graft adds a queue and its configured children.
func (t *tree) graft(parent *queue, cfg QueueConfig) *queue {
	t.created++
	q := &queue{QueueConfig: cfg, path: cfg.Name, parent: parent, leaf: parent != nil && !cfg.isParent(), seq: t.created}
	if parent == nil {
		q.inherit(&QueueConfig{Labels: []string{"*"}})
		everyone := &ACL{Everyone: true}
		q.Submit, q.Administer = cmp.Or(q.Submit, everyone), cmp.Or(q.Administer, everyone)
		q.limit = valueOr(q.MaxRunning, math.MaxInt)
	} else {
		q.path = parent.path + "." + cfg.Name
		q.inherit(&parent.QueueConfig)
		q.limit = valueOr(cmp.Or(q.MaxRunning, t.cfg.QueueRunning), math.MaxInt)
		parent.children = append(parent.children, q)
	}
	q.Order = t.orderOf(q)
	t.byPath[q.path] = q
	t.byName[q.Name] = append(t.byName[q.Name], q)
	for _, child := range cfg.Children {
		t.graft(q, child)
	}
	return q
}

func (q *QueueConfig) inherit(parent *QueueConfig) {
	q.Stopped = q.Stopped || parent.Stopped
	q.SizeBasedWeight = q.SizeBasedWeight || parent.SizeBasedWeight
	if q.Labels == nil {
		q.Labels = parent.Labels
	}
	if q.DefaultLabel == "" && admitsLabel(q.Labels, parent.DefaultLabel) {
		q.DefaultLabel = parent.DefaultLabel
	}
	if len(parent.UserWeights) > 0 {
		weights := maps.Clone(parent.UserWeights)
		maps.Copy(weights, q.UserWeights)
		q.UserWeights = weights
	}
	for i := range q.MaxAllocation {
		q.MaxAllocation[i] = cmp.Or(q.MaxAllocation[i], parent.MaxAllocation[i])
	}
	q.DefaultLifetime = cmp.Or(q.DefaultLifetime, parent.DefaultLifetime)
	q.MaxLifetime = cmp.Or(q.MaxLifetime, parent.MaxLifetime)
	q.MaxWait = cmp.Or(q.MaxWait, parent.MaxWait)
	q.NoPreemption = cmp.Or(q.NoPreemption, parent.NoPreemption)
	q.MinShareTimeout = cmp.Or(q.MinShareTimeout, parent.MinShareTimeout)
	q.FairShareTimeout = cmp.Or(q.FairShareTimeout, parent.FairShareTimeout)
	q.FairShareThreshold = cmp.Or(q.FairShareThreshold, parent.FairShareThreshold)
}

// orderOf returns the order that q really has: one that does not suit it gives way to the default.
func (t *tree) orderOf(q *queue) Order {
	switch t.cfg.Policy {
	case Fair:
		if order := cmp.Or(q.Order, t.cfg.Order); order == OrderDRF || order == OrderFIFO && q.leaf {
			return order
		}
		return OrderFair
	case Capacity:
		if q.leaf && (q.Order == OrderFair || q.Order == OrderDRF) {
			return q.Order
		}
		if !q.leaf && (q.Order == OrderPriority || q.Order == OrderDefault && q.parent != nil && q.parent.Order == OrderPriority) {
			return OrderPriority
		}
	case FIFO:
	}
	if q.leaf {
		return OrderFIFO
	}
	return OrderDefault
}

// find returns the queue with a full path, a path below the root, or an unambiguous name.
func (t *tree) find(name string) *queue {
	if q := t.byPath[name]; q != nil {
		return q
	}
	if named := t.byName[name]; len(named) == 1 {
		return named[0]
	}
	return t.byPath["root."+name]
}

func (t *tree) leaf(path string) *queue {
	if q := t.byPath[path]; q != nil && q.leaf {
		return q
	}
	return nil
}

// leaves yields the leaves at or below q.
func (q *queue) leaves(yield func(*queue) bool) { q.walk(yield) }

func (q *queue) walk(yield func(*queue) bool) bool {
	if q.leaf {
		return yield(q)
	}
	for _, child := range q.children {
		if !child.walk(yield) {
			return false
		}
	}
	return true
}

// firstLeaf returns the first leaf at or below q, or nil.
func (q *queue) firstLeaf() *queue {
	for leaf := range q.leaves {
		return leaf
	}
	return nil
}
