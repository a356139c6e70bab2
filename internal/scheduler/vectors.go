package scheduler

import (
	"math"

	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// unlimited is above any real amount, yet safe to add to.
const unlimited = 1 << 60

var noLimit = resource.Vector{unlimited, unlimited, unlimited, unlimited, unlimited, unlimited, unlimited, unlimited}

// arithmetic works on vectors in place, and only on the resources that the cluster has.
type arithmetic struct {
	width      int
	memoryOnly bool
}

// need returns what placement counts of a size.
func (m arithmetic) need(size resource.Vector) resource.Vector {
	if m.memoryOnly {
		size[resource.VCores] = 0
	}
	return size
}

// clamp brings amounts from outside into the range in which sums cannot overflow.
func (m arithmetic) clamp(v resource.Vector) resource.Vector {
	for i := range v[:m.width] {
		v[i] = min(max(v[i], 0), maxAmount)
	}
	clear(v[m.width:])
	return v
}

// add adds times copies of w to v.
func (m arithmetic) add(v, w *resource.Vector, times int64) {
	for i := range v[:m.width] {
		v[i] += w[i] * times
	}
}

// fits ignores the resources that are not needed, of which room may have less than none.
func (m arithmetic) fits(need, room *resource.Vector) bool {
	for i, amount := range need[:m.width] {
		if amount > room[i] && amount > 0 {
			return false
		}
	}
	return true
}

// copies returns how many times need fits in room.
func (m arithmetic) copies(need, room *resource.Vector) int64 {
	n := int64(math.MaxInt32)
	for i, amount := range need[:m.width] {
		if amount > 0 {
			n = min(n, max(room[i], 0)/amount)
		}
	}
	return n
}

// scale multiplies v by factor and rounds each amount to a multiple of its step.
func (m arithmetic) scale(v resource.Vector, factor float64, step *resource.Vector, round func(float64) int64) resource.Vector {
	for i := range v[:m.width] {
		unit := max(step[i], 1)
		v[i] = round(min(float64(v[i])*factor, unlimited)/float64(unit)) * unit
	}
	return v
}

var exactly resource.Vector // the step that rounds to whole units

// slop keeps 30% of 10240 from rounding down to 3071.
const slop = 1e-6

// tolerance is the difference below which two shares of a partition are the same.
const tolerance = 1e-12

func roundDown(x float64) int64 { return int64(math.Floor(x + slop)) }
func roundUp(x float64) int64   { return int64(math.Ceil(x - slop)) }

func atLeastZero(v resource.Vector) resource.Vector { return v.Max(resource.Vector{}) }

func ratio(a, b float64) float64 {
	if b == 0 {
		return 0
	}
	return a / b
}
