package lifecycle

import (
	"slices"
	"testing"
)

type (
	state uint8
	event uint8
	door  struct {
		state state
		log   []string
	}
	rule = Rule[state, event, *door, string]
)

const (
	shut state = iota
	open
)

const (
	push event = iota
	pull
)

func TestFire(t *testing.T) {
	note := func(d *door, who string) { d.log = append(d.log, who) }
	table := New([]rule{{In(shut), push, open, note}, {In(open), pull, shut, nil}})
	d := &door{}
	got := []bool{
		table.Fire(d, &d.state, push, "first"),
		table.Fire(d, &d.state, push, "repeated"),
		table.Fire(d, &d.state, pull, "silent"),
	}
	if !slices.Equal(got, []bool{true, false, true}) || d.state != shut || !slices.Equal(d.log, []string{"first"}) {
		t.Errorf("fired %v, leaving %+v", got, d)
	}
}

func TestOverlappingRulesPanic(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("two rules for one cell were accepted")
		}
	}()
	New([]rule{{In(shut, open), push, open, nil}, {In(open), push, shut, nil}})
}
