package cli

import (
	"fmt"
	"slices"
	"testing"
)

func TestOnlyCleanPagesOfTheProgramAreLetGo(t *testing.T) {
	var smaps string
	for i, m := range []struct {
		rights, file    string
		written, onSwap int
	}{
		{"r-xp", "/my bin/bobbin", 0, 0}, {"r--p", "/my bin/bobbin", 4, 0}, {"r--p", "/my bin/bobbin", 0, 4},
		{"rw-p", "/my bin/bobbin", 0, 0}, {"r--p", "/store.db", 0, 0}, {"r--p", "", 0, 0},
	} {
		smaps += fmt.Sprintf("%d000-%d000 %s 00000000 fe:00 12   %s\nRss: 4 kB\nAnonymous: %d kB\nSwap: %d kB\nVmFlags: rd mr\n", i+1, i+2, m.rights, m.file, m.written, m.onSwap)
	}
	if got := cleanMappings(smaps, "/my bin/bobbin"); !slices.Equal(got, []mapping{{0x1000, 0x2000}}) {
		t.Errorf("got %x", got)
	}
	if got := cleanMappings(smaps, ""); got != nil {
		t.Errorf("with no name for the program, got %x", got)
	}
}
