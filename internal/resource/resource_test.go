package resource

import (
	"strings"
	"testing"
)

func TestArithmetic(t *testing.T) {
	a, b := Vector{4, 1, 2}, Vector{3, 2}
	for name, c := range map[string][2]Vector{
		"add":   {a.Add(b), {7, 3, 2}},
		"sub":   {a.Sub(b), {1, -1, 2}},
		"times": {a.Times(3), {12, 3, 6}},
		"min":   {a.Min(b), {3, 1}},
		"max":   {a.Max(b), {4, 2, 2}},
	} {
		if c[0] != c[1] {
			t.Errorf("%s = %v, want %v", name, c[0], c[1])
		}
	}
	if a.Fits(b) || b.Fits(a) || !a.Fits(a) {
		t.Error("Fits must hold in every resource")
	}
}

func TestTypes(t *testing.T) {
	types, err := NewTypes(Type{Name: "yarn.io/gpu"}, Type{Name: "scratch", Unit: "G"})
	if err != nil {
		t.Fatal(err)
	}
	if got, want := types.Format(Vector{2048, 1, 0, 5}), "2048 MB, 1 vcore, 5G scratch"; got != want {
		t.Errorf("Format = %q, want %q", got, want)
	}
	for want, extra := range map[string][]Type{
		"built in":     {{Name: "vcores"}},
		"listed twice": {{Name: "a"}, {Name: "a"}},
		"unknown unit": {{Name: "a", Unit: "GB"}},
		"at most 6":    make([]Type, 7),
	} {
		if _, err := NewTypes(extra...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("NewTypes(%v) = %v, want %q", extra, err, want)
		}
	}
}

func TestConvert(t *testing.T) {
	for _, c := range []struct {
		amount   int64
		from, to string
		want     int64
	}{{2, "Gi", "Mi", 2048}, {1, "G", "Mi", 953}, {1500, "m", "", 1}, {3, "k", "m", 3e6}} {
		if got, err := Convert(c.amount, c.from, c.to); err != nil || got != c.want {
			t.Errorf("Convert(%d, %q, %q) = %d, %v; want %d", c.amount, c.from, c.to, got, err, c.want)
		}
	}
	if _, err := Convert(1<<40, "Pi", ""); err == nil {
		t.Error("an overflow was accepted")
	}
}
