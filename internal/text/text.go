// Package text makes what users wrote safe to show in a terminal.
package text

import (
	"strings"
	"unicode"
)

// Line returns s as one line with no tabs, so that it cannot break a table's row.
func Line(s string) string {
	return strings.Map(func(r rune) rune {
		if r == '\t' || r == '\n' || r == '\r' || r == '\u2028' || r == '\u2029' {
			return ' '
		}
		return visible(r)
	}, s)
}

// Block returns s with its lines and tabs, but nothing else that a terminal acts on.
func Block(s string) string {
	return strings.Map(func(r rune) rune {
		if r == '\t' || r == '\n' {
			return r
		}
		return visible(r)
	}, strings.ReplaceAll(s, "\r\n", "\n"))
}

func visible(r rune) rune {
	if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
		return unicode.ReplacementChar
	}
	return r
}
