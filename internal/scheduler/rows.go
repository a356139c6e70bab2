package scheduler

import (
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// place is a host, a host:port or a rack. It exists while a node or a row names it.
type place struct {
	nodes []*node // of a host
	store [1]*node
	refs  int
	// Bids that were parked for want of room here: those that will settle for
	// another place, and the strict ones. Either may have been woken since.
	watchers, insisters list[bid]
	pools               []*pool // of a rack, by partition
	name                string
}

func (s *Scheduler) takePlace(name string) *place {
	pl := s.places[name]
	if pl == nil {
		pl = &place{name: name}
		pl.nodes, s.places[name] = pl.store[:0], pl
	}
	pl.refs++
	return pl
}

func (s *Scheduler) dropPlace(pl *place) {
	if pl.refs--; pl.refs == 0 {
		delete(s.places, pl.name)
	}
}

// pool returns a rack's nodes in p, or nil.
func (pl *place) pool(p *partition) *pool {
	if p.index < len(pl.pools) {
		return pl.pools[p.index]
	}
	return nil
}

func (pl *place) growPool(p *partition) *pool {
	for len(pl.pools) <= p.index {
		pl.pools = append(pl.pools, &pool{})
	}
	return pl.pools[p.index]
}

// row says that some of an ask's containers would be welcome at a place.
type row struct {
	place *place
	count int32
	watch *link[bid] // nil until it is first needed
}

// rows holds an ask's rows of one kind. None has a count of 0.
type rows struct {
	all    []row
	index  map[*place]int // once there are too many to search
	cursor int            // where the last search ended
	store  [3]row         // a block of a file has three replicas
}

const maxUnindexedRows = 8

// find returns the position of a place's row, or -1.
func (rs *rows) find(pl *place) int {
	if rs.index == nil {
		return slices.IndexFunc(rs.all, func(r row) bool { return r.place == pl })
	}
	if i, ok := rs.index[pl]; ok {
		return i
	}
	return -1
}

func (rs *rows) has(pl *place) bool { return rs.find(pl) >= 0 }

func (rs *rows) insert(r row) {
	if rs.all == nil {
		rs.all = rs.store[:0]
	}
	rs.all = append(rs.all, r)
	if rs.index != nil {
		rs.index[r.place] = len(rs.all) - 1
	} else if len(rs.all) > maxUnindexedRows {
		rs.index = map[*place]int{}
		for i, r := range rs.all {
			rs.index[r.place] = i
		}
	}
}

// remove gives a row's position to the last one.
func (rs *rows) remove(i int) {
	end := len(rs.all) - 1
	if rs.index != nil {
		rs.index[rs.all[end].place] = i
		delete(rs.index, rs.all[i].place)
	}
	rs.all[i], rs.all[end] = rs.all[end], row{}
	rs.all = rs.all[:end]
}

func (k *ask) rowsFor(place string) *rows {
	if strings.HasPrefix(place, "/") {
		return &k.racks
	}
	return &k.hosts
}

// local reports whether k names any host or rack.
func (k *ask) local() bool { return len(k.hosts.all)+len(k.racks.all) > 0 }

// hostRow returns the position of the row that names n, or -1.
func (k *ask) hostRow(n *node) int {
	if i := k.hosts.find(n.self); i >= 0 {
		return i
	}
	return k.hosts.find(n.host)
}

// names reports whether k has a row for n, its host or its rack.
func (k *ask) names(n *node) bool { return k.hostRow(n) >= 0 || k.racks.has(n.rack) }

func (s *Scheduler) setRow(k *ask, req *resource.Request) {
	rs, count := k.rowsFor(req.Place), req.Count
	if req.Strict && rs == &k.racks {
		count = 0 // a rack where nothing may be placed is as good as unnamed
	}
	pl := s.takePlace(req.Place)
	i := rs.find(pl)
	if i < 0 && count > 0 {
		rs.insert(row{place: pl, count: count})
		k.app.rows++
		return
	}
	s.dropPlace(pl)
	if i >= 0 {
		s.setCount(k, rs, i, count)
	}
}

func (s *Scheduler) setCount(k *ask, rs *rows, i int, count int32) {
	r := &rs.all[i]
	if r.count = count; count > 0 {
		return
	}
	if r.watch != nil {
		r.watch.leave()
		s.oldWatches.put(r.watch)
	}
	s.dropPlace(r.place)
	rs.remove(i)
	k.app.rows--
}

func (s *Scheduler) clearRows(k *ask) {
	for _, rs := range [...]*rows{&k.hosts, &k.racks} {
		for len(rs.all) > 0 {
			s.setCount(k, rs, len(rs.all)-1, 0)
		}
	}
}

// consume lowers the rows that a container on n matches, and says how near it is.
func (s *Scheduler) consume(k *ask, n *node) Locality {
	if !k.local() {
		return NoPreference
	}
	locality := OffSwitch
	if i := k.racks.find(n.rack); i >= 0 {
		locality = RackLocal
		s.setCount(k, &k.racks, i, k.racks.all[i].count-1)
	}
	if i := k.hostRow(n); i >= 0 {
		locality = NodeLocal
		s.setCount(k, &k.hosts, i, k.hosts.all[i].count-1)
	}
	return locality
}

// watch has k's bid woken when one of the places in rs gains room.
func (s *Scheduler) watch(k *ask, rs *rows) {
	for i := range rs.all {
		r := &rs.all[i]
		line := &r.place.watchers
		if k.strict {
			line = &r.place.insisters
		}
		if r.watch == nil {
			r.watch = s.oldWatches.get()
		}
		if r.watch.in != line {
			line.push(r.watch, &k.bid)
			for _, n := range r.place.nodes {
				n.watched = true
			}
		}
	}
}

func (pl *place) watched() bool { return pl.watchers.len+pl.insisters.len > 0 }

func (s *Scheduler) wakeWatchers(pl *place, n *node) {
	for _, line := range [...]*list[bid]{&pl.watchers, &pl.insisters} {
		for watch := range line.links {
			if b := watch.owner; !b.parked || s.usable(b, n) {
				watch.leave()
				s.wake(b)
			}
		}
	}
}
