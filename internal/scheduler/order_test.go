package scheduler

import (
	"flag"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/bobbin-cluster/bobbin/internal/id"
)

// TestMain seeds rapid, unless the command line does.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func TestOrderAgreesWithSorting(t *testing.T) {
	type item struct{ entry entry[item] }
	rapid.Check(t, func(t *rapid.T) {
		var o order[item]
		items := make([]item, rapid.SampledFrom([]int{3, 24, 400}).Draw(t, "items")) // for up to three levels
		for i := range items {
			items[i].entry.owner = &items[i]
			o.set(&items[i].entry, rank{class: int64(i * 7 % 6), seq: int64(i)}, sizeSet{lo: uint64(i % 8)})
		}
		anySet := rapid.Map(rapid.Uint64Range(0, 7), func(bits uint64) sizeSet { return sizeSet{lo: bits} })
		t.Repeat(map[string]func(*rapid.T){"set": func(t *rapid.T) {
			i := rapid.IntRange(0, len(items)-1).Draw(t, "item")
			o.set(&items[i].entry, rank{class: rapid.Int64Range(0, 5).Draw(t, "class"), seq: int64(i)}, anySet.Draw(t, "wants"))

			sizes := anySet.Draw(t, "sizes")
			var got, want []*item
			for class := range int64(6) {
				for i := range items {
					if e := &items[i].entry; e.rank.class == class && e.wants.meets(sizes) {
						want = append(want, &items[i])
					}
				}
			}
			for it := range o.all(sizes) {
				got = append(got, it)
			}
			if !slices.Equal(got, want) || !o.sound() {
				t.Fatalf("got %v, want %v", got, want)
			}
		}})
		for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(len(items)) {
			if o.remove(&items[i].entry); !o.sound() {
				t.Fatalf("removing item %d breaks the order", i)
			}
		}
		if !o.empty() {
			t.Fatalf("%d slots are left", len(o.slots))
		}
	})
}

func TestRosterAgreesWithMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var r roster
		want := map[id.Container]*container{}
		for _, n := range rapid.SliceOfN(rapid.Int64Range(0, 60), 100, 100).Draw(t, "toggled") {
			key := id.NewContainer(id.Attempt{Seq: int32(n % 2)}, n%3, n)
			if r.find(key) != want[key] {
				t.Fatalf("find(%v) = %v, want %v", key, r.find(key), want[key])
			}
			if c := want[key]; c != nil {
				r.remove(c)
				delete(want, key)
			} else {
				want[key] = &container{Container: Container{ID: key}}
				r.add(want[key])
			}
		}
		if r.len != len(want) {
			t.Fatalf("it counts %d containers, and has %d", r.len, len(want))
		}
	})
}
