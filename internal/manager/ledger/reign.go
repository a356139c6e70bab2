package ledger

import (
	"errors"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/manager/storepb"
)

// maxEpoch is the most that a container's id has room for.
const maxEpoch = 1<<23 - 1

// BeginReign stores that a new manager has taken over, and returns its numbers.
func (l *Ledger) BeginReign(now time.Time) (core.Reign, error) {
	last := &storepb.Reign{}
	found, err := l.get(clusterTable, reignKey, last)
	if err != nil {
		return core.Reign{}, err
	}
	reign := core.Reign{Cluster: max(now.UnixMilli(), last.GetClusterTimestamp()+1)}
	if found {
		reign.Epoch = last.GetEpoch() + 1
	}
	var b batch
	if asOf, noted, err := l.store.Rewound(); err != nil {
		return reign, err
	} else if !asOf.IsZero() {
		if now.Before(asOf) {
			return reign, errors.New("the store was restored from a time that is still ahead of this machine's clock, so ids could repeat: set the clock right")
		}
		reign.Epoch += forgottenReigns(now.Sub(asOf))
		b.writes = append(b.writes, noted)
	}
	if reign.Epoch > maxEpoch {
		return reign, errors.New("the store has used up the epochs of container ids: start the cluster on an empty one")
	}
	b.put(clusterTable, reignKey, &storepb.Reign{Epoch: reign.Epoch, ClusterTimestamp: reign.Cluster})
	return reign, b.commit(l.store)
}

// forgottenReigns bounds how many managers can have taken over in a time that the
// store has lost: ten a second for ten minutes, and one a minute throughout. It
// grows with the time, so a backup that is restored again starts higher.
func forgottenReigns(lost time.Duration) int64 {
	return int64(min(lost, 10*time.Minute)/(time.Second/10) + lost/time.Minute)
}
