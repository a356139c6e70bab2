package scheduler

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/resource"
)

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
