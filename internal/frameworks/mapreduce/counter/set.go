package counter

import (
	"maps"
	"strings"
	"sync"
)

// The bounds on users' counters. The standard ones are few, and always have room.
const (
	LimitKey     = "mapreduce.job.counters.max"
	DefaultLimit = 120

	maxGroupBytes = 128
	maxNameBytes  = 64
)

// Set is the counters of a running task. It is safe for concurrent use, and its
// zero value is empty.
type Set struct {
	mu     sync.Mutex
	values Values
	users  int
}

// Add adds to one of the standard counters.
func (s *Set) Add(id ID, n int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.add(id, n)
}

// AddUser adds to a counter that a user named, unless it would be one more than
// limit. Long names are cut short, as in Hadoop.
func (s *Set) AddUser(group, name string, n int64, limit int) error {
	id := ID{clip(group, maxGroupBytes), clip(name, maxNameBytes)}
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, known := s.values[id]; !known && !id.standard() {
		if s.users >= limit {
			return tooMany(id, limit)
		}
		s.users++
	}
	s.add(id, n)
	return nil
}

func (s *Set) add(id ID, n int64) {
	if s.values == nil {
		s.values = Values{}
	}
	s.values[id] += n
}

// Values returns a copy of the counters.
func (s *Set) Values() Values {
	s.mu.Lock()
	defer s.mu.Unlock()
	values := Values{}
	maps.Copy(values, s.values)
	return values
}

// clip returns valid UTF-8, so that a name is the same after a trip through JSON.
func clip(name string, maxBytes int) string {
	name = strings.ToValidUTF8(name, "\uFFFD")
	if len(name) > maxBytes {
		name = strings.ToValidUTF8(name[:maxBytes], "")
	}
	return name
}
