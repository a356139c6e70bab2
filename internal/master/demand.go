package master

import (
	"cmp"
	"maps"
	"slices"

	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// Want is a wish for containers that are all alike.
type Want struct {
	Size     resource.Vector
	Count    int32
	Priority int32 // lower goes first
	Label    string
	// Hosts and Racks say where they would be welcome. A host may carry a
	// node's port. The racks of the hosts are added from [Core.Survey].
	Hosts, Racks []string
	Strict       bool // nowhere but on Hosts and Racks
	Gang         bool // all at once or none
}

// WantID names a Want. The first is 1.
type WantID int64

// Ask adds a want to those that stand.
func (c *Core) Ask(w Want) WantID { return c.demand.add(w) }

// Cancel withdraws what is left of a want. Grants that were already on their
// way are released when they arrive.
func (c *Core) Cancel(want WantID) {
	if w := c.demand.wants[want]; w != nil {
		c.demand.reduce(w, w.left)
	}
}

// Survey tells the core which rack each node is in, which no grant says.
func (c *Core) Survey(nodes []protocol.NodeReport) {
	for _, node := range nodes {
		if node.Rack == "" {
			continue // a restarted manager knows no rack for a node that never came back
		}
		c.demand.racks[node.ID.String()] = []string{node.Rack}
		if racks := c.demand.racks[node.ID.Host]; !slices.Contains(racks, node.Rack) {
			c.demand.racks[node.ID.Host] = append(racks, node.Rack)
		}
	}
}

// demand turns wants into YARN's rows of absolute counts.
type demand struct {
	lastWant  WantID
	lastGroup int64
	wants     map[WantID]*want
	groups    map[int64]*group
	shared    map[shape]*group
	changed   map[rowKey]resource.Request // not yet sent, as they stand now
	racks     map[string][]string         // of each host, and of each host:port
}

type shape struct {
	size     resource.Vector
	priority int32
	label    string
}

// group is the wants behind one request id. Wants of one shape share a group,
// so that ten thousand splits make a row a host rather than rows of their own.
// A gang or a strict want cannot trade containers with others, and is alone.
type group struct {
	shape
	id     int64
	gang   bool
	rows   map[string]*row
	strict map[string]bool // the places at which no container may be put
	// unfussy queues the wants that name no place. They take far grants first.
	unfussy queue
}

type row struct {
	count int32
	queue queue
}

type rowKey struct {
	group int64
	place string
}

type want struct {
	id     WantID
	group  *group
	left   int32
	places []string // its rows, resource.Anywhere included
}

// queue holds wants in the order they were made, and sheds spent ones lazily.
type queue []*want

func (q *queue) first() *want {
	for len(*q) > 0 && (*q)[0].left == 0 {
		*q = (*q)[1:]
	}
	if len(*q) == 0 {
		return nil
	}
	return (*q)[0]
}

// push adds a want to a queue of which at most live are unspent.
func (q *queue) push(w *want, live int32) {
	if len(*q) > 2*int(live) {
		*q = slices.DeleteFunc(*q, func(w *want) bool { return w.left == 0 })
	}
	*q = append(*q, w)
}

func newDemand() demand {
	return demand{
		wants: map[WantID]*want{}, groups: map[int64]*group{}, shared: map[shape]*group{},
		changed: map[rowKey]resource.Request{}, racks: map[string][]string{},
	}
}

func (d *demand) add(spec Want) WantID {
	d.lastWant++
	if spec.Count <= 0 {
		return d.lastWant
	}
	g := d.groupFor(spec)
	implied := []string{resource.Anywhere}
	for _, host := range spec.Hosts {
		implied = append(implied, d.racks[host]...)
	}
	named := slices.Concat(spec.Hosts, spec.Racks)
	places := slices.Compact(slices.Sorted(slices.Values(slices.Concat(named, implied))))
	w := &want{id: d.lastWant, group: g, left: spec.Count, places: places}
	d.wants[w.id] = w
	for _, place := range places {
		if spec.Strict && len(named) > 0 && !slices.Contains(named, place) {
			g.strict[place] = true
		}
		if g.rows[place] == nil {
			g.rows[place] = &row{}
		}
		r := g.rows[place]
		r.count += w.left
		r.queue.push(w, r.count)
		d.touch(g, place)
	}
	if len(named) == 0 {
		g.unfussy.push(w, g.rows[resource.Anywhere].count)
	}
	return w.id
}

func (d *demand) groupFor(spec Want) *group {
	s := shape{size: spec.Size, priority: spec.Priority, label: spec.Label}
	alone := spec.Gang || spec.Strict
	if g := d.shared[s]; g != nil && !alone {
		return g
	}
	d.lastGroup++
	g := &group{shape: s, id: d.lastGroup, gang: spec.Gang, rows: map[string]*row{}, strict: map[string]bool{}}
	d.groups[g.id] = g
	if !alone {
		d.shared[s] = g
	}
	return g
}

// reduce takes n containers off a want, and forgets whatever that empties.
func (d *demand) reduce(w *want, n int32) {
	g := w.group
	if w.left -= n; w.left == 0 {
		delete(d.wants, w.id)
	}
	for _, place := range w.places {
		if g.rows[place].count -= n; g.rows[place].count == 0 {
			delete(g.rows, place)
		}
		d.touch(g, place)
	}
	if len(g.rows) == 0 {
		delete(d.groups, g.id)
		if d.shared[g.shape] == g {
			delete(d.shared, g.shape)
		}
	}
}

func (d *demand) touch(g *group, place string) {
	ask := resource.Request{Priority: g.priority, ID: g.id, Size: g.size, Place: place, Strict: g.strict[place]}
	if r := g.rows[place]; r != nil {
		ask.Count = r.count
	}
	if place == resource.Anywhere {
		ask.Label, ask.Gang = g.label, g.gang
	}
	d.changed[rowKey{g.id, place}] = ask
}

// nearness is how close a grant is to where a want asked for it.
type nearness uint8

const (
	onHost nearness = iota
	onRack
	anywhere
)

// match finds the oldest want that a grant serves at the given level, and counts it.
func (d *demand) match(grant protocol.Grant, level nearness) (WantID, bool) {
	g := d.groups[grant.RequestID]
	if g == nil {
		return 0, false
	}
	var w *want
	var places []string
	switch level {
	case onHost:
		places = []string{grant.Node.String(), grant.Node.Host}
	case onRack:
		places = d.racks[grant.Node.String()]
	case anywhere:
		w, places = g.unfussy.first(), []string{resource.Anywhere}
	}
	for _, place := range places {
		if r := g.rows[place]; w == nil && r != nil {
			w = r.queue.first()
		}
	}
	if w == nil {
		return 0, false
	}
	d.reduce(w, 1)
	return w.id, true
}

// flush returns the changed rows in a fixed order, or only the first group's,
// and counts them as sent.
func (d *demand) flush(oneGroup bool) []resource.Request {
	asks := slices.SortedFunc(maps.Values(d.changed), func(a, b resource.Request) int {
		return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Place, b.Place))
	})
	for i, ask := range asks {
		if oneGroup && ask.ID != asks[0].ID {
			return asks[:i]
		}
		delete(d.changed, rowKey{ask.ID, ask.Place})
	}
	return asks
}

// unflush counts rows as not sent after all, unless they have changed again.
func (d *demand) unflush(asks []resource.Request) {
	for _, ask := range asks {
		key := rowKey{ask.ID, ask.Place}
		if _, newer := d.changed[key]; !newer {
			d.changed[key] = ask
		}
	}
}

// repeat marks every row for sending to a manager that knows of none.
func (d *demand) repeat() {
	clear(d.changed)
	for _, g := range d.groups {
		for place := range g.rows {
			d.touch(g, place)
		}
	}
}

// drop forgets a group that the manager will not hear of, and returns its wants.
func (d *demand) drop(group int64) (wants []WantID) {
	if g := d.groups[group]; g != nil {
		for _, w := range slices.Clone(g.rows[resource.Anywhere].queue) {
			if w.left > 0 {
				wants = append(wants, w.id)
				d.reduce(w, w.left)
			}
		}
	}
	maps.DeleteFunc(d.changed, func(key rowKey, _ resource.Request) bool { return key.group == group })
	return wants
}
