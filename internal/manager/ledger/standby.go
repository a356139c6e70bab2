package ledger

import (
	"cmp"

	"google.golang.org/protobuf/proto"

	"github.com/bobbin-cluster/bobbin/internal/manager/store"
	"github.com/bobbin-cluster/bobbin/internal/manager/storepb"
)

// StandbyKeys returns the keys in a standby's copy of the store, which may lag or be empty.
func StandbyKeys(s *store.Store) (*Keys, error) {
	stored, keys := &storepb.Keys{}, &Keys{}
	value, err := s.Get(clusterTable, keysKey)
	err = cmp.Or(err, proto.Unmarshal(value, stored))
	fill(&keys.Master, stored.GetMaster())
	return keys, err
}
