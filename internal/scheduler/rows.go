package scheduler

import (
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// place is a host, a host:port or a rack. It exists while a node or a row names it.
type place struct {
	nodes    []*node   // of a host
	pools    []*pool   // of a rack, by partition
	watchers list[row] // rows of bids that were parked for want of room here
	refs     int
	name     string
}

func (s *Scheduler) takePlace(name string) *place {
	pl := s.places[name]
	if pl == nil {
		pl = &place{name: name}
		s.places[name] = pl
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
	slot  int32
	ask   *ask
	watch link[row]
}

// rows holds an ask's rows of one kind. None has a count of 0.
type rows struct {
	all    []*row
	index  map[*place]*row // once there are too many to search
	cursor int             // where the last search ended
}

const maxUnindexedRows = 8

func (rs *rows) find(pl *place) *row {
	if rs.index != nil {
		return rs.index[pl]
	}
	for _, r := range rs.all {
		if r.place == pl {
			return r
		}
	}
	return nil
}

func (rs *rows) insert(r *row) {
	r.slot = int32(len(rs.all))
	if rs.all == nil {
		rs.all = make([]*row, 0, 4)
	}
	rs.all = append(rs.all, r)
	if rs.index != nil {
		rs.index[r.place] = r
	} else if len(rs.all) > maxUnindexedRows {
		rs.index = map[*place]*row{}
		for _, r := range rs.all {
			rs.index[r.place] = r
		}
	}
}

func (k *ask) rowsFor(place string) *rows {
	if strings.HasPrefix(place, "/") {
		return &k.racks
	}
	return &k.hosts
}

// local reports whether k names any host or rack.
func (k *ask) local() bool { return len(k.hosts.all)+len(k.racks.all) > 0 }

// hostRow returns the row that names n, or nil.
func (k *ask) hostRow(n *node) *row {
	if r := k.hosts.find(n.self); r != nil {
		return r
	}
	return k.hosts.find(n.host)
}

func (s *Scheduler) setRow(k *ask, req *resource.Request) {
	rs, count := k.rowsFor(req.Place), req.Count
	if req.Strict && rs == &k.racks {
		count = 0 // a rack where nothing may be placed is as good as unnamed
	}
	pl := s.takePlace(req.Place)
	r := rs.find(pl)
	if r == nil && count > 0 {
		r = s.oldRows.get()
		r.place, r.count, r.ask = pl, count, k
		rs.insert(r)
		k.app.rows++
		return
	}
	s.dropPlace(pl)
	if r != nil {
		s.setCount(rs, r, count)
	}
}

func (s *Scheduler) setCount(rs *rows, r *row, count int32) {
	if r.count = count; count > 0 {
		return
	}
	end := len(rs.all) - 1
	rs.all[r.slot], rs.all[end].slot = rs.all[end], r.slot
	rs.all[end] = nil
	rs.all = rs.all[:end]
	delete(rs.index, r.place)
	r.watch.leave()
	r.ask.app.rows--
	s.dropPlace(r.place)
	s.oldRows.put(r)
}

func (s *Scheduler) clearRows(k *ask) {
	for _, rs := range [...]*rows{&k.hosts, &k.racks} {
		for len(rs.all) > 0 {
			s.setCount(rs, rs.all[len(rs.all)-1], 0)
		}
	}
}

// consume lowers the rows that a container on n matches, and says how near it is.
func (s *Scheduler) consume(k *ask, n *node) Locality {
	if !k.local() {
		return NoPreference
	}
	locality := OffSwitch
	if r := k.racks.find(n.rack); r != nil {
		locality = RackLocal
		s.setCount(&k.racks, r, r.count-1)
	}
	if r := k.hostRow(n); r != nil {
		locality = NodeLocal
		s.setCount(&k.hosts, r, r.count-1)
	}
	return locality
}

// watch has a bid woken when one of the places gains room.
func (rs *rows) watch() {
	for _, r := range rs.all {
		if r.watch.in == nil {
			r.place.watchers.push(&r.watch, r)
			for _, n := range r.place.nodes {
				n.watched = true
			}
		}
	}
}
