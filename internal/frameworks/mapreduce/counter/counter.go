// Package counter counts what a job does, under Hadoop's names.
package counter

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/text"
)

// ID names a counter as it is displayed.
type ID struct{ Group, Name string }

// Values are counters at one moment.
type Values map[ID]int64

// Add adds other's counters to v. Those of users' that v has no room for, past
// limit, are left out, and the error says so.
func (v Values) Add(other Values, limit int) error {
	var err error
	room := limit - v.users()
	for _, id := range other.sorted() {
		if _, known := v[id]; !known && !id.standard() {
			if room <= 0 {
				err = tooMany(id, limit)
				continue
			}
			room--
		}
		v[id] += other[id]
	}
	return err
}

func (v Values) users() (n int) {
	for id := range v {
		if !id.standard() {
			n++
		}
	}
	return n
}

func tooMany(id ID, limit int) error {
	return fmt.Errorf("too many counters: %q in group %q is past the limit of %d; use fewer, or raise %s", id.Name, id.Group, limit, LimitKey)
}

// sorted puts the standard counters first, in Hadoop's order, and then users' by name.
func (v Values) sorted() []ID {
	return slices.SortedFunc(maps.Keys(v), func(a, b ID) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.Group, b.Group), cmp.Compare(a.Name, b.Name))
	})
}

// String lists the counters as Hadoop does at the end of a job, safely for a terminal.
func (v Values) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "Counters: %d", len(v))
	ids := v.sorted()
	for i, id := range ids {
		if i == 0 || id.Group != ids[i-1].Group {
			fmt.Fprintf(&b, "\n\t%s", text.Line(id.Group))
		}
		fmt.Fprintf(&b, "\n\t\t%s=%d", text.Line(id.Name), v[id])
	}
	return b.String()
}

// MarshalJSON writes an object of groups, each an object of counters.
func (v Values) MarshalJSON() ([]byte, error) {
	groups := map[string]map[string]int64{}
	for id, n := range v {
		if groups[id.Group] == nil {
			groups[id.Group] = map[string]int64{}
		}
		groups[id.Group][id.Name] = n
	}
	return json.Marshal(groups)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (v *Values) UnmarshalJSON(data []byte) error {
	var groups map[string]map[string]int64
	if err := json.Unmarshal(data, &groups); err != nil {
		return err
	}
	*v = Values{}
	for group, counters := range groups {
		for name, n := range counters {
			(*v)[ID{group, name}] = n
		}
	}
	return nil
}
