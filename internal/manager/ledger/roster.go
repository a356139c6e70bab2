package ledger

import (
	"maps"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/manager/storepb"
)

var rosterKey = []byte("roster") // in clusterTable

func encodeRoster(r core.Roster) *storepb.Roster {
	return &storepb.Roster{
		Include: wire.Each(slices.Sorted(maps.Keys(r.Hosts.Include)), func(host string) []byte { return []byte(host) }),
		Exclude: wire.Each(slices.Sorted(maps.Keys(r.Hosts.Exclude)), func(host string) *storepb.Exclusion {
			m := &storepb.Exclusion{Host: []byte(host)}
			if timeout := r.Hosts.Exclude[host]; timeout != nil {
				m.TimeoutMs = new(timeout.Milliseconds())
			}
			return m
		}),
		Drains:  encodeTerms(r.Drains),
		Leaving: encodeTerms(r.Leaving),
	}
}

func decodeRoster(m *storepb.Roster) core.Roster {
	return core.Roster{
		Hosts: core.Hosts{
			Include: keyed(m.GetInclude(), func(host []byte) (string, bool) { return string(host), true }),
			Exclude: keyed(m.GetExclude(), func(e *storepb.Exclusion) (host string, timeout *time.Duration) {
				if e.TimeoutMs != nil {
					timeout = new(time.Duration(e.GetTimeoutMs()) * time.Millisecond)
				}
				return string(e.GetHost()), timeout
			}),
		},
		Drains:  keyed(m.GetDrains(), decodeTerm),
		Leaving: keyed(m.GetLeaving(), decodeTerm),
	}
}

func encodeTerms(terms map[id.Node]core.Term) []*storepb.Term {
	return wire.Each(slices.SortedFunc(maps.Keys(terms), id.Node.Compare), func(node id.Node) *storepb.Term {
		return &storepb.Term{Node: wire.EncodeNode(node), SinceMs: wire.Millis(terms[node].Since), DeadlineMs: wire.Millis(terms[node].Deadline)}
	})
}

func decodeTerm(m *storepb.Term) (id.Node, core.Term) {
	return wire.DecodeNode(m.GetNode()), core.Term{Since: wire.Time(m.GetSinceMs()), Deadline: wire.Time(m.GetDeadlineMs())}
}

// keyed makes a map of a list, and nil of an empty one.
func keyed[T any, K comparable, V any](list []T, entry func(T) (K, V)) map[K]V {
	if len(list) == 0 {
		return nil
	}
	m := make(map[K]V, len(list))
	for _, item := range list {
		key, value := entry(item)
		m[key] = value
	}
	return m
}
