package confcheck

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	"github.com/rogpeppe/go-internal/txtar"
)

// TestReports checks each archive of files in testdata.
func TestReports(t *testing.T) {
	datadriven.RunTest(t, "testdata/reports", func(t *testing.T, d *datadriven.TestData) string {
		dir := t.TempDir()
		for _, file := range txtar.Parse([]byte(d.Input)).Files {
			if err := os.WriteFile(filepath.Join(dir, file.Name), file.Data, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		return strings.NewReplacer(dir, "conf", "\n\n", "\n").Replace(Check(dir, 10).String())
	})
}

func TestHadoopsKeysAreInOrder(t *testing.T) {
	if !slices.IsSorted(strings.Fields(hadoopKeys)) {
		t.Error("hadoop_keys.txt is searched by halves: sort it by bytes")
	}
}
