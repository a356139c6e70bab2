package manager

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/manager/ledger"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

type (
	// Filter picks applications. Its zero value picks all.
	Filter = ledger.Filter
	// Span is a range of time in a [Filter].
	Span = ledger.Span
)

// Apps describes the live applications that f picks, then the retired ones, the
// latest to finish first and at most yarn.resourcemanager.max-completed-applications.
func (m *Manager) Apps(f Filter) ([]protocol.AppReport, error) {
	reports, _, err := m.Page(f, "")
	return reports, err
}

// Page is [Manager.Apps] from where an earlier page ended, or from the start if
// after is empty. next is empty once there is no more. No application is missed,
// but one that ends between two pages may be on both.
func (m *Manager) Page(f Filter, after string) (reports []protocol.AppReport, next string, err error) {
	at, err := parseCursor(after)
	if err != nil {
		return nil, "", err
	}
	all, err := ask(m, (*core.Core).Apps)
	if err != nil {
		return nil, "", err
	}
	// A live application's place has no time.
	among := at.FinishedMillis == 0
	live := map[id.App]bool{}
	for _, r := range all {
		if live[r.ID] = among; among && r.ID.Compare(at.App) > 0 && f.Picks(r) {
			if f.Limit > 0 && len(reports) == f.Limit {
				return reports, formatCursor(at), nil
			}
			reports, at = append(reports, r), ledger.Place{App: r.ID}
		}
	}
	limit := len(reports) + m.settings.listedApps
	if f.Limit > 0 {
		limit = min(limit, f.Limit)
	}
	if !f.PicksEnded() || m.settings.listedApps == 0 {
		return reports, "", nil
	}
	from := at
	if among {
		from = ledger.Place{}
	}
	for r, err := range m.ledger.List(f, from) {
		switch {
		case err != nil:
			return nil, "", err
		case live[r.ID]: // it is being retired
		case len(reports) == limit:
			return reports, formatCursor(at), nil
		default:
			reports, at = append(reports, r), ledger.PlaceOf(r)
		}
	}
	return reports, "", nil
}

func formatCursor(p ledger.Place) string { return fmt.Sprintf("%d-%v", p.FinishedMillis, p.App) }

func parseCursor(cursor string) (ledger.Place, error) {
	if cursor == "" {
		return ledger.Place{}, nil
	}
	digits, name, _ := strings.Cut(cursor, "-")
	millis, timeErr := strconv.ParseInt(digits, 10, 64)
	app, appErr := id.ParseApp(name)
	if timeErr != nil || appErr != nil {
		return ledger.Place{}, protocol.Refuse(protocol.ErrInvalid, "%.100q does not mark the end of a page: start again from the first", cursor)
	}
	return ledger.Place{FinishedMillis: millis, App: app}, nil
}
