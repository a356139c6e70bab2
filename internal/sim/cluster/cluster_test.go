package cluster

import (
	"flag"
	"os"
	"reflect"
	"strings"
	"testing"
)

var (
	seeds  = flag.Uint64("seeds", 100, "how many seeds to simulate")
	replay = flag.Uint64("seed", 0, "simulate only this seed, and print every step")
)

func TestInvariantsHoldForEverySeed(t *testing.T) {
	if *replay != 0 {
		if _, err := Run(*replay, os.Stdout); err != nil {
			t.Fatal(err)
		}
		return
	}
	var total Tally
	sum := reflect.ValueOf(&total).Elem()
	for seed := uint64(1); seed <= *seeds; seed++ {
		tally, err := Run(seed, nil)
		if err != nil {
			t.Errorf("seed %d (replay it with -seed %[1]d): %v", seed, err)
		}
		for i := range sum.NumField() {
			sum.Field(i).SetInt(sum.Field(i).Int() + reflect.ValueOf(tally).Field(i).Int())
		}
	}
	t.Logf("%+v", total)
	for field, count := range sum.Fields() {
		if count.IsZero() {
			t.Errorf("no seed had any %s, so the simulation no longer tests that", field.Name)
		}
	}
}

func TestASeedAlwaysGivesTheSameRun(t *testing.T) {
	for seed := uint64(1); seed <= 5; seed++ {
		var first, second strings.Builder
		a, _ := Run(seed, &first)
		b, _ := Run(seed, &second)
		if a != b || first.String() != second.String() {
			t.Errorf("seed %d gave two different runs: %+v and %+v", seed, a, b)
		}
	}
}
