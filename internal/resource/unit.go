package resource

import (
	"fmt"
	"math/big"
)

// units holds each of Hadoop's units as a fraction of a plain count.
var units = map[string]struct{ num, den int64 }{
	"p": {1, 1e12}, "n": {1, 1e9}, "u": {1, 1e6}, "m": {1, 1e3}, "": {1, 1},
	"k": {1e3, 1}, "M": {1e6, 1}, "G": {1e9, 1}, "T": {1e12, 1}, "P": {1e15, 1},
	"Ki": {1 << 10, 1}, "Mi": {1 << 20, 1}, "Gi": {1 << 30, 1}, "Ti": {1 << 40, 1}, "Pi": {1 << 50, 1},
}

// Convert restates an amount in another unit, rounding toward zero as Hadoop does.
func Convert(amount int64, from, to string) (int64, error) {
	for _, unit := range [...]string{from, to} {
		if _, ok := units[unit]; !ok {
			return 0, fmt.Errorf("unknown unit %q: use p, n, u, m, k, M, G, T, P, Ki, Mi, Gi, Ti, Pi or none", unit)
		}
	}
	if from == to {
		return amount, nil
	}
	n := big.NewInt(amount)
	n.Mul(n, big.NewInt(units[from].num)).Mul(n, big.NewInt(units[to].den))
	n.Quo(n, big.NewInt(units[from].den)).Quo(n, big.NewInt(units[to].num))
	if !n.IsInt64() {
		return 0, fmt.Errorf("%d%s is too large to count in the unit %q", amount, from, to)
	}
	return n.Int64(), nil
}
