package pages

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

const (
	pageRows = 50
	// maxSearched bounds the records of the history that one page reads for a text.
	maxSearched = 5000
)

type appList struct {
	Tabs                    []tab
	Path                    string
	Text, User, Queue, Type string
	Filtered, Later         bool // Later: it is not the first page
	Rows                    []appRow
	Next                    string
	SearchedTo              time.Time // set if the search stopped short
}

type tab struct {
	Name, Link string
	Current    bool
	Count      int
}

type appRow struct {
	core.Glance
	Cause  string // of its wait
	Hidden bool   // what it holds is not for this viewer
}

func (a appRow) Done() length { return length(min(max(a.Progress, 0), 1)) }

func (r *request) appRow(g core.Glance) appRow {
	if !g.State.Ended() && g.User != r.user && r.manager.CheckView(r.user, g.ID) != nil {
		return appRow{Glance: g, Hidden: true}
	}
	return appRow{Glance: g, Cause: causes[g.Waits]}
}

// stateFilter reads one of YARN's states. FAILED also takes what finished and
// called itself failed, as whoever looks for failures expects.
func stateFilter(name string) (f manager.Filter, err error) {
	switch name {
	case "":
	case "WAITING":
		f.States = []protocol.AppState{protocol.AppNew, protocol.AppNewSaving, protocol.AppSubmitted, protocol.AppAccepted}
	case "SUCCEEDED", "FAILED", "KILLED":
		f.Outcomes = make([]protocol.Outcome, 1)
		f.Outcomes[0], err = protocol.ParseOutcome(name)
	default:
		f.States = make([]protocol.AppState, 1)
		if f.States[0], err = protocol.ParseAppState(name); err != nil {
			err = notFound(err.Error())
		}
	}
	return f, err
}

func (s *Site) appList(r *request) (page, error) {
	state := strings.ToUpper(r.PathValue("state"))
	l := appList{Path: r.URL.EscapedPath(), Text: r.param("q"), User: r.param("user"), Queue: r.param("queue"), Type: r.param("type")}
	if app, err := id.ParseApp(strings.Replace(l.Text, "job_", "application_", 1)); err == nil {
		return seeOther(appLink(app)), nil
	}
	f, err := stateFilter(state)
	if err != nil {
		return nil, err
	}
	f.Users, f.Queues, f.Types = listOf(l.User), listOf(l.Queue), listOf(l.Type)
	after, err := parsePlace(r.param("after"))
	if err != nil {
		return nil, err
	}
	l.Filtered, l.Later = state+l.Text+l.User+l.Queue+l.Type != "", after != manager.Place{}
	query := r.URL.Query()
	query.Del("after")
	for _, name := range []string{"", "Running", "Waiting", "Succeeded", "Failed", "Killed"} {
		path := strings.TrimSuffix("/cluster/apps/"+strings.ToUpper(name), "/")
		l.Tabs = append(l.Tabs, tab{Name: cmp.Or(name, "All"), Link: strings.TrimSuffix(path+"?"+query.Encode(), "?"), Current: strings.EqualFold(name, state)})
	}
	if err := s.fill(r, &l, f, after); err != nil {
		return nil, err
	}
	return show("apps", frame{Title: "Applications", Section: "apps"}, l)
}

func listOf(value string) []string {
	if value == "" {
		return nil
	}
	return []string{value}
}

// fill lists the live applications, the newest first, and then the history. The place of a live one has no time.
func (s *Site) fill(r *request, l *appList, f manager.Filter, at manager.Place) error {
	live, err := s.apps.get(r.manager, r.manager.Glances)
	if err != nil {
		return err
	}
	find := func(app id.App) (int, bool) {
		return slices.BinarySearchFunc(live, app, func(g core.Glance, app id.App) int { return g.ID.Compare(app) })
	}
	text := newSearch(l.Text)
	more := func() { l.Next = r.with("after", fmt.Sprintf("%d-%v", at.FinishedMillis, at.App)) }
	add := func(g core.Glance, place manager.Place) bool {
		if len(l.Rows) == pageRows {
			more()
			return false
		}
		l.Rows, at = append(l.Rows, r.appRow(g)), place
		return true
	}
	from := at
	if at.FinishedMillis == 0 {
		end := len(live)
		if from = (manager.Place{}); l.Later {
			end, _ = find(at.App)
		}
		for _, g := range slices.Backward(live[:end]) {
			picked := f.Picks(protocol.AppReport{User: g.User, Type: g.Type, Queue: g.Queue, State: g.State, Outcome: g.Outcome})
			if picked && text.finds(&g) && !add(g, manager.Place{App: g.ID}) {
				return nil
			}
		}
	}
	if !f.PicksEnded() {
		return nil
	}
	giveBack, err := take(r.Context(), s.searches)
	if err != nil {
		return err
	}
	defer giveBack()
	searched := 0
	for report, err := range r.manager.Retired(f, from) {
		if err != nil {
			return err
		}
		g, place := core.GlanceOf(report), manager.Place{FinishedMillis: wire.Millis(report.Finished), App: report.ID}
		if _, listed := find(g.ID); !listed && text.finds(&g) && !add(g, place) {
			break
		}
		if searched++; searched == maxSearched {
			at, l.SearchedTo = place, g.Finished
			more()
			break
		}
	}
	return nil
}

func parsePlace(text string) (p manager.Place, err error) {
	if text == "" {
		return p, nil
	}
	millis, app, _ := strings.Cut(text, "-")
	if p.FinishedMillis, err = strconv.ParseInt(millis, 10, 64); err == nil {
		p.App, err = id.ParseApp(app)
	}
	if err != nil {
		return p, notFound("that is no page of the list: start again from the first")
	}
	return p, nil
}

// search is words that must all occur, in any case.
type search []string

func newSearch(text string) search {
	const maxWords = 8
	words, _ := cut(strings.Fields(strings.ToLower(text)), maxWords)
	return words
}

func (s search) in(texts ...string) bool {
	for _, word := range s {
		if !slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(strings.ToLower(text), word) }) {
			return false
		}
	}
	return true
}

func (s search) finds(g *core.Glance) bool {
	return len(s) == 0 || s.in(g.Name, g.User, g.Queue, g.Type, strings.Join(g.Tags, " "), strings.TrimPrefix(g.ID.String(), "application"))
}

func appLink(app id.App) string { return "/cluster/app/" + app.String() }
