package sorter

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

type pair struct{ key, value string }

func newTestStore(t testing.TB, memoryBytes int) *Store {
	s := NewStore(t.TempDir(), memoryBytes, func() error { return nil })
	t.Cleanup(s.Close)
	return s
}

// randomPairs have keys that tie, differ only in length or in trailing zeros, and share long starts.
func randomPairs(random *rand.Rand) []pair {
	pairs := make([]pair, random.IntN(1<<random.IntN(12)))
	alphabet := []string{"\x00a", "\x00\x01\xff", "abcdefghijklmnopqrstuvwxyz"}[random.IntN(3)]
	starts := []string{"", "", "1234567", strings.Repeat("s", 200)}[:1+random.IntN(4)]
	longest := 1 + random.IntN(18)
	for i := range pairs {
		key := []byte(starts[random.IntN(len(starts))])
		for range random.IntN(longest) {
			key = append(key, alphabet[random.IntN(len(alphabet))])
		}
		pairs[i] = pair{string(key), fmt.Sprint(i, ",")}
		if random.IntN(500) == 0 {
			pairs[i].value += strings.Repeat("v", random.IntN(300_000))
		}
	}
	return pairs
}

// write returns the bytes of each partition's run.
func write(t *testing.T, o Options, pairs []pair) (runs [][]byte) {
	t.Helper()
	s, err := New(newTestStore(t, 0), o)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	for _, p := range pairs {
		if err := s.Add([]byte(p.key), []byte(p.value)); err != nil {
			t.Fatal(err)
		}
	}
	var out bytes.Buffer
	sizes, err := s.Finish(&out)
	if err != nil {
		t.Fatal(err)
	}
	for _, size := range sizes {
		runs = append(runs, out.Next(int(size)))
	}
	return runs
}

func read(m Merging, store *Store, runs []Run) (pairs []pair, err error) {
	merger, err := m.Merge(store, runs)
	if err != nil {
		return nil, err
	}
	defer merger.Close()
	for r, ok := merger.Next(); ok; r, ok = merger.Next() {
		pairs = append(pairs, pair{string(r.Key()), string(r.Value())})
	}
	return pairs, merger.Err()
}

func joinValues(sorted []pair) (joined []pair) {
	for _, p := range sorted {
		if n := len(joined); n > 0 && joined[n-1].key == p.key {
			joined[n-1].value += p.value
		} else {
			joined = append(joined, p)
		}
	}
	return joined
}

// Several sorters and a merge must give what one stable sort does, whatever their memory.
func TestAgainstStableSort(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		pairs := randomPairs(random)
		o := Options{
			Merging:     Merging{MergeBytes: 1 << (10 + random.IntN(12)), MergeFactor: 2 + random.IntN(9)},
			BufferBytes: 1 << (11 + random.IntN(10)),
			Partitions:  1 + random.IntN(3),
		}
		o.Partition = func(key []byte) int { return len(key) % o.Partitions }
		compare := bytes.Compare
		switch seed % 3 {
		case 1:
			compare = func(a, b []byte) int { return cmp.Compare(len(b), len(a)) }
			o.Compare = compare
		case 2:
			o.Fold = func(sum, value []byte) []byte { return append(sum, value...) }
		}

		store := newTestStore(t, random.IntN(20_000))
		runs := make([][]Run, o.Partitions)
		for share := range slices.Chunk(pairs, 1+len(pairs)/(1+random.IntN(9))) {
			for p, data := range write(t, o, share) {
				run, err := store.Receive(bytes.NewReader(data), int64(len(data)))
				if err != nil {
					t.Fatal(err)
				}
				runs[p] = append(runs[p], run)
			}
		}
		slices.SortStableFunc(pairs, func(a, b pair) int { return compare([]byte(a.key), []byte(b.key)) })
		for p := range runs {
			got, err := read(o.Merging, store, runs[p])
			want := slices.DeleteFunc(slices.Clone(pairs), func(x pair) bool { return len(x.key)%o.Partitions != p })
			if o.Fold != nil {
				got, want = joinValues(got), joinValues(want)
			}
			if err != nil || !slices.Equal(got, want) {
				t.Fatalf("seed %d, partition %d: got %d records that differ from the %d wanted; error %v", seed, p, len(got), len(want), err)
			}
		}
	}
}

var plain = Options{Merging: Merging{MergeBytes: 1 << 20, MergeFactor: 10}, BufferBytes: 1 << 20, Partitions: 1}

func TestAnyDamageIsNoticed(t *testing.T) {
	data := write(t, plain, []pair{{"b", "2"}, {"a", "1"}})[0]
	for _, memoryBytes := range []int{0, 1 << 20} {
		store := newTestStore(t, memoryBytes)
		for i := range data {
			flipped := slices.Clone(data)
			flipped[i] ^= 4
			if _, err := store.Receive(bytes.NewReader(flipped), int64(len(data))); err == nil {
				t.Errorf("a flip in byte %d passed", i)
			}
			for _, claimed := range []int{i, len(data)} {
				if _, err := store.Receive(bytes.NewReader(data[:i]), int64(claimed)); err == nil || errors.Is(err, ErrLocalDisk) {
					t.Errorf("a cut at byte %d gave %v", i, err)
				}
			}
		}
	}
}

func TestDamageAfterAdoptionIsNoticed(t *testing.T) {
	data := write(t, plain, slices.Repeat([]pair{{"key", "value"}}, 50_000))[0]
	path, store := filepath.Join(t.TempDir(), "run"), newTestStore(t, 0)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	run, err := store.Adopt(path, 0, int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := read(plain.Merging, store, []Run{run}); err != nil || len(got) != 50_000 {
		t.Fatalf("got %d records, %v", len(got), err)
	}
	for at := 1001; at <= 1010; at++ { // each byte of a record
		data[at] ^= 0xf0
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		data[at] ^= 0xf0
		if _, err := read(plain.Merging, store, []Run{run}); !errors.Is(err, errDamaged) {
			t.Errorf("damage at byte %d gave %v", at, err)
		}
	}
}

func TestAddDoesNotAllocate(t *testing.T) {
	for _, fold := range []func(sum, value []byte) []byte{nil, func(sum, _ []byte) []byte { return sum }} {
		o := plain
		o.Fold = fold
		s, err := New(newTestStore(t, 0), o)
		if err != nil {
			t.Fatal(err)
		}
		key := []byte("key")
		if n := testing.AllocsPerRun(1000, func() { key[0]++; err = errors.Join(err, s.Add(key, key)) }); n > 0 || err != nil {
			t.Errorf("%v allocations a record; error %v", n, err)
		}
		s.Close()
	}
}
