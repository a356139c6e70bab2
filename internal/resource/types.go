package resource

import (
	"fmt"
	"slices"
	"strings"
)

// Type is one kind of resource.
type Type struct {
	Name string
	Unit string // one of Hadoop's, such as "Mi" or "G"; empty for a plain count
}

var standard = []Type{Memory: {Name: "memory-mb", Unit: "Mi"}, VCores: {Name: "vcores"}}

// Types gives each position of a [Vector] its name. The zero value knows
// memory and vcores.
type Types struct {
	extra []Type
}

// NewTypes returns memory, vcores and the given countable resources, in that order.
func NewTypes(extra ...Type) (Types, error) {
	if limit := MaxTypes - len(standard); len(extra) > limit {
		return Types{}, fmt.Errorf("%d resource types beside memory and vcores, but at most %d are supported", len(extra), limit)
	}
	var types Types
	for _, t := range extra {
		if _, taken := types.Index(t.Name); taken {
			return Types{}, fmt.Errorf("resource type %q is built in or listed twice", t.Name)
		}
		if _, err := Convert(0, t.Unit, ""); err != nil {
			return Types{}, fmt.Errorf("resource type %q: %w", t.Name, err)
		}
		types.extra = append(types.extra, t)
	}
	return types, nil
}

// Len returns how many positions are in use.
func (t Types) Len() int { return len(standard) + len(t.extra) }

// At returns the type at a position below Len.
func (t Types) At(i int) Type {
	if i < len(standard) {
		return standard[i]
	}
	return t.extra[i-len(standard)]
}

// Index returns the position of the named resource.
func (t Types) Index(name string) (int, bool) {
	for i := range t.Len() {
		if t.At(i).Name == name {
			return i, true
		}
	}
	return 0, false
}

// Equal reports whether a vector means the same under t and u.
func (t Types) Equal(u Types) bool { return slices.Equal(t.extra, u.extra) }

// Format describes v as in "2048 MB, 1 vcore, 2 yarn.io/gpu".
func (t Types) Format(v Vector) string {
	var parts []string
	for i, amount := range v {
		if i < len(standard) || amount != 0 {
			parts = append(parts, t.FormatAmount(i, amount))
		}
	}
	return strings.Join(parts, ", ")
}

// FormatAmount describes an amount of the resource at position i.
func (t Types) FormatAmount(i int, amount int64) string {
	switch {
	case i == Memory:
		return fmt.Sprintf("%d MB", amount)
	case i == VCores && amount == 1:
		return "1 vcore"
	case i < t.Len():
		return fmt.Sprintf("%d%s %s", amount, t.At(i).Unit, t.At(i).Name)
	default:
		return fmt.Sprintf("%d of resource %d", amount, i)
	}
}
