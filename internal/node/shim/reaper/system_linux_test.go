package reaper

import (
	"os"
	"testing"
)

func TestOnlyProtectionFromMemoryKillsIsGivenUp(t *testing.T) {
	for before, want := range map[string]byte{"-1000\n": '0', "500\n": '5'} {
		file := t.TempDir() + "/oom_score_adj"
		if err := os.WriteFile(file, []byte(before), 0o600); err != nil {
			t.Fatal(err)
		}
		beKillable(file)
		if after, _ := os.ReadFile(file); after[0] != want {
			t.Errorf("%q became %q", before, after)
		}
	}
}
