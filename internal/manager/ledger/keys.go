package ledger

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/token"
	"github.com/bobbin-cluster/bobbin/internal/manager/store"
	"github.com/bobbin-cluster/bobbin/internal/manager/storepb"
)

var rollingKey = []byte("rolling")

// Keys sign and verify tokens. Those of Hadoop's three kinds roll together, in two
// steps: new keys are announced, and sign only once every node can know them.
type Keys struct {
	Master, Node, Container token.Keyring
	App                     token.Keyring // never rolls

	rolling atomic.Pointer[storepb.Rolling]
}

// Keys returns the cluster's keys, making them on first use. They outlive the
// manager so that running masters can go on with the tokens that they hold.
func (l *Ledger) Keys() (*Keys, error) {
	keys, err := StoredKeys(l.store.Store)
	if err != nil || len(keys.Master.All()) > 0 {
		return keys, err
	}
	if err := l.saveKeys(newKeys(), &storepb.Rolling{SinceMs: time.Now().UnixMilli(), App: newKey()}); err != nil {
		return nil, err
	}
	return StoredKeys(l.store.Store)
}

// StoredKeys returns the keys in a store. A standby's may lag, or be none.
func StoredKeys(s *store.Store) (*Keys, error) {
	stored, rolling, keys := &storepb.Keys{}, &storepb.Rolling{}, &Keys{}
	for name, record := range map[string]proto.Message{string(keysKey): stored, string(rollingKey): rolling} {
		value, err := s.Get(clusterTable, []byte(name))
		if err := cmp.Or(err, proto.Unmarshal(value, record)); err != nil {
			return nil, fmt.Errorf("the record %q in the manager's store is damaged, so restore it from a backup: %w", name, err)
		}
	}
	keys.add(stored)
	keys.App.Add(decodeKey(rolling.GetApp()))
	keys.rolling.Store(rolling)
	return keys, nil
}

func (l *Ledger) saveKeys(keys *storepb.Keys, rolling *storepb.Rolling) error {
	var b batch
	b.put(clusterTable, keysKey, keys)
	b.put(clusterTable, rollingKey, rolling)
	return b.commit(l.store)
}

// Stage says when the keys last took a step, and whether that announced new ones.
func (k *Keys) Stage() (since time.Time, announced bool) {
	rolling := k.rolling.Load()
	return time.UnixMilli(rolling.GetSinceMs()), rolling.GetNext() != nil
}

// Newest returns the latest keys that a node should know.
func (k *Keys) Newest() (node, container token.Key) {
	if next := k.rolling.Load().GetNext(); len(next.GetNode()) > 0 && len(next.GetContainer()) > 0 {
		return decodeKey(next.GetNode()[0]), decodeKey(next.GetContainer()[0])
	}
	return k.Node.Current(), k.Container.Current()
}

// RollKeys takes the next step, once it is stored. Calls must not overlap.
func (l *Ledger) RollKeys(k *Keys, now time.Time) error {
	last := k.rolling.Load()
	next, rolling := last.GetNext(), &storepb.Rolling{SinceMs: now.UnixMilli(), App: last.GetApp()}
	if next == nil {
		rolling.Next = newKeys()
	}
	all := &storepb.Keys{
		Master:    append(encodeKeys(&k.Master), next.GetMaster()...),
		Node:      append(encodeKeys(&k.Node), next.GetNode()...),
		Container: append(encodeKeys(&k.Container), next.GetContainer()...),
	}
	if err := l.saveKeys(all, rolling); err != nil {
		return err
	}
	k.add(next)
	k.rolling.Store(rolling)
	return nil
}

func newKeys() *storepb.Keys {
	return &storepb.Keys{Master: []*storepb.Key{newKey()}, Node: []*storepb.Key{newKey()}, Container: []*storepb.Key{newKey()}}
}

// newKey picks the id at random, so that a node never takes the key of a rebuilt
// or restored cluster for one that it has.
func newKey() *storepb.Key {
	key := token.NewKey(1 + rand.Int32N(math.MaxInt32-1))
	return &storepb.Key{Id: key.ID, Secret: key.Secret}
}

// add takes the master's key last: whoever is given a token under it is given
// new node tokens with that, and only then.
func (k *Keys) add(stored *storepb.Keys) {
	fill(&k.Container, stored.GetContainer())
	fill(&k.Node, stored.GetNode())
	fill(&k.Master, stored.GetMaster())
}

func fill(ring *token.Keyring, keys []*storepb.Key) {
	for _, key := range keys {
		ring.Add(decodeKey(key))
	}
}

func decodeKey(key *storepb.Key) token.Key {
	return token.Key{ID: key.GetId(), Secret: key.GetSecret()}
}

func encodeKeys(ring *token.Keyring) (keys []*storepb.Key) {
	for _, key := range ring.All() {
		keys = append(keys, &storepb.Key{Id: key.ID, Secret: key.Secret})
	}
	return keys
}
