package protocol

import (
	"fmt"
	"strings"
)

// names holds the text of an enumeration, indexed by value.
type names[T ~uint8] []string

func (n names[T]) of(value T) string {
	if int(value) < len(n) && n[value] != "" {
		return n[value]
	}
	return fmt.Sprintf("UNKNOWN(%d)", uint8(value))
}

func (n names[T]) parse(what, name string) (T, error) {
	for value, known := range n {
		if known != "" && strings.EqualFold(known, strings.TrimSpace(name)) {
			return T(value), nil
		}
	}
	return 0, fmt.Errorf("%q is no %s: use one of %s", name, what, strings.TrimPrefix(strings.Join(n, ", "), ", "))
}
