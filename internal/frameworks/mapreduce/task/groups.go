package task

import (
	"bytes"
	"slices"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/counter"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/sorter"
)

// Groups are sorted records. Read them either key by key, or with Next alone. An
// error ends them, and fails the task.
type Groups struct {
	source   sorter.Source
	compare  func(a, b []byte) int
	fraction func() float64 // of the task's work, if they are a measure of it

	key    []byte // of the current group
	ahead  sorter.Record
	state  lookahead
	opened bool // there is a current group

	records meter
	groups  int64
}

// lookahead says what a record is that has been read, but not handed out.
type lookahead int

const (
	nothing lookahead = iota
	sameGroup
	nextGroup
	end
)

func (t *Task) newGroups(source sorter.Source, compare func(a, b []byte) int, id counter.ID) *Groups {
	return &Groups{source: source, compare: compare, records: t.newMeter(id)}
}

// NextKey skips to the next group. Its key is valid until the next call of NextKey.
func (g *Groups) NextKey() ([]byte, bool) {
	for g.state == nothing || g.state == sameGroup {
		g.read()
	}
	if g.state == end {
		return nil, false
	}
	g.open()
	return slices.Clip(g.key), true
}

// NextValue returns the group's next value.
func (g *Groups) NextValue() ([]byte, bool) {
	if g.state == nothing {
		g.read()
	}
	if g.state != sameGroup {
		return nil, false
	}
	g.state = nothing
	return g.ahead.Value(), true
}

// Next returns the next record, whatever its group, with its own key.
func (g *Groups) Next() (key, value []byte, ok bool) {
	if g.state == nothing {
		g.read()
	}
	if g.state == end {
		return nil, nil, false
	}
	if g.state == nextGroup {
		g.open()
	}
	g.state = nothing
	return g.ahead.Key(), g.ahead.Value(), true
}

func (g *Groups) open() {
	g.key = append(g.key[:0], g.ahead.Key()...)
	g.state, g.opened = sameGroup, true
	g.groups++
}

func (g *Groups) read() {
	if g.records.due() && g.report() != nil {
		g.state = end
		return
	}
	var ok bool
	if g.ahead, ok = g.source.Next(); !ok {
		g.records.task.Fail(g.source.Err())
		g.state = end
		return
	}
	g.records.n++
	key := g.ahead.Key()
	if g.opened && (bytes.Equal(key, g.key) || g.compare != nil && g.compare(key, g.key) == 0) {
		g.state = sameGroup
	} else {
		g.state = nextGroup
	}
}

func (g *Groups) report() error {
	if g.fraction != nil {
		t := g.records.task
		t.count(counter.ReduceInputGroups, g.groups)
		g.groups = 0
		t.Progress.reach(g.fraction())
	}
	return g.records.flush()
}

// finish reads what the program left, since a run's checksum comes at its end.
func (g *Groups) finish() error {
	for ok := true; ok; {
		_, ok = g.NextKey()
	}
	return g.report()
}

// Empty reports whether there are no more records.
func (g *Groups) Empty() bool {
	if g.state == nothing {
		g.read()
	}
	return g.state == end
}
