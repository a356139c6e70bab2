// Package lifecycle runs transition tables.
//
// A table's effects usually fire further events, so declaring one as a package
// variable would be an initialization cycle: build it in a function, and keep
// it in the core that uses it.
package lifecycle

import "fmt"

// Rule is one row of a table: in any of the From states, the event On leads to
// the state To, and then Do runs with the subject and the event's detail.
type Rule[State, Event ~uint8, Subject, Detail any] struct {
	From []State
	On   Event
	To   State
	Do   func(Subject, Detail) // may be nil
}

// Table holds the transitions of one kind of subject.
type Table[State, Event ~uint8, Subject, Detail any] struct {
	rules map[uint16]*Rule[State, Event, Subject, Detail]
}

// New builds a table. It panics if two rules claim the same state and event.
func New[State, Event ~uint8, Subject, Detail any](rules []Rule[State, Event, Subject, Detail]) Table[State, Event, Subject, Detail] {
	t := Table[State, Event, Subject, Detail]{rules: map[uint16]*Rule[State, Event, Subject, Detail]{}}
	for i, rule := range rules {
		for _, from := range rule.From {
			if t.rules[cell(from, rule.On)] != nil {
				panic(fmt.Sprintf("lifecycle: two rules for event %v in state %v", rule.On, from))
			}
			t.rules[cell(from, rule.On)] = &rules[i]
		}
	}
	return t
}

// In lists the states of a rule's From.
func In[State ~uint8](states ...State) []State { return states }

// Fire applies an event to the subject whose state is given, and reports whether
// a rule matched. An event with no rule changes nothing: messages come late and
// twice, and the table lists only those that still matter.
//
// The state changes before the effect runs, so the effect may fire again.
func (t Table[State, Event, Subject, Detail]) Fire(subject Subject, state *State, event Event, detail Detail) bool {
	rule := t.rules[cell(*state, event)]
	if rule == nil {
		return false
	}
	*state = rule.To
	if rule.Do != nil {
		rule.Do(subject, detail)
	}
	return true
}

func cell[State, Event ~uint8](state State, event Event) uint16 {
	return uint16(state)<<8 | uint16(event)
}
