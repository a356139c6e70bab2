package queueconf

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

const (
	capacityFile   = "capacity-scheduler.xml"
	allocationFile = "fair-scheduler.xml"
)

// gather reads the files that the policy needs. After it, nothing touches the disk.
func (p *parser) gather(site *conf.Config) error {
	policy := p.policy()
	if path, found := beside(site, allocationFile); found && policy != scheduler.Fair {
		p.WarnAt(conf.Position{File: path}, "<allocations>", "has no effect unless %s names the FairScheduler", keyClass)
	}
	switch policy {
	case scheduler.Capacity:
		if err := p.gatherCapacity(site); err != nil {
			return err
		}
		p.gatherRules(site)
	case scheduler.Fair:
		return p.gatherAllocations(site)
	case scheduler.FIFO:
	}
	return nil
}

// beside finds a file as Hadoop would on its class path. A dangling link is
// found, so that it is reported rather than taken for the defaults.
func beside(site *conf.Config, name string) (path string, found bool) {
	if path = name; !filepath.IsAbs(name) {
		if site.Dir() == "" {
			return name, false
		}
		path = filepath.Join(site.Dir(), name)
	}
	_, err := os.Lstat(path)
	return path, !errors.Is(err, fs.ErrNotExist)
}

func (p *parser) gatherCapacity(site *conf.Config) error {
	path, found := beside(site, capacityFile)
	if !found {
		return nil
	}
	// The file overrides the site's, and may use their keys as variables.
	merged := site.Clone()
	known := len(merged.Warnings())
	if err := merged.AddFile(path); err != nil {
		return err
	}
	for _, w := range merged.Warnings()[known:] {
		p.WarnAt(w.Position, w.Key, "%s", w.Message)
	}
	all, variables := merged.All(), merged.Asked()
	for _, property := range all {
		_, asked := variables[property.Key]
		switch old, _ := site.Lookup(property.Key); {
		case strings.HasPrefix(property.Key, capacityPrefix) || property.Key == keyAppMappings:
			p.keys.Put(property)
		case old.Position == property.Position || asked && !strings.HasPrefix(property.Key, "yarn."):
		default:
			p.WarnAt(property.Position, property.Key, "has no effect in %s: %s", capacityFile, misplaced(property.Key))
		}
	}
	return nil
}

// misplaced says what to do with a key in capacity-scheduler.xml that lacks its prefix.
func misplaced(key string) string {
	switch right := RightKey(key); {
	case right == "":
		return "that file holds the keys under " + capacityPrefix + "*, and others belong in yarn-site.xml"
	case strings.HasPrefix(right, capacityPrefix):
		return "write " + conf.Printable(right)
	default:
		return "set " + conf.Printable(right) + " in yarn-site.xml"
	}
}

// gatherRules puts the text of a file of mapping rules where inline rules would be.
func (p *parser) gatherRules(site *conf.Config) {
	if !p.rulesAreJSON() || p.isSet(keyRulesJSON) || !p.isSet(keyRulesFile) {
		return
	}
	path, _ := beside(site, p.Path(keyRulesFile, ""))
	text, err := conf.ReadText(path)
	if err != nil {
		p.Fail(keyRulesFile, "%w", err)
	}
	p.keys.Put(conf.Property{Key: keyRulesJSON, Value: text, Position: conf.Position{File: path}})
}

func (p *parser) gatherAllocations(site *conf.Config) (err error) {
	const key = fairPrefix + "allocation.file"
	name := p.Path(key, allocationFile)
	switch path, found := beside(site, name); {
	case name == "": // already reported
	case found:
		p.allocations, err = conf.ReadXML(path)
	case filepath.IsAbs(name):
		p.Fail(key, "there is no such file: create it, or correct the path")
	case p.Has(key):
		p.Warn(key, "%q does not exist, so every queue has the defaults", path)
	}
	return err
}
