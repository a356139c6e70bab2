// Package queueconf reads the scheduler's configuration: its keys in the site
// files, and capacity-scheduler.xml or the Fair scheduler's allocation file.
//
// Everything that the result depends on is first gathered into a snapshot. The
// manager stores that, and falls back on it when the files are invalid.
package queueconf

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// Load returns the valid configuration that site and the files beside it
// describe, and a snapshot for [Restore]. Warnings come even with an error.
func Load(site *conf.Config) (config scheduler.Config, snapshot []byte, warnings []conf.Warning, err error) {
	p := newParser(site.All())
	unreadable := p.gather(site)
	config, err = p.parse() // even so, to ask for the site's keys
	if unreadable != nil {
		config, err = scheduler.Config{}, unreadable
	} else {
		p.warnOfUnread()
	}
	if err == nil {
		snapshot, err = p.snapshot()
	}
	// What was read here has an effect, though it was read from a copy.
	asker := site.Reader()
	for key := range p.keys.Asked() {
		if !Covers(key) {
			asker.Has(key)
		}
	}
	return config, snapshot, p.keys.Warnings(), err
}

// Covers reports whether [Load] itself warns when this key has no effect.
func Covers(key string) bool {
	return strings.HasPrefix(key, capacityPrefix) || strings.HasPrefix(key, fairPrefix)
}

// Restore returns the configuration of a snapshot, and reads no file.
func Restore(snapshot []byte) (scheduler.Config, error) {
	var s stored
	if len(snapshot) > maxSnapshotBytes || json.Unmarshal(snapshot, &s) != nil || s.Version == 0 {
		return scheduler.Config{}, errors.New("the stored queue configuration is damaged")
	}
	if s.Version > snapshotVersion {
		return scheduler.Config{}, fmt.Errorf("the stored queue configuration has format %d, and this Bobbin reads up to %d: use a newer one", s.Version, snapshotVersion)
	}
	p := newParser(nil)
	for key, value := range s.Keys {
		p.keys.Set(key, value)
	}
	p.allocations = s.Allocations
	return p.parse()
}

const (
	snapshotVersion  = 1
	maxSnapshotBytes = 8 << 20
)

// stored is a snapshot. It keeps the operator's text rather than a
// [scheduler.Config], so that type can change without a new format. It keeps no
// places, so a new comment in a file leaves it as it was.
type stored struct {
	Version     int               `json:"version"`
	Keys        map[string]string `json:"keys"` // those that were read, expanded
	Allocations *conf.Element     `json:"allocations,omitempty"`
}

func (p *parser) snapshot() ([]byte, error) {
	s := stored{Version: snapshotVersion, Keys: map[string]string{}, Allocations: p.allocations}
	for key := range p.keys.Asked() {
		if property, set := p.keys.Lookup(key); set {
			s.Keys[key] = property.Value
		}
	}
	snapshot, err := json.Marshal(s)
	if len(snapshot) > maxSnapshotBytes {
		return nil, fmt.Errorf("the queue configuration takes %d bytes, over the limit of %d MiB: have queues created on demand", len(snapshot), maxSnapshotBytes>>20)
	}
	return snapshot, err
}
