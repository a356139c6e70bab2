package queueconf

import (
	"cmp"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

const (
	keyUndeclared = fairPrefix + "allow-undeclared-pools"
	keyUserQueue  = fairPrefix + "user-as-default-queue"
)

// implicitRules returns the rules that hold without a <queuePlacementPolicy>.
func (p *parser) implicitRules() []scheduler.Rule {
	create, byUser := p.Bool(keyUndeclared, true), p.Bool(keyUserQueue, true)
	rules := []scheduler.Rule{{Queue: "%specified", Create: create}}
	if byUser {
		rules = append(rules, scheduler.Rule{Queue: "root.%user", Create: create})
	}
	if !byUser || !create {
		rules = append(rules, scheduler.Rule{Queue: "root.default", Create: true})
	}
	return rules
}

func (p *parser) readPlacement(policy *conf.Element) {
	p.place(policy, policy.Name)
	elements := p.rulesIn(policy)
	if len(elements) == 0 {
		p.WarnAt(policy.Position, policy.Name, "holds no <rule>, so it has no effect")
		return
	}
	for _, key := range [...]string{keyUndeclared, keyUserQueue} {
		if p.Has(key) {
			p.Warn(key, "has no effect, since the allocation file has a <queuePlacementPolicy>")
		}
	}
	p.config.Rules = nil
	ended := false
	for _, e := range elements {
		if ended {
			p.WarnAt(e.Position, "<rule>", "is never reached, since an earlier rule takes every application: move it up, or give that one create=\"false\"")
		}
		rule, terminal := p.fairRule(e)
		p.config.Rules, ended = append(p.config.Rules, rule), ended || terminal
	}
	if !ended {
		p.WarnAt(policy.Position, policy.Name, `refuses an application that no rule places: end with <rule name="default"/> or <rule name="reject"/>`)
	}
}

func (p *parser) rulesIn(parent *conf.Element) []*conf.Element {
	var rules []*conf.Element
	for _, e := range parent.Children {
		if strings.EqualFold(e.Name, "rule") {
			rules = append(rules, e)
		} else {
			p.WarnAt(e.Position, "<"+e.Name+">", "has no effect: only <rule> belongs here")
		}
	}
	return rules
}

// groupings holds the rules that name one level of a path, and may have a parent rule within them.
var groupings = map[string]string{
	"user": "%user", "nestedUserQueue": "%user", "primaryGroup": "%primary_group", "secondaryGroupExistingQueue": "%secondary_group",
}

// fairRule also reports whether the rule takes every application.
func (p *parser) fairRule(e *conf.Element) (rule scheduler.Rule, terminal bool) {
	fail := func(problem string) {
		p.faults = append(p.faults, e.Errorf("<rule name=%.80q>: %s", e.Attrs["name"], problem))
	}
	create := strings.ToLower(cmp.Or(conf.Trim(e.Attrs["create"]), "true"))
	if create != "true" && create != "false" {
		fail(`create must be "true" or "false"`)
	}
	rule.Create = create == "true"

	name, inner := conf.Trim(e.Attrs["name"]), p.rulesIn(e)
	level, nests := groupings[name]
	switch {
	case len(inner) > 0 && !nests:
		fail("only user, nestedUserQueue, primaryGroup and secondaryGroupExistingQueue may hold another rule")
	case name == "reject":
		return scheduler.Rule{Action: scheduler.Reject}, true
	case name == "specified":
		rule.Queue = "%specified"
	case name == "default":
		rule.Queue = "root." + strings.TrimPrefix(cmp.Or(conf.Trim(e.Attrs["queue"]), "default"), "root.")
		terminal = true
	case !nests:
		fail("the rules are specified, user, primaryGroup, secondaryGroupExistingQueue, nestedUserQueue, default and reject")
	case len(inner) > 0:
		parent, always := p.fairRule(inner[len(inner)-1])
		if parent.Action == scheduler.Reject {
			fail("reject cannot name a parent queue")
		}
		rule.Queue, rule.CreateParent = parent.Queue+"."+level, parent.Create
		terminal = always && parent.Create && rule.Create && level != "%secondary_group"
	case name == "nestedUserQueue":
		fail(`needs a rule within it that names the parent queue, such as <rule name="primaryGroup"/>`)
	default:
		rule.Queue = "root." + level
		terminal = rule.Create && level != "%secondary_group"
	}
	return rule, terminal
}
