package ledger

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/manager/store"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// A retired application is stored in pieces, so that a listing reads no more than it needs.
const (
	digestTable  store.Table = "digests"  // its key in the history to its digest
	accountTable store.Table = "accounts" // application id to Account
)

// Place is where an application stands in the history. The zero value is before the latest.
type Place struct {
	FinishedMillis int64
	App            id.App
}

// PlaceOf returns the place of an application that has ended.
func PlaceOf(r protocol.AppReport) Place { return Place{wire.Millis(r.Finished), r.ID} }

func (p Place) key() []byte {
	return append(binary.BigEndian.AppendUint64(nil, uint64(p.FinishedMillis)), appKey(p.App)...)
}

func finishedMillis(key []byte) int64 {
	var millis [8]byte
	copy(millis[:], key)
	return int64(binary.BigEndian.Uint64(millis[:]))
}

// retire adds the writes that move an application to the history.
func (l *Ledger) retire(b *batch, r core.Record) {
	report, record := r.Report(), l.encodeApp(r)
	app, place := appKey(report.ID), PlaceOf(report).key()
	b.put(accountTable, app, record.GetAccount())
	record.Account = nil
	b.put(historyTable, place, record)
	b.writes = append(b.writes,
		store.Write{Table: digestTable, Key: place, Value: digestOf(report)},
		store.Write{Table: indexTable, Key: app, Value: place},
		store.Write{Table: appTable, Key: app})
}

// Find returns the record of a retired application, without its account.
func (l *Ledger) Find(app id.App) (record core.Record, found bool, err error) {
	place, err := l.store.Get(indexTable, appKey(app))
	if err != nil || place == nil {
		return record, false, err
	}
	value, err := l.store.Get(historyTable, place)
	if err != nil || value == nil {
		return record, false, err
	}
	if record, err = l.decodeApp(value); err != nil {
		return record, false, fmt.Errorf("%v has ended, but its stored record cannot be read: %w", app, err)
	}
	return record, true, nil
}

// Account returns the account of a retired application, which is this user's.
func (l *Ledger) Account(app id.App, user string) (protocol.Account, error) {
	m := &bobbinpb.Account{}
	_, err := l.get(accountTable, appKey(app), m)
	return l.codec.DecodeAccount(m, user), err
}

// List yields the retired applications that f picks, from beyond a place, the
// latest to finish first. A damaged record is passed over, so that it cannot hide the rest.
func (l *Ledger) List(f Filter, after Place) iter.Seq2[protocol.AppReport, error] {
	return func(yield func(protocol.AppReport, error) bool) {
		var from []byte
		if after != (Place{}) {
			from = after.key()
		}
		if end := (Place{FinishedMillis: f.Finished.End + 1}).key(); f.Finished.End > 0 && (from == nil || bytes.Compare(end, from) < 0) {
			from = end
		}
		for sieve, most := f.sieve(), 64; ; most *= 2 {
			places, err := l.candidates(sieve, from, most)
			for _, from = range places {
				var value []byte
				if value, err = l.store.Get(historyTable, from); err != nil {
					break
				}
				if record, err := l.decodeApp(value); err == nil {
					if r := record.Report(); f.Picks(r) && !yield(r, nil) {
						return
					}
				}
			}
			if err != nil {
				yield(protocol.AppReport{}, err)
			}
			if err != nil || len(places) < most {
				return
			}
		}
	}
}

// candidates returns the keys of the next applications whose digests pass the sieve.
func (l *Ledger) candidates(s sieve, after []byte, most int) (places [][]byte, err error) {
	err = l.store.ScanFrom(digestTable, store.Descending, after, func(place, digest []byte) bool {
		if s.passes(digest) {
			places = append(places, slices.Clone(place))
		}
		return len(places) < most && finishedMillis(place) >= s.earliestMillis
	})
	return places, err
}

// mostDropped bounds one commit of deletions.
const mostDropped = 10_000

// trimHistory drops the applications that finished first, once there are too
// many. It lets a hundredth more gather, so that it seldom costs a commit.
func (l *Ledger) trimHistory(added int) error {
	if l.retired >= 0 {
		l.retired += added
	}
	if l.retired >= 0 && l.retired <= l.keep+l.keep/100 {
		return nil
	}
	// The running count takes a repeated save for a new application, so it only
	// says when to look. It is not made at start, which it would slow.
	count := 0
	if err := l.store.Scan(digestTable, store.Ascending, func(_, _ []byte) bool { count++; return true }); err != nil {
		return err
	}
	l.retired = count
	return l.dropOldest(func(dropped int, _ []byte) bool { return dropped < count-l.keep })
}

func (l *Ledger) expireHistory(before time.Time) error {
	return l.dropOldest(func(_ int, place []byte) bool { return finishedMillis(place) < before.UnixMilli() })
}

// dropOldest drops applications from the far end of the history for as long as drop says to.
func (l *Ledger) dropOldest(drop func(dropped int, place []byte) bool) error {
	var writes []store.Write
	dropped := 0
	err := l.store.Scan(digestTable, store.Ascending, func(place, _ []byte) bool {
		if dropped == mostDropped || !drop(dropped, place) {
			return false
		}
		place = slices.Clone(place)
		app := place[max(len(place)-appKeyBytes, 0):]
		writes = append(writes, store.Write{Table: historyTable, Key: place}, store.Write{Table: digestTable, Key: place},
			store.Write{Table: indexTable, Key: app}, store.Write{Table: accountTable, Key: app})
		dropped++
		return true
	})
	if err != nil || dropped == 0 {
		return err
	}
	if err := l.store.Commit(writes); err != nil {
		return err
	}
	l.retired = max(l.retired-dropped, -1)
	return nil
}
