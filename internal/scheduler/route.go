package scheduler

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

var ruleVariables = []string{"%user", "%primary_group", "%secondary_group", "%application", "%default", "%specified"}

const defaultQueue = "default"

// route returns the leaf for a submission, which it may have created.
func (t *tree) route(sub *Submission) (*queue, error) {
	if t.cfg.Policy == FIFO {
		return t.root.firstLeaf(), nil
	}
	r := router{tree: t, sub: sub, asked: cmp.Or(strings.TrimSpace(sub.Queue), defaultQueue), fallback: t.fullPath(defaultQueue)}
	var failure error
	if t.cfg.Policy == Fair || t.cfg.RulesOverride || r.asked == defaultQueue {
		for _, rule := range t.cfg.Rules {
			q, final, err := r.apply(rule)
			if final {
				return q, r.refusal(err)
			}
			failure = cmp.Or(failure, err)
		}
	}
	if t.cfg.Policy == Fair {
		return nil, r.refusal(cmp.Or(failure, errors.New("no rule applies")))
	}
	if len(t.byName[r.asked]) > 1 && t.find(r.asked) == nil {
		return nil, fmt.Errorf("several queues are named %q: give the full path", r.asked)
	}
	return t.reach(t.fullPath(r.asked), Rule{Create: strings.Contains(r.asked, ".")})
}

// router applies the placement rules to one submission.
type router struct {
	*tree
	sub      *Submission
	asked    string
	fallback string // what %default stands for
}

func (r *router) refusal(cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("the placement rules (%s) give user %q no queue: %w", keyRules.key(r.cfg.Policy, ""), r.sub.User.Name, cause)
}

// apply tries one rule. Unless its answer is final, the next rule has a turn.
func (r *router) apply(rule Rule) (q *queue, final bool, err error) {
	user := r.sub.User
	if rule.User != "" && rule.User != user.Name || rule.AppName != "" && rule.AppName != r.sub.Name ||
		rule.Group != "" && !slices.Contains(user.Groups, rule.Group) {
		return nil, false, nil
	}
	if r.cfg.Policy == Fair && rule.Queue == "%specified" && !validPath(r.asked) {
		return nil, true, fmt.Errorf("%.300q is not a queue name: each part between dots must be printable and not empty", r.asked)
	}
	action := rule.Action
	if action == Place || action == SetDefault {
		path, ok := r.expand(rule.Queue)
		if action == SetDefault {
			r.fallback = cmp.Or(path, r.fallback)
			return nil, false, nil
		}
		if ok {
			if q, err = r.reach(path, rule); err == nil {
				return q, true, nil
			}
		}
		action = rule.Otherwise
	}
	switch action {
	case PlaceDefault:
		q, err = r.reach(r.fallback, Rule{})
		return q, true, err
	case Reject:
		return nil, true, cmp.Or(err, errors.New("a rule rejects the application"))
	default:
		return nil, false, err
	}
}

func validPath(path string) bool {
	for name := range strings.SplitSeq(path, ".") {
		if !validName(name) {
			return false
		}
	}
	return true
}

// expand fills in a rule's variables and returns a full path, unless one has no value.
func (r *router) expand(target string) (string, bool) {
	parts, groups := strings.Split(target, "."), r.sub.User.Groups
	for i, part := range parts {
		value := ""
		switch part {
		case "%user":
			value = queueName(r.sub.User.Name)
		case "%application":
			value = queueName(r.sub.Name)
		case "%default":
			value = r.fallback
		case "%specified":
			if r.asked != defaultQueue {
				value = r.asked
			}
		case "%primary_group":
			if len(groups) > 0 {
				value = queueName(groups[0])
			}
		case "%secondary_group":
			for _, group := range groups[min(1, len(groups)):] {
				if r.byPath[r.fullPath(strings.Join(append(parts[:i:i], queueName(group)), "."))] != nil {
					value = queueName(group)
					break
				}
			}
		default:
			value = part
		}
		if parts[i] = value; value == "" {
			return "", false
		}
	}
	return r.fullPath(strings.Join(parts, ".")), true
}

// queueName keeps a user's or a group's name to one part of a path, as Hadoop does.
func queueName(name string) string { return strings.ReplaceAll(strings.TrimSpace(name), ".", "_dot_") }

// fullPath completes a path. Under Capacity it may start with any queue's unambiguous name.
func (t *tree) fullPath(path string) string {
	first, _, _ := strings.Cut(path, ".")
	if first == "root" {
		return path
	}
	if q := t.find(first); q != nil && t.cfg.Policy == Capacity {
		return q.path + path[len(first):]
	}
	return "root." + path
}

// reach returns the leaf at a full path, and creates it if the rule allows.
func (t *tree) reach(path string, rule Rule) (*queue, error) {
	if q := t.leaf(path); q != nil {
		return q, nil
	}
	if !rule.Create {
		return nil, fmt.Errorf("there is no leaf queue %.300q: `bobbin config check` prints the queues", path)
	}
	nested := t.cfg.Policy == Fair && strings.HasSuffix(rule.Queue, ".%user")
	return t.create(path, rule.CreateParent || !nested)
}

// shelter returns a leaf for an application that must keep running: the one at
// path, created again if need be, else one of the same name, else the default, else any.
func (s *Scheduler) shelter(path string) *queue {
	if q, err := s.reach(s.fullPath(path), Rule{Create: true}); err == nil {
		return s.open(q)
	}
	for _, name := range [...]string{path[strings.LastIndexByte(path, '.')+1:], defaultQueue, "root"} {
		if q := s.find(name); q != nil && q.firstLeaf() != nil {
			return q.firstLeaf()
		}
	}
	q := s.root
	for len(q.children) > 0 {
		q = q.children[0]
	}
	q = s.graft(q, s.template(q, defaultQueue, true))
	q.auto = true
	return s.open(q)
}
