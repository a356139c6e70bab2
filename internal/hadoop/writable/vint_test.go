package writable

import (
	"encoding/hex"
	"math"
	"testing"
)

func TestVInt(t *testing.T) {
	for v, want := range map[int64]string{
		0: "00", 127: "7f", 128: "8f80", 256: "8e0100", 70000: "8d011170", -1: "ff", -112: "90", -113: "8770", -257: "860100",
		math.MaxInt64: "887fffffffffffffff", math.MinInt64: "807fffffffffffffff",
	} {
		b := AppendVInt(nil, v)
		if got := hex.EncodeToString(b); got != want {
			t.Errorf("%d is written as %s, want %s", v, got, want)
		}
		if got, n := VInt(append(b, 0xff)); got != v || n != len(b) {
			t.Errorf("%s is read as %d in %d bytes, want %d", want, got, n, v)
		}
		if _, n := VInt(b[:len(b)-1]); n != 0 {
			t.Errorf("%s less its last byte is read as %d bytes", want, n)
		}
	}
}
