package hostfile

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func read(t *testing.T, text string) (List, error) {
	path := filepath.Join(t.TempDir(), "hosts")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Read(path)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for text, want := range map[string]List{
		"":                  {},
		"# nobody\n\n":      {},
		"<hosts>\n</hosts>": {},
		"a b\t# c\n#d\n  Worker1.Example \n192.0.2.1\ne:45454 0:0::1 [::1]:7": {
			"a": nil, "b": nil, "worker1.example": nil, "192.0.2.1": nil, "e:45454": nil, "::1": nil, "[::1]:7": nil,
		},
		`<?xml version="1.0"?>
<hosts>
  <host><name>a</name></host> <!-- <host><name>x</name></host> -->
  <host><name>b</name><timeout> 123 </timeout></host>
  <rack><host><timeout>-1</timeout><name>c, d,
    e</name></host></rack>
</hosts>`: {"a": nil, "b": new(123 * time.Second), "c": new(-time.Second), "d": new(-time.Second), "e": new(-time.Second)},
	} {
		for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", " \r\n")} {
			if got, err := read(t, saved); err != nil || !cmp.Equal(got, want) {
				t.Errorf("%q gave %v, %v", saved, got, err)
			}
		}
	}
}

func TestMistakesAreRefusedWithTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"a\nworker*":                        `hosts:2: "worker*" is not a host`,
		"a:b":                               "is not a host",
		"<hosts>\n<host>a</host></hosts>":   "hosts:2: the host has no name",
		"<hosts><name>a</name></hosts>":     "outside any host",
		"<hosts><host><name>a</name></host": "hosts:1",
		"<hosts><host><name>a</name><timeout>1h</timeout></host></hosts>": "not a whole number of seconds",
	} {
		if _, err := read(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

// What a file names, written out plainly, must name the same.
func FuzzRead(f *testing.F) {
	f.Add("A b:1 [::1]:2 # c")
	f.Add("<hosts><host><name>a,b</name><timeout>-1</timeout></host></hosts>")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "include") {
			return // it could name any file
		}
		list, _ := read(t, text)
		names := slices.Sorted(maps.Keys(list))
		if again, err := read(t, strings.Join(names, "\n")); err != nil || !slices.Equal(slices.Sorted(maps.Keys(again)), names) {
			t.Errorf("%q came back as %v, %v", names, again, err)
		}
	})
}
