package text

import "testing"

func TestNothingActsOnATerminal(t *testing.T) {
	const hostile = "é\x1b[2J\u009b\u202e\xff\ta\r\nb\rc"
	if got, want := Line(hostile), "é�[2J��� a  b c"; got != want {
		t.Errorf("Line gives %q, want %q", got, want)
	}
	if got, want := Block(hostile), "é�[2J���\ta\nb�c"; got != want {
		t.Errorf("Block gives %q, want %q", got, want)
	}
}
