package launch

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// Size has the fields of client.Resources, so that one converts to the other.
type Size struct {
	MemoryMB int64
	VCores   int64
	Other    map[string]int64
}

// SizeOf names a vector's amounts.
func SizeOf(v resource.Vector, types resource.Types) Size {
	s := Size{MemoryMB: v[resource.Memory], VCores: v[resource.VCores]}
	for i := resource.VCores + 1; i < types.Len(); i++ {
		if v[i] == 0 {
			continue
		}
		if s.Other == nil {
			s.Other = map[string]int64{}
		}
		s.Other[types.At(i).Name] = v[i]
	}
	return s
}

// Vector returns the size of a container to ask for, with at least one vcore.
func (s Size) Vector(types resource.Types) (resource.Vector, error) {
	v := resource.Of(s.MemoryMB, max(s.VCores, 1))
	if s.MemoryMB <= 0 || s.VCores < 0 || s.VCores > math.MaxInt32 {
		return v, fmt.Errorf("no container can have %d MB and %d vcores", s.MemoryMB, s.VCores)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Other)) {
		i, known := types.Index(name)
		if !known || i <= resource.VCores {
			return v, fmt.Errorf("this cluster has no countable resource named %q: it has %s (see yarn.resource-types)", name, countable(types))
		}
		if v[i] = s.Other[name]; v[i] < 0 {
			return v, fmt.Errorf("no container can have %d of %s", v[i], name)
		}
	}
	return v, nil
}

func countable(types resource.Types) string {
	var names []string
	for i := resource.VCores + 1; i < types.Len(); i++ {
		names = append(names, types.At(i).Name)
	}
	if len(names) == 0 {
		return "none"
	}
	return strings.Join(names, ", ")
}
