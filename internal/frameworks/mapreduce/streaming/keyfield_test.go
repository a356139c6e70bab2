package streaming

import (
	"slices"
	"strings"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/task"
)

func mustParse(t *testing.T, separator, options string) keyFields {
	t.Helper()
	ranges, err := parseRanges(options)
	if err != nil {
		t.Fatal(err)
	}
	return keyFields{[]byte(separator), ranges}
}

// The numbers are what Hadoop 3.5.0's own classes return for 1009 reducers.
func TestPartitionsAreHadoops(t *testing.T) {
	keys := []string{"", "a", "apple.pie", "11.12.1.2", "11.14.2.3", "a..b", "a.", ".b", "café.😀.x", "bad\xff\xe2\x82.\xe9z", "a long key that overflows.thirty-two bits.twice"}
	for options, want := range map[string][]int{
		"HASH":        {1, 128, 457, 605, 121, 562, 987, 467, 610, 74, 379},
		"":            {0, 97, 426, 261, 786, 276, 26, 515, 375, 918, 753},
		"-k1,1":       {0, 97, 419, 559, 559, 97, 97, 0, 202, 738, 726},
		"-k2,2":       {0, 0, 1007, 560, 562, 0, 0, 98, 583, 923, 540},
		"-k2":         {0, 0, 1007, 26, 551, 515, 0, 98, 603, 923, 489},
		"-k1,2":       {0, 97, 426, 1003, 1005, 26, 26, 515, 585, 512, 733},
		"-k1.2,2.1":   {0, 0, 646, 132, 132, 463, 46, 98, 48, 220, 878},
		"-k3,3 -k1,1": {0, 97, 419, 225, 177, 108, 97, 0, 949, 738, 290},
		"-k2,1":       {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0},
		"-n":          {0, 97, 426, 261, 786, 276, 26, 515, 543, 512, 753},
		"-k1.3,1":     {0, 0, 91, 0, 0, 0, 0, 0, 189, 922, 46},
	} {
		var got []int
		for _, key := range keys {
			if options == "HASH" {
				got = append(got, task.HashPartition([]byte(key), 1009))
			} else {
				got = append(got, task.PartitionOf(mustParse(t, ".", options).hash([]byte(key)), 1009))
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", options, got, want)
		}
	}
}

func sortKeys(t *testing.T, options, keys string) string {
	fields, sorted := mustParse(t, ",", options), strings.Fields(keys)
	slices.SortStableFunc(sorted, func(a, b string) int { return fields.compare([]byte(a), []byte(b)) })
	return strings.Join(sorted, " ")
}

// The orders are those of Hadoop 3.5.0's own KeyFieldBasedComparator.
func TestOrdersAreHadoops(t *testing.T) {
	for options, want := range map[string]string{
		"-k2,2n":          "a,-20,z c,-3,x a,-0.5,x ba,0,x ab,2.05,z b,2.5,y c,007,y a,9,y b,10,x c,100,z",
		"-k2,2nr":         "c,100,z b,10,x a,9,y c,007,y b,2.5,y ab,2.05,z ba,0,x a,-0.5,x c,-3,x a,-20,z",
		"-k1,1 -k2,2nr":   "a,9,y a,-0.5,x a,-20,z ab,2.05,z b,10,x b,2.5,y ba,0,x c,100,z c,007,y c,-3,x",
		"-r":              "c,100,z c,007,y c,-3,x ba,0,x b,2.5,y b,10,x ab,2.05,z a,9,y a,-20,z a,-0.5,x",
		"-k3,3r -k1":      "a,-20,z ab,2.05,z c,100,z a,9,y b,2.5,y c,007,y a,-0.5,x b,10,x ba,0,x c,-3,x",
		"-k 2,2":          "a,-0.5,x a,-20,z c,-3,x ba,0,x c,007,y b,10,x c,100,z ab,2.05,z b,2.5,y a,9,y",
		"-n -k2,2":        "a,-20,z c,-3,x a,-0.5,x ba,0,x ab,2.05,z b,2.5,y c,007,y a,9,y b,10,x c,100,z",
		"-k1.2,1.2 -k2n":  "a,-20,z c,-3,x a,-0.5,x b,2.5,y c,007,y a,9,y b,10,x c,100,z ba,0,x ab,2.05,z",
		"-r -k3,3 -k2,2n": "a,-20,z ab,2.05,z c,100,z b,2.5,y c,007,y a,9,y c,-3,x a,-0.5,x ba,0,x b,10,x",
	} {
		if got := sortKeys(t, options, "b,10,x a,9,y c,-3,x a,-20,z b,2.5,y ab,2.05,z c,007,y ba,0,x a,-0.5,x c,100,z"); got != want {
			t.Errorf("%q: got %s, want %s", options, got, want)
		}
	}
}

func TestKeysThatLackAField(t *testing.T) {
	if got, want := sortKeys(t, "-k2,2n", "x,1 c x,-0.0 b, x,none a x,0"), "a b, c x,-0.0 x,none x,0 x,1"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestSplitCommand(t *testing.T) {
	for line, want := range map[string][]string{
		"cut  -f 2 ":          {"cut", "-f", "2"},
		`awk '{print "a b"}'`: {"awk", `{print "a b"}`},
		`cut -d" " '' a\ b|c`: {"cut", "-d", " ", `a\`, "b|c"},
		"tr a\tb 'open end":   {"tr", "a\tb", "open end"},
	} {
		if got := splitCommand(line); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}
