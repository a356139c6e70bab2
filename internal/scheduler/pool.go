package scheduler

import "github.com/bobbin-cluster/bobbin/internal/resource"

// pool indexes nodes by the sizes that fit on them. It is a complete binary
// tree in an array: cell 1 is the root, and node i has cell len(cells)/2 + i.
type pool struct {
	seats []*seat
	cells []cell
	open  int // nodes on which something fits
}

// cell sums up the nodes below it.
type cell struct {
	fits   sizeSet
	openMB int64 // the most on any one
}

// seat is a node's place in a pool.
type seat struct {
	node *node
	pool *pool
	slot int
}

// fits returns the sizes that fit on some node.
func (p *pool) fits() sizeSet {
	if len(p.cells) == 0 {
		return sizeSet{}
	}
	return p.cells[1].fits
}

func (p *pool) add(st *seat) {
	if half := len(p.cells) / 2; len(p.seats) == half {
		old := p.cells[half:]
		p.cells, p.open = make([]cell, max(4*half, 2)), 0
		for slot, c := range old {
			p.put(slot, c)
		}
	}
	st.pool, st.slot = p, len(p.seats)
	p.seats = append(p.seats, st)
}

func (p *pool) remove(st *seat) {
	end := len(p.seats) - 1
	last := p.seats[end]
	p.put(st.slot, p.cells[len(p.cells)/2+end])
	p.put(end, cell{})
	last.slot, p.seats[st.slot] = st.slot, last
	p.seats[end] = nil
	p.seats = p.seats[:end]
}

func (p *pool) put(slot int, c cell) {
	i := len(p.cells)/2 + slot
	if !p.cells[i].fits.minus(oddSize).empty() {
		p.open--
	}
	if !c.fits.minus(oddSize).empty() {
		p.open++
	}
	for ; i > 0 && p.cells[i] != c; i /= 2 {
		p.cells[i] = c
		sibling := &p.cells[i^1] // cell 0, the root's, stays empty
		c = cell{c.fits.or(sibling.fits), max(c.openMB, sibling.openMB)}
	}
}

// find returns a node on which k fits and that accept likes, or nil. It tries
// the emptier side of the tree first, which spreads containers out.
func (p *pool) find(k *ask, accept func(*node) bool) *node {
	if len(p.cells) == 0 {
		return nil
	}
	return p.search(1, k, accept)
}

func (p *pool) search(i int, k *ask, accept func(*node) bool) *node {
	if c := &p.cells[i]; !c.fits.meets(k.bit) || c.openMB < k.need[resource.Memory] {
		return nil
	}
	if half := len(p.cells) / 2; i >= half {
		if n := p.seats[i-half].node; accept(n) {
			return n
		}
		return nil
	}
	emptier := 2 * i
	if p.cells[emptier+1].openMB > p.cells[emptier].openMB {
		emptier++
	}
	if n := p.search(emptier, k, accept); n != nil {
		return n
	}
	return p.search(emptier^1, k, accept)
}
