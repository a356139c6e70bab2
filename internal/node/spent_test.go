package node

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/core"
	"github.com/bobbin-cluster/bobbin/internal/node/shim"
)

func TestSpentGrantsAreKeptUntilTheyExpire(t *testing.T) {
	const lifeSeconds = minGrantsPerFile + 100
	dir, now := t.TempDir(), time.Unix(1700000000, 0)
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	for round := range 4 {
		l, spent, err := openSpentLog(dir, now)
		must(err)
		if want := min(round, 1) * (lifeSeconds - 1); len(spent) != want || l.newer.grants+l.older.grants > 3*lifeSeconds {
			t.Fatalf("round %d: %d of %d grants are unexpired, want %d", round, len(spent), l.newer.grants+l.older.grants, want)
		}
		for i := range lifeSeconds {
			container := id.NewContainer(id.Attempt{App: id.App{Cluster: 1, Seq: 1}, Seq: 1}, 0, int64(1+round*lifeSeconds+i))
			must(l.add(now, core.Spent{ID: container, Expires: now.Add(lifeSeconds * time.Second)}))
			now = now.Add(time.Second)
		}
		l.close()
		must(shim.Append(l.newer.path, []byte("\n"+`{"format":1,"cont`)))
	}
	must(os.WriteFile(dir+"/spent", []byte(`{"format":2}`), 0o600))
	if _, _, err := openSpentLog(dir, now); err == nil || !strings.Contains(err.Error(), "format 2") {
		t.Errorf("a newer file gave %v", err)
	}
}
