// Package resource measures what nodes offer and containers take.
package resource

// MaxTypes bounds the kinds of resource in one cluster, memory and vcores included.
const MaxTypes = 8

// The positions that every cluster gives the same meaning.
const (
	Memory = iota // in MiB
	VCores
)

// Vector holds an amount of each resource. [Types] names the positions.
type Vector [MaxTypes]int64

// Of returns a vector of memory and vcores alone.
func Of(memoryMB, vcores int64) Vector { return Vector{Memory: memoryMB, VCores: vcores} }

// Add returns v + w.
func (v Vector) Add(w Vector) Vector {
	for i := range v {
		v[i] += w[i]
	}
	return v
}

// Sub returns v - w, which may be negative.
func (v Vector) Sub(w Vector) Vector {
	for i := range v {
		v[i] -= w[i]
	}
	return v
}

// Times returns n copies of v added up.
func (v Vector) Times(n int64) Vector {
	for i := range v {
		v[i] *= n
	}
	return v
}

// Min returns the smaller amount of each resource.
func (v Vector) Min(w Vector) Vector {
	for i := range v {
		v[i] = min(v[i], w[i])
	}
	return v
}

// Max returns the larger amount of each resource.
func (v Vector) Max(w Vector) Vector {
	for i := range v {
		v[i] = max(v[i], w[i])
	}
	return v
}

// Fits reports whether v is within room in every resource.
func (v Vector) Fits(room Vector) bool {
	for i := range v {
		if v[i] > room[i] {
			return false
		}
	}
	return true
}

// IsZero reports whether v holds nothing.
func (v Vector) IsZero() bool { return v == Vector{} }

// String describes v without the cluster's [Types], for logs and tests.
func (v Vector) String() string { return Types{}.Format(v) }
