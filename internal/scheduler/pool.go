package scheduler

import (
	"slices"

	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// pool indexes nodes by the sizes that fit on them. It is a complete tree in an
// array: cell 1 is the root, the children of cell i start at fanOut*i, and node
// i has cell len(cells)/2 + i.
type pool struct {
	nodes []*node
	cells []cell
	open  int // nodes on which something fits
}

const fanOut = 8

// cell sums up the nodes below it.
type cell struct {
	fits   sizeSet
	openMB int64 // the most on any one
}

// seat is a node's place in a pool.
type seat struct {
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

func (p *pool) add(n *node) seat {
	if half := len(p.cells) / 2; len(p.nodes) == half {
		old := p.cells[half:]
		p.cells, p.open = make([]cell, max(fanOut*len(p.cells), 2)), 0
		for slot, c := range old {
			p.put(slot, c)
		}
	}
	p.nodes = append(p.nodes, n)
	return seat{p, len(p.nodes) - 1}
}

// remove gives a node's slot to the last one.
func (p *pool) remove(slot int) {
	end := len(p.nodes) - 1
	last := p.nodes[end]
	p.put(slot, *p.leaf(end))
	p.put(end, cell{})
	last.seats[slices.Index(last.seats, seat{p, end})].slot = slot
	p.nodes[slot] = last
	p.nodes = slices.Delete(p.nodes, end, end+1)
}

func (p *pool) leaf(slot int) *cell { return &p.cells[len(p.cells)/2+slot] }

func (p *pool) put(slot int, c cell) {
	i := len(p.cells)/2 + slot
	if !p.cells[i].fits.minus(oddSize).empty() {
		p.open--
	}
	if !c.fits.minus(oddSize).empty() {
		p.open++
	}
	for p.cells[i] != c {
		p.cells[i] = c
		if i /= fanOut; i == 0 {
			return
		}
		c = p.sum(i)
	}
}

func (p *pool) children(i int) *[fanOut]cell { return (*[fanOut]cell)(p.cells[fanOut*i:]) }

func (p *pool) sum(i int) (sum cell) {
	for _, c := range p.children(i) {
		sum.fits, sum.openMB = sum.fits.or(c.fits), max(sum.openMB, c.openMB)
	}
	return sum
}

// find returns a node on which k fits and that accept likes, or nil. It tries
// the emptiest branch first, which spreads containers out.
func (p *pool) find(k *ask, accept func(*node) bool) *node {
	if len(p.cells) == 0 || !p.cells[1].offers(k) {
		return nil
	}
	return p.search(1, k, accept)
}

func (c *cell) offers(k *ask) bool { return c.fits.meets(k.bit) && c.openMB >= k.need[resource.Memory] }

func (p *pool) search(i int, k *ask, accept func(*node) bool) *node {
	if half := len(p.cells) / 2; i >= half {
		if n := p.nodes[i-half]; accept(n) {
			return n
		}
		return nil
	}
	children := p.children(i)
	var tried [fanOut]bool
	for {
		emptiest, mostMB := -1, int64(-1)
		for j := range children {
			if c := &children[j]; c.offers(k) && c.openMB > mostMB && !tried[j] {
				emptiest, mostMB = j, c.openMB
			}
		}
		if emptiest < 0 {
			return nil
		}
		if n := p.search(fanOut*i+emptiest, k, accept); n != nil {
			return n
		}
		tried[emptiest] = true
	}
}
