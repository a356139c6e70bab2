package pages_test

import (
	"fmt"
	"html"
	"net/netip"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/web/webtest"
)

const get, post = "GET", "POST"

func TestYARNsAddressesOnAnEmptyCluster(t *testing.T) {
	s := webtest.Start(t)
	for path, want := range map[string]string{
		"": "No node has joined", "/": "Nothing runs", "/apps": "No applications yet", "/apps/NEW_SAVING": "No application matches",
		"/nodes": "No node has joined", "/nodes/lost": "No node has joined", "/scheduler": "default", "/scheduler?openQueues=Queue:+root.default": "Largest container",
	} {
		a := s.Want(200, want, get, "/cluster"+path)
		if policy := a.Header.Get("Content-Security-Policy"); a.Header.Get("Refresh") != "" || !strings.HasPrefix(policy, "default-src 'none'") {
			t.Errorf("%s has the headers %v", path, a.Header)
		}
	}
	s.Want(302, "/cluster", get, "/")
	for _, path := range []string{
		"apps/asleep", "apps?after=x", "app/x", "app/application_1_0001", "appattempt/appattempt_1_0001_000001", "node/a:1", "nodes/asleep",
		"container/container_1_0001_01_000001", "scheduler?queue=root.x", "nothing", "static/nothing",
	} {
		s.Want(404, "", get, "/cluster/"+path)
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const written, shown = `<img src=x>"'` + "\x1b[2J\u202egnp.exe\u2066", `&lt;img src=x&gt;&#34;&#39;␛[2J�gnp.exe�`
	s, node := webtest.Start(t), id.Node{Host: "127.0.0.1", Port: 1}
	s.AddNodes(protocol.Registration{Node: node, Health: protocol.Health{Sick: true, Report: written}})
	named, err := s.Add("ada", written)
	s.Must(err)
	killed, err := s.Add("ada", "plain")
	s.Must(err)
	s.Must(s.Kill(t.Context(), ipc.Caller{User: "ada"}, killed, written))
	for _, path := range []string{"", "/apps", "/app/" + named.String(), "/app/" + killed.String(), "/nodes", "/node/" + node.String()} {
		if a := s.Want(200, shown, get, "/cluster"+path); strings.Contains(a.Text, "<img src=x") || strings.ContainsAny(a.Text, "\x1b\u202e\u2066") {
			t.Errorf("%s holds what was written:\n%s", path, a.Text)
		}
	}
}

func TestRights(t *testing.T) {
	s := webtest.Start(t)
	s.AddNodes(protocol.Registration{Node: id.Node{Host: "127.0.0.1", Port: 1}})
	app, err := s.Add("ada", "hers")
	s.Must(err)
	page, attempt, node := "/cluster/app/"+app.String(), id.Attempt{App: app, Seq: 1}, "/cluster/node/127.0.0.1:1"
	container := "/cluster/container/" + id.NewContainer(attempt, 0, 1).String()

	s.Want(200, "Its master is unmanaged", get, page+"?user.name=ada")
	s.Want(200, "attempt 1", get, "/cluster/appattempt/"+attempt.String()+"?user.name=ada")
	if a := s.Want(200, "not yours to see", get, page+"?user.name=eve"); strings.Contains(a.Text, "unmanaged") || strings.Contains(a.Text, "Attempts") {
		t.Errorf("a stranger sees:\n%s", a.Text)
	}
	for _, path := range []string{"/cluster/appattempt/" + attempt.String(), container, container + "/tail", container + "/file"} {
		s.Want(403, "may not look", get, path+"?user.name=eve&file=stdout&since=0")
	}
	s.Want(403, "eve", post, page+"/kill?user.name=eve")
	s.Want(403, "another origin", post, page+"/kill?user.name=ada", "Sec-Fetch-Site: same-site")
	s.Want(404, "", get, page+"/kill?user.name=ada")
	s.Want(303, page, post, page+"/kill?user.name=ada")
	s.Want(200, "killed from its web page", get, page)

	s.Want(403, "ada", post, node+"/drain?user.name=ada")
	s.Want(303, node, post, node+"/drain?user.name=admin")
	s.Want(200, "Resume", get, node)
	s.Want(303, node, post, node+"/resume?user.name=admin")
	s.Want(200, "Drain the node", get, node)
}

// fill adds nodes, and applications of which all but one in liveEvery are killed.
func fill(t testing.TB, s *webtest.Site, nodes, apps, liveEvery int) {
	var registrations []protocol.Registration
	for i := range nodes {
		registrations = append(registrations, protocol.Registration{Node: id.Node{Host: netip.AddrFrom4([4]byte{127, 1, byte(i >> 8), byte(i)}).String(), Port: 1}})
	}
	s.AddNodes(registrations...)
	var g errgroup.Group
	g.SetLimit(512)
	for i := range apps {
		g.Go(func() error {
			user := fmt.Sprint("user", i%3)
			app, err := s.Add(user, fmt.Sprint("Job number ", i, "."))
			if err != nil || i%liveEvery == 0 {
				return err
			}
			return s.Kill(t.Context(), ipc.Caller{User: user}, app, "")
		})
	}
	s.Must(g.Wait())
}

func TestPagesMissNothing(t *testing.T) {
	s := webtest.Start(t)
	fill(t, s, 620, 180, 2)
	rows, next := regexp.MustCompile(`<tr id="([^"]+)"`), regexp.MustCompile(`rel="next" href="([^"]+)"`)
	for path, want := range map[string]int{
		"/cluster/apps": 180, "/cluster/apps/WAITING": 90, "/cluster/apps/killed": 90, "/cluster/apps?user=+user1+": 60, "/cluster/apps?q=JOB+number+17.": 2,
		"/cluster/apps?queue=other": 0, "/cluster/nodes": 620, "/cluster/nodes/running?q=127.1.2.": 108,
	} {
		seen := map[string]bool{}
		for link := []string{"", path}; link != nil; {
			text := s.Want(200, "", get, html.UnescapeString(link[1])).Text
			for _, row := range rows.FindAllStringSubmatch(text, -1) {
				seen[row[1]] = true
			}
			link = next.FindStringSubmatch(text)
		}
		if len(seen) != want {
			t.Errorf("%s leads to %d rows, want %d", path, len(seen), want)
		}
	}
	s.Want(200, "20 more are not drawn", get, "/cluster/nodes")
	s.Want(303, "/cluster/app/application_1_0007", get, "/cluster/apps?q=job_1_0007")
}

// BenchmarkLargeCluster has 10,000 nodes and 100,000 applications, a tenth of them live.
func BenchmarkLargeCluster(b *testing.B) {
	s := webtest.Start(b, "yarn.scheduler.capacity.maximum-applications=1000000", "yarn.scheduler.capacity.root.default.maximum-applications=1000000")
	fill(b, s, 10_000, 100_000, 10)
	paths := []string{"", "/apps", "/apps/KILLED", "/apps?q=nowhere", "/apps?user=nobody", "/scheduler", "/nodes"}
	for _, path := range paths {
		b.Run("cluster"+path, func(b *testing.B) {
			for b.Loop() {
				s.Want(200, "", get, "/cluster"+path)
			}
		})
	}
	// Each viewer asks as an open page does. An op is one step of the manager, which must wait for the lock.
	for _, viewers := range []int{0, 10, 100} {
		b.Run(fmt.Sprint("step/viewers=", viewers), func(b *testing.B) {
			var (
				watching sync.WaitGroup
				done     atomic.Bool
				longest  time.Duration
			)
			for i := range viewers {
				watching.Go(func() {
					for time.Sleep(2 * time.Second * time.Duration(i) / time.Duration(viewers)); !done.Load(); time.Sleep(2 * time.Second) {
						s.Fetch(get, "/cluster"+paths[i%len(paths)])
					}
				})
			}
			for b.Loop() {
				began := time.Now()
				_, err := s.Totals()
				longest = max(longest, time.Since(began))
				s.Must(err)
			}
			done.Store(true)
			watching.Wait()
			b.ReportMetric(float64(longest.Microseconds()), "longest-µs")
		})
	}
}
