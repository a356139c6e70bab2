package queueconf

import (
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

const flexible = ".auto-queue-creation-v2."

// auto reads how queues are created below path, or returns nil if they are not.
func (p *parser) auto(path string) *scheduler.AutoConfig {
	prefix := capacityPrefix + path
	legacy := p.Bool(prefix+".auto-create-child-queue.enabled", false)
	if p.Bool(prefix+flexible+"enabled", false) {
		if legacy {
			p.Fail(prefix+".auto-create-child-queue.enabled", "cannot be combined with auto-queue-creation-v2.enabled: choose one")
		}
		auto := p.templates(path)
		auto.Parent.Auto = p.templates(path + ".*")
		return auto
	}
	if !legacy {
		return nil
	}
	return &scheduler.AutoConfig{
		MaxQueues: p.int(prefix+".auto-create-child-queue.max-queues", 0),
		Leaf:      p.queueSettings(scope{prefix + ".leaf-queue-template."}, false),
	}
}

func (p *parser) templates(path string) *scheduler.AutoConfig {
	leaves := templateScope(path, "leaf-template.")
	auto := &scheduler.AutoConfig{
		Flexible:  true,
		MaxQueues: p.int(capacityPrefix+path+flexible+"max-queues", 0),
		Leaf:      p.queueSettings(leaves, false),
		Parent:    p.queueSettings(templateScope(path, "parent-template."), true),
	}
	// These queues have no user limit factor unless their own template gives one.
	auto.Leaf.UserLimitFactor = optional(p, p.key(leaves, "user-limit-factor"), p.float)
	return auto
}

// templateScope lists the templates of one kind and then the common ones, each
// for path and then for path with more and more of its end replaced by *.
func templateScope(path, kind string) scope {
	const maxWildcards = 2 // Hadoop's maximum-queue-depth
	parts, paths := strings.Split(path, "."), []string{path}
	for i := len(parts) - 1; i > 0 && i >= len(parts)-maxWildcards; i-- {
		parts[i] = "*"
		paths = append(paths, strings.Join(parts, "."))
	}
	paths = slices.Compact(paths)
	var s scope
	for _, template := range [...]string{kind, "template."} {
		for _, path := range paths {
			s = append(s, capacityPrefix+path+flexible+template)
		}
	}
	return s
}
