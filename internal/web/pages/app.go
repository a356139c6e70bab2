package pages

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// appDetail is all that the manager knows of an application.
type appDetail struct {
	protocol.AppReport
	Attempts    []protocol.AttemptReport
	Account     protocol.Account
	Explanation string
	Waits       bool
}

type appPage struct {
	appDetail
	Hidden   error      // why the viewer may see only how it stands
	Only     id.Attempt // on an attempt's own page
	Pages    bool       // its master has pages of its own
	Timeline timeline
	Job      *mapReduce
}

func (p appPage) Done() length { return length(min(max(p.Progress, 0), 1)) }

func (p appPage) MemoryHours() float64 { return float64(p.Usage.Seconds[0]) / 1024 / 3600 }

func (s *Site) detail(r *request, app id.App) (appDetail, error) {
	return s.details.get(app, func() (d appDetail, _ error) {
		var errs [4]error
		d.AppReport, errs[0] = r.manager.App(app)
		d.Attempts, errs[1] = r.manager.Attempts(app)
		d.Account, errs[2] = r.manager.Account(app)
		// A running application has diagnostics only while it waits.
		if !d.State.Ended() && (d.State != protocol.AppRunning || d.Diagnostics != "") {
			d.Explanation, d.Waits, errs[3] = r.manager.Explain(context.WithoutCancel(r.Context()), app)
		}
		return d, cmp.Or(errs[:]...)
	})
}

func (s *Site) app(r *request) (page, error) {
	app, err := named(r, id.ParseApp)
	if err != nil {
		return nil, err
	}
	return s.showApp(r, app, id.Attempt{})
}

func (s *Site) attempt(r *request) (page, error) {
	attempt, err := named(r, id.ParseAttempt)
	if err != nil {
		return nil, err
	}
	return s.showApp(r, attempt.App, attempt)
}

func (s *Site) showApp(r *request, app id.App, only id.Attempt) (page, error) {
	d, err := s.detail(r, app)
	if err != nil {
		return nil, err
	}
	f := frame{Title: cmp.Or(d.Name, app.String()), Section: "apps", Settled: d.State.Ended() && d.Usage.Containers == 0}
	if err := r.manager.CheckView(r.user, app); errors.Is(err, protocol.ErrDenied) && only == (id.Attempt{}) {
		return show("app", f, appPage{appDetail: appDetail{AppReport: r.manager.ShownTo(r.user, d.AppReport)}, Hidden: err})
	} else if err != nil {
		return nil, err
	}
	containers := slices.Concat(d.Account.Listed, d.Account.Running)
	unlisted := d.Account.Masters.Containers + d.Account.Tasks.Containers + int64(d.Usage.Containers) - int64(len(containers))
	if only != (id.Attempt{}) {
		i := slices.IndexFunc(d.Attempts, func(t protocol.AttemptReport) bool { return t.ID == only })
		if i < 0 {
			return nil, core.UnknownAttempt(only)
		}
		d.Attempt, unlisted = d.Attempts[i], 0
		containers = slices.DeleteFunc(containers, func(c protocol.ContainerReport) bool { return c.ID.Attempt != only })
	}
	p := appPage{appDetail: d, Only: only, Timeline: newTimeline(containers, unlisted), Job: s.mapReduce(r, d.AppReport)}
	p.Diagnostics = strings.TrimSpace(d.Diagnostics)
	p.Pages = r.manager.TrackingURL(app, d.Attempt.Endpoint) != "" && (d.State == protocol.AppRunning || d.State == protocol.AppFinished)
	return show("app", f, p)
}

func (s *Site) kill(r *request) (page, error) {
	app, err := named(r, id.ParseApp)
	if err != nil {
		return nil, err
	}
	err = r.manager.Kill(r.Context(), access.CallerOf(r.Request), app, "It was killed from its web page.")
	s.details.forget(app)
	return seeOther(appLink(app)), err
}
