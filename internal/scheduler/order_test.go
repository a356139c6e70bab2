package scheduler

import (
	"flag"
	"maps"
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
		items := make([]item, 24)
		anySet := rapid.Map(rapid.Uint64Range(0, 7), func(bits uint64) sizeSet { return sizeSet{lo: bits} })
		t.Repeat(map[string]func(*rapid.T){"set": func(t *rapid.T) {
			i := rapid.IntRange(0, len(items)-1).Draw(t, "item")
			items[i].entry.owner = &items[i]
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
			for it := o.first(sizes); it != nil; it = it.entry.next(sizes) {
				got = append(got, it)
			}
			if !slices.Equal(got, want) || !o.root.sound() {
				t.Fatalf("got %v, want %v", got, want)
			}
		}})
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
		got := map[id.Container]*container{}
		for c := range r.all {
			got[c.ID] = c
		}
		if !maps.Equal(got, want) || r.len != len(want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
