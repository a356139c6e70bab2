package ledger

import (
	"slices"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/manager/store"
)

// Find returns the record of a retired application.
func (l *Ledger) Find(app id.App) (record core.Record, found bool, err error) {
	place, err := l.store.Get(indexTable, appKey(app))
	if err != nil || place == nil {
		return record, false, err
	}
	value, err := l.store.Get(historyTable, place)
	if err != nil || value == nil {
		return record, false, err
	}
	record, err = l.decodeApp(value)
	return record, err == nil, err
}

// History visits retired applications, the latest to finish first, until visit
// returns false. A damaged record is passed over, so that it cannot hide the rest.
func (l *Ledger) History(visit func(core.Record) bool) error {
	return l.store.Scan(historyTable, store.Descending, func(_, value []byte) bool {
		record, err := l.decodeApp(value)
		return err != nil || visit(record)
	})
}

// trimHistory drops the applications that finished first, once there are too
// many. It lets a hundredth more gather, so that it seldom costs a commit.
func (l *Ledger) trimHistory(added int) error {
	if l.retired >= 0 {
		l.retired += added
	} else {
		// Counted in the small index, and not at start, which it would slow.
		count := 0
		if err := l.store.Scan(indexTable, store.Ascending, func(_, _ []byte) bool { count++; return true }); err != nil {
			return err
		}
		l.retired = count
	}
	if l.retired <= l.keep+l.keep/100 {
		return nil
	}
	const mostAtOnce = 10_000
	excess := min(l.retired-l.keep, mostAtOnce)
	var writes []store.Write
	err := l.store.Scan(historyTable, store.Ascending, func(place, _ []byte) bool {
		place = slices.Clone(place)
		writes = append(writes, store.Write{Table: historyTable, Key: place}, store.Write{Table: indexTable, Key: place[max(len(place)-appKeyBytes, 0):]})
		return len(writes) < 2*excess
	})
	if err != nil {
		return err
	}
	if err := l.store.Commit(writes); err != nil {
		return err
	}
	l.retired -= excess
	return nil
}
