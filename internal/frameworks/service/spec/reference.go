package spec

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	referencePattern = regexp.MustCompile(`\$\{[\w.-]+\}`)
	onePattern       = regexp.MustCompile(`^([A-Z][A-Z0-9-]*)-(\d{1,6})_(HOST|IP|PORT\.\w+)$`)
	allPattern       = regexp.MustCompile(`^([A-Z][A-Z0-9-]*)_(HOSTS|ADDRESSES\.\w+)$`)
)

// Values holds what references stand for, by what is between their braces.
type Values map[string]string

// Expand replaces the references that v knows. Any other may be the shell's, or the program's own.
func (v Values) Expand(text string) string {
	return referencePattern.ReplaceAllStringFunc(text, func(reference string) string {
		if value, known := v[reference[2:len(reference)-1]]; known {
			return value
		}
		return reference
	})
}

// References lists what is between the braces in some texts, each once and in order.
func References(texts ...string) (names []string) {
	for _, text := range texts {
		for _, reference := range referencePattern.FindAllString(text, -1) {
			names = append(names, reference[2:len(reference)-1])
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// References lists those of the program.
func (p Program) References() []string {
	texts := slices.AppendSeq([]string{p.Command}, maps.Values(p.Env))
	for _, f := range p.Files {
		if f.Format != Static {
			texts = slices.AppendSeq(append(texts, f.Name, string(f.Content)), maps.Values(f.Properties))
		}
	}
	return References(texts...)
}

// Address is a reference to where instances are.
type Address struct {
	Reference string
	Component string
	Index     int // or All
	Part      Part
	Port      string
}

// All stands for every instance of a component, with commas between them.
const All = -1

// Part says how much of an address is wanted.
type Part string

// The parts, as references name them.
const (
	Host      Part = "HOST"
	IP        Part = "IP"
	Port      Part = "PORT"
	Hosts     Part = "HOSTS"
	Addresses Part = "ADDRESSES"
)

// Addresses picks the references that are addresses.
func (s *Service) Addresses(references []string) (addresses []Address) {
	for _, reference := range references {
		a := Address{Reference: reference, Index: All}
		var part string
		if m := onePattern.FindStringSubmatch(reference); m != nil {
			a.Component, part = strings.ToLower(m[1]), m[3]
			a.Index, _ = strconv.Atoi(m[2])
		} else if m := allPattern.FindStringSubmatch(reference); m != nil {
			a.Component, part = strings.ToLower(m[1]), m[2]
		}
		part, a.Port, _ = strings.Cut(part, ".")
		// Only ${X_HOSTS} could be a variable of the shell.
		if a.Part = Part(part); part != "" && (a.Part != Hosts || s.Component(a.Component) != nil) {
			addresses = append(addresses, a)
		}
	}
	return addresses
}
