package queueconf

import (
	"maps"
	"slices"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// Asked returns the keys that a site's scheduler asks for, each with its default. It reads no file.
func Asked(site *conf.Config) (map[string]string, error) {
	p := newParser(site.All())
	_, err := p.parse()
	if p.config.Policy == scheduler.Fair {
		err = p.gatherAllocations(site)
	}
	return p.keys.Asked(), err
}

// Elements returns the settings of the Fair scheduler's file: those of the whole, and those of a queue.
func Elements() (ofFile, ofQueue []string) {
	p := newParser(nil)
	return slices.Sorted(maps.Keys(p.topSettings())), slices.Sorted(maps.Keys(p.fairSettings(new(scheduler.QueueConfig))))
}
