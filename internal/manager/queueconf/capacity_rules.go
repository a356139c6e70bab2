package queueconf

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

const (
	keyMappings    = capacityPrefix + "queue-mappings"
	keyAppMappings = "yarn.scheduler.queue-placement-rules.app-name"
	keyRulesFormat = capacityPrefix + "mapping-rule-format"
	keyRulesJSON   = capacityPrefix + "mapping-rule-json"
	keyRulesFile   = capacityPrefix + "mapping-rule-json-file"
)

func (p *parser) rulesAreJSON() bool {
	format := strings.ToLower(p.String(keyRulesFormat, "legacy"))
	if format != "legacy" && format != "json" {
		p.Fail(keyRulesFormat, "must be legacy or json")
	}
	return format == "json"
}

func (p *parser) readMappings() {
	c := &p.config
	c.RulesOverride = p.Bool(keyMappings+"-override.enable", false)
	idle, format := []string{keyRulesJSON, keyRulesFile}, "json"
	if p.rulesAreJSON() {
		idle, format = []string{keyMappings, keyAppMappings}, "legacy"
		property, _ := p.keys.Lookup(keyRulesJSON)
		p.places[keyMappings] = property.Position
		var err error
		if c.Rules, err = parseJSONRules(p.String(keyRulesJSON, "{}")); err != nil {
			p.faults = append(p.faults, property.Errorf("%s: %w", keyRulesJSON, err))
		}
	} else {
		c.Rules = append(p.legacyRules(keyMappings, "", "u:USER:QUEUE or g:GROUP:QUEUE"), p.legacyRules(keyAppMappings, "a:", "NAME:QUEUE")...)
	}
	for _, key := range idle {
		if p.isSet(key) {
			p.Warn(key, "has no effect unless %s is %s", keyRulesFormat, format)
		}
	}
}

// legacyRules reads a list of KIND:SOURCE:QUEUE, where the key may imply the kind.
func (p *parser) legacyRules(key, impliedKind, form string) []scheduler.Rule {
	var rules []scheduler.Rule
	for _, mapping := range p.Strings(key) {
		parts := strings.Split(impliedKind+mapping, ":")
		for i := range parts {
			parts[i] = conf.Trim(parts[i])
		}
		if len(parts) != 3 || slices.Contains(parts, "") || impliedKind == "" && parts[0] != "u" && parts[0] != "g" {
			p.Fail(key, "%q is not a mapping: write %s, with commas between", mapping, form)
			continue
		}
		rule := scheduler.Rule{Queue: parts[2], Create: true, Otherwise: scheduler.PlaceDefault}
		switch kind, source := parts[0], parts[1]; {
		case kind == "u" && source != "%user":
			rule.User = source
		case kind == "g":
			rule.Group = source
		case kind == "a" && source != "%application":
			rule.AppName = source
		}
		rules = append(rules, rule)
	}
	return rules
}

type jsonRule struct {
	Type, Matches, Policy, ParentQueue, FallbackResult, Value, CustomPlacement string

	Create *bool
}

func parseJSONRules(text string) ([]scheduler.Rule, error) {
	var file struct{ Rules []jsonRule }
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&file); err != nil {
		return nil, fmt.Errorf(`not JSON of the form {"rules": [...]}: %w`, err)
	}
	if decoder.More() {
		return nil, errors.New("text follows the end of the JSON: put every rule in one list")
	}
	var rules []scheduler.Rule
	for i, r := range file.Rules {
		rule, err := r.rule()
		if err != nil {
			return nil, fmt.Errorf("rule %d: %w", i+1, err)
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

var jsonTargets = map[string]string{
	"user": "%user", "primaryGroup": "%primary_group", "secondaryGroup": "%secondary_group", "applicationName": "%application",
	"primaryGroupUser": "%primary_group.%user", "secondaryGroupUser": "%secondary_group.%user",
}

func (r jsonRule) rule() (scheduler.Rule, error) {
	rule := scheduler.Rule{Create: r.Create == nil || *r.Create}
	switch all := r.Matches == "*" || r.Matches == "%application"; {
	case r.Matches == "":
		return rule, errors.New(`"matches" is missing: give a name, or *`)
	case all && (r.Type == "user" || r.Type == "application"):
	case r.Type == "user":
		rule.User = r.Matches
	case r.Type == "group" && !all:
		rule.Group = r.Matches
	case r.Type == "application":
		rule.AppName = r.Matches
	default:
		return rule, errors.New(`"type" must be user, group or application, and a group cannot match *`)
	}

	switch r.Policy {
	case "specified":
		rule.Queue = "%specified"
	case "custom":
		rule.Queue = r.CustomPlacement
	case "defaultQueue":
		rule.Action = scheduler.PlaceDefault
	case "setDefaultQueue":
		rule.Action, rule.Queue = scheduler.SetDefault, r.Value
	case "reject":
		rule.Action = scheduler.Reject
	default:
		target, ok := jsonTargets[r.Policy]
		if !ok {
			return rule, fmt.Errorf("%q is not a policy: use user, primaryGroup, secondaryGroup, primaryGroupUser, secondaryGroupUser, "+
				"applicationName, specified, custom, defaultQueue, setDefaultQueue or reject", r.Policy)
		}
		rule.Queue = strings.TrimPrefix(r.ParentQueue+"."+target, ".")
	}

	fallbacks := map[string]scheduler.Action{"skip": scheduler.Skip, "placeDefault": scheduler.PlaceDefault, "reject": scheduler.Reject}
	var ok bool
	if rule.Otherwise, ok = fallbacks[cmp.Or(r.FallbackResult, "skip")]; !ok {
		return rule, errors.New(`"fallbackResult" must be skip, placeDefault or reject`)
	}
	return rule, nil
}
