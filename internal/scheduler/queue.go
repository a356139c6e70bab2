package scheduler

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/resource"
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

// Bounds on queues created on demand, whose names users choose.
const (
	maxQueues          = 100_000
	maxDepth           = 16
	defaultMaxChildren = 1000
)

// nearest returns the last queue that exists along a full path, and the names that remain.
func (t *tree) nearest(path string) (*queue, []string) {
	q, names := t.root, strings.SplitN(path, ".", maxDepth+1)[1:]
	for len(names) > 0 && t.byPath[q.path+"."+names[0]] != nil {
		q, names = t.byPath[q.path+"."+names[0]], names[1:]
	}
	return q, names
}

// create adds a leaf at a full path that does not exist, and its parents if withParents.
func (t *tree) create(path string, withParents bool) (*queue, error) {
	q, names := t.nearest(path)
	if err := t.mayCreate(q, names, withParents); err != nil {
		return nil, fmt.Errorf("queue %.300q is not a leaf queue, and cannot be created: %w", path, err)
	}
	for i, name := range names {
		q = t.graft(q, t.template(q, name, i == len(names)-1))
		q.auto = true
	}
	return q, nil
}

func (t *tree) mayCreate(parent *queue, names []string, withParents bool) error {
	for _, name := range names {
		if !validName(name) {
			return fmt.Errorf("%.300q is not a queue name", name)
		}
	}
	switch auto := parent.Auto; {
	case len(names) == 0:
		return fmt.Errorf("%s is a parent queue", parent.path)
	case parent.leaf:
		return fmt.Errorf("%s is a leaf queue", parent.path)
	case len(t.byPath) >= maxQueues:
		return fmt.Errorf("the cluster has its limit of %d queues", maxQueues)
	case len(names) > 1 && !withParents:
		return fmt.Errorf("%s has no queue %q", parent.path, names[0])
	case t.cfg.Policy == Fair:
		return nil
	case auto == nil:
		return fmt.Errorf("%s does not create queues (%s)", parent.path, keyAutoCreate.key(Capacity, parent.path))
	case len(names) > 2 || len(names) == 2 && (!auto.Flexible || parent.auto):
		return fmt.Errorf("it is too far below %s", parent.path)
	case len(parent.children) >= cmp.Or(auto.MaxQueues, defaultMaxChildren):
		return fmt.Errorf("%s has reached its max-queues of %d", parent.path, len(parent.children))
	default:
		return nil
	}
}

// template returns the configuration of a queue created on demand.
func (t *tree) template(parent *queue, name string, leaf bool) QueueConfig {
	cfg := QueueConfig{Max: parent.ChildMax}
	if auto := parent.Auto; t.cfg.Policy == Capacity && auto != nil {
		if cfg = auto.Parent; leaf {
			cfg = auto.Leaf
		}
		if auto.Flexible && cfg.Capacity[resource.Memory].Unit == Unset {
			cfg.Capacity = Weight(1)
		}
		if auto.Flexible && leaf {
			cfg.UserLimitFactor, cfg.AMShare = cmp.Or(cfg.UserLimitFactor, new(-1.0)), cmp.Or(cfg.AMShare, new(1.0))
		}
	}
	cfg.Name, cfg.Children, cfg.Parent = name, nil, !leaf
	if leaf {
		cfg.Auto = nil
	} else {
		cfg.Auto = cmp.Or(cfg.Auto, &AutoConfig{Flexible: true})
	}
	return cfg
}

// firstLeaf returns the first leaf at or below q, or nil.
func (q *queue) firstLeaf() *queue {
	if q.leaf {
		return q
	}
	for _, child := range q.children {
		if leaf := child.firstLeaf(); leaf != nil {
			return leaf
		}
	}
	return nil
}

// open gives a queue that has just been created its share.
func (s *Scheduler) open(q *queue) *queue {
	if q.accounts == nil {
		top := q
		for top.accounts == nil {
			top = top.parent
		}
		s.childrenChanged(top)
	}
	return q
}

// prune removes q, and then its parents, if they were created on demand and are empty.
func (s *Scheduler) prune(q *queue) {
	top := q
	for ; top.auto && top.apps.len == 0 && len(top.children) == 0; top = top.parent {
		top.parent.children = without(top.parent.children, top)
		delete(s.byPath, top.path)
		if s.byName[top.Name] = without(s.byName[top.Name], top); len(s.byName[top.Name]) == 0 {
			delete(s.byName, top.Name)
		}
	}
	if top != q {
		s.childrenChanged(top)
	}
}

func (s *Scheduler) childrenChanged(q *queue) {
	for _, a := range q.accounts {
		s.apportion(a)
		if s.cfg.Policy == Capacity { // elsewhere a queue's limits owe nothing to its siblings
			s.reopen(a)
		}
	}
}
