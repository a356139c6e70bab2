package ledger

import (
	"bytes"
	"path/filepath"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/manager/store"
)

func TestReignsDoNotRepeatAfterARestore(t *testing.T) {
	begin := func(l *Ledger, now time.Time) core.Reign {
		reign, err := l.BeginReign(now)
		must(t, err)
		return reign
	}
	l := open(t, t.TempDir(), 10)
	begin(l, time.Now())
	id, size, err := l.store.TakeSnapshot(t.Context())
	must(t, err)
	backup := make([]byte, size)
	_, err = l.store.ReadSnapshot(id, 0, backup)
	must(t, err)
	taken := time.Now()
	begin(l, taken)
	last := begin(l, taken)
	must(t, l.Close())

	for _, age := range []time.Duration{time.Second, time.Minute, time.Hour, 1000 * time.Hour} {
		dir := filepath.Join(t.TempDir(), "restored")
		must(t, store.Restore(dir, bytes.NewReader(backup)))
		l := open(t, dir, 10)
		if _, err := l.BeginReign(taken.Add(-time.Hour)); err == nil {
			t.Error("a reign began by a clock that is behind the backup")
		}
		first, second := begin(l, taken.Add(age)), begin(l, taken.Add(age))
		if first.Epoch <= last.Epoch || first.Cluster <= last.Cluster || second.Epoch != first.Epoch+1 {
			t.Errorf("restored at the age of %v: %+v and %+v follow %+v", age, first, second, last)
		}
		last = second
		must(t, l.Close())
	}
}
