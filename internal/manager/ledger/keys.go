package ledger

import (
	"math"
	"math/rand/v2"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/token"
	"github.com/bobbin-cluster/bobbin/internal/manager/storepb"
)

// Keys sign and verify the three kinds of token.
type Keys struct {
	Master, Node, Container token.Keyring
}

// Keys returns the cluster's keys, making them on first use. They outlive the
// manager so that running masters can go on with the tokens that they hold.
func (l *Ledger) Keys() (*Keys, error) {
	stored := &storepb.Keys{}
	found, err := l.get(clusterTable, keysKey, stored)
	if err == nil && !found {
		stored = &storepb.Keys{Master: newKeys(), Node: newKeys(), Container: newKeys()}
		err = l.put(clusterTable, keysKey, stored)
	}
	keys := &Keys{}
	fill(&keys.Master, stored.GetMaster())
	fill(&keys.Node, stored.GetNode())
	fill(&keys.Container, stored.GetContainer())
	return keys, err
}

// newKeys picks the id at random, so that a node never takes the key of a
// rebuilt cluster for the one that it has.
func newKeys() []*storepb.Key {
	key := token.NewKey(1 + rand.Int32N(math.MaxInt32/2))
	return []*storepb.Key{{Id: key.ID, Secret: key.Secret}}
}

func fill(ring *token.Keyring, keys []*storepb.Key) {
	for _, key := range keys {
		ring.Add(token.Key{ID: key.GetId(), Secret: key.GetSecret()})
	}
}
