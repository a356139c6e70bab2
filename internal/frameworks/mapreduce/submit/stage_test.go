package submit

import (
	"slices"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/tasktest"
)

func TestAFileNamedTwiceIsShippedOnce(t *testing.T) {
	t.Chdir(tasktest.WriteFiles(t, map[string]string{"a.py": "", "b.py": ""}))
	got := expand([]string{"a.py", "./a.py", "*.py", "a.py#other"})
	if want := []string{"a.py", "b.py", "a.py#other"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
