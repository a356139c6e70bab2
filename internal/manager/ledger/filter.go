package ledger

import (
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// Filter picks applications. Its zero value picks all.
type Filter struct {
	States              []protocol.AppState
	Outcomes            []protocol.Outcome
	Users, Queues       []string
	Types, Tags         []string // in any case; one tag in common is enough
	Name                string
	Submitted, Finished Span
	Limit               int
}

// Span is a range of Unix milliseconds with both ends in it. An End of 0 is open.
type Span struct{ Begin, End int64 }

func (s Span) holds(millis int64) bool {
	return millis >= s.Begin && (s.End == 0 || millis <= s.End)
}

// PicksEnded reports whether it could pick an application that has ended.
func (f Filter) PicksEnded() bool { return anyOf(f.States, protocol.AppState.Ended) }

// Picks reports whether it picks an application.
func (f Filter) Picks(r protocol.AppReport) bool {
	return anyOf(f.States, func(s protocol.AppState) bool { return s == r.State }) &&
		anyOf(f.Outcomes, func(o protocol.Outcome) bool { return o == r.Outcome }) &&
		anyOf(f.Users, func(user string) bool { return user == r.User }) &&
		anyOf(f.Queues, func(queue string) bool { return within(r.Queue, queue) }) &&
		anyOf(f.Types, func(t string) bool { return strings.EqualFold(t, r.Type) }) &&
		anyOf(f.Tags, func(tag string) bool { return slices.Contains(r.Tags, strings.ToLower(tag)) }) &&
		(f.Name == "" || f.Name == r.Name) && f.Submitted.holds(wire.Millis(r.Submitted)) && f.Finished.holds(wire.Millis(r.Finished))
}

// anyOf reports whether nothing in particular is wanted, or one of the wanted matches.
func anyOf[T any](wanted []T, matches func(T) bool) bool {
	return len(wanted) == 0 || slices.ContainsFunc(wanted, matches)
}

// within reports whether path is the queue with this path or short name, or lies below it.
func within(path, queue string) bool { return strings.Contains("."+path+".", "."+queue+".") }
