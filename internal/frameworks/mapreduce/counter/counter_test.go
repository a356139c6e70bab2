package counter

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"
)

func TestListing(t *testing.T) {
	v := Values{BytesRead: 9, {"mine", "b\x1b"}: 2, {"mine", "a"}: 1, MapOutputRecords: 4, MapInputRecords: 3, DataLocalMaps: 1, FileSystemRead("hdfs"): 9}
	before, after, _ := strings.Cut(v.String(), "\t\tb")
	want := "Counters: 7\n\tFile System Counters\n\t\tHDFS: Number of bytes read=9\n\tJob Counters \n\t\tData-local map tasks=1\n" +
		"\tMap-Reduce Framework\n\t\tMap input records=3\n\t\tMap output records=4\n\tmine\n\t\ta=1\n"
	if before != want || strings.Contains(after, "\x1b") || !strings.HasSuffix(after, "=2\n\tFile Input Format Counters \n\t\tBytes Read=9") {
		t.Errorf("got %q", v.String())
	}
}

func TestBounds(t *testing.T) {
	var s Set
	long := strings.Repeat("é", 100)
	for _, name := range []string{"\xff" + long, "b", "b"} {
		if err := s.AddUser("g", name, 1, 2); err != nil {
			t.Fatal(err)
		}
	}
	s.Add(SpilledRecords, 1)
	if err := s.AddUser("g", "c", 1, 2); err == nil || !strings.Contains(err.Error(), LimitKey) {
		t.Errorf("a third counter gave %v", err)
	}

	var decoded Values
	data, err := json.Marshal(s.Values())
	if err != nil || json.Unmarshal(data, &decoded) != nil || !maps.Equal(decoded, s.Values()) || len(data) > 200 {
		t.Fatalf("%s decodes as %v; error %v", data, decoded, err)
	}
	if err := decoded.Add(Values{{"g", "b"}: 1, {"g", "c"}: 1, BytesRead: 1}, 2); err == nil || len(decoded) != 4 || decoded[ID{"g", "b"}] != 3 {
		t.Errorf("the sum is %v; error %v", decoded, err)
	}
}
