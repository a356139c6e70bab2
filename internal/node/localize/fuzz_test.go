package localize

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// FuzzArchive takes its input as an archive's bytes, and also as a list of entries,
// since checksums keep random bytes from ever reaching the names and the links.
func FuzzArchive(f *testing.F) {
	for _, seed := range []string{"a=1 d/ d/b=>a", "out->../.. out/victim=x", "a->. b->a/.. b/../victim=x", "h=>../../victim h=x", "PK\x03\x04", "\x1f\x8b\x08"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		archives := map[string][]byte{"raw.zip": []byte(input), "raw.tar": []byte(input), "raw.tgz": []byte(input)}
		entries := strings.Fields(input)
		// Only relative paths of a few levels, so that a fault could reach no further than the test's folder.
		if strings.Trim(input, "abcdhimotuvx1./=>- ") == "" && len(input) < 100 && strings.Count(input, "..") < 4 && !strings.Contains(" "+input, " /") &&
			!strings.Contains(input, ">/") && !strings.Contains(input, "/=") && !strings.Contains(input, "/-") && !strings.Contains(" "+input, " =") {
			archives["listed.tar"], archives["listed.zip"] = tarOf(t, entries...), zipOf(t, entries...)
		}
		for name, data := range archives {
			outside := t.TempDir()
			near := filepath.Join(outside, "1", "2")
			nodetest.Must(t, os.MkdirAll(near, 0o700))
			nodetest.Must(t, os.WriteFile(filepath.Join(near, "victim"), []byte("intact"), 0o600))
			from := Origins{Storage: conf.New(), Limits: Limits{MaxBytes: 1 << 20, MaxFiles: 100, MaxExpansion: 100}}
			_, _ = download(t, from, filepath.Join(near, "cache"), stage(t, name, protocol.Archive, data)) // it may be refused
			nodetest.Must(t, os.RemoveAll(filepath.Join(near, "cache")))
			if got := contents(t, outside); !maps.Equal(got, map[string]string{"1/2/victim": "intact"}) {
				t.Fatalf("%s left %q", name, got)
			}
		}
	})
}
