//go:build compat

package compat

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/bobbin-cluster/bobbin/internal/local/clustertest"
)

func TestPagesFollowAJob(t *testing.T) {
	c, b, feed := up(t), startBrowser(t), filepath.Join(t.TempDir(), "feed")
	write := func(text string) {
		f, err := os.OpenFile(feed, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
		must(t, err)
		_, err = f.WriteString(text)
		must(t, err)
		must(t, f.Close())
	}
	submit := func(name string, command ...string) string {
		return strings.TrimSpace(run(t, 0, c.bobbin(t, append([]string{"run", "--detach", "--name", name, "--"}, command...)...)).stdout)
	}
	b.do(chromedp.Navigate(c.web))
	b.shows("main", "Nothing runs")
	b.press(`nav a[href="/cluster/apps"]`)
	b.shows("#list", "No applications yet")
	b.await("document.querySelector('#live').hidden", "false")

	// The list comes to show a job, while a search is half typed.
	b.do(chromedp.KeyEvent("/half"))
	write(strings.Repeat("a line\n", 200) + "first\n")
	app := submit("<b>watched</b>", "tail", "-n", "+1", "-f", feed)
	b.shows("#"+app, "<b>watched</b>")
	b.shows("#"+app, "Running")
	b.await("document.activeElement.value", "half")

	// A new row above takes neither the focus nor the selection.
	link := fmt.Sprintf("document.querySelector('#%s a')", app)
	b.await(fmt.Sprintf("(%s.focus(), getSelection().selectAllChildren(%[1]s), getSelection())", link), "watched")
	failed := submit("doomed", "sh", "-c", "echo no such table >&2; exit 3")
	b.shows("#"+failed, "Failed")
	b.await("[document.activeElement.innerText, getSelection()]", "<b>watched</b>,<b>watched</b>")

	b.do(chromedp.KeyEvent("\r"))
	b.shows("#containers", "Container 1.2")
	b.press("#containers tbody tr:nth-child(2) a")
	b.shows("#log", "first")
	b.await("document.querySelector('#log').scrollTop > 0", "true")
	write("<script>second</script> \x1b[2J \u202e é\n")
	b.shows("#log", "first\n<script>second</script> ␛[2J � é\n")
	b.await("(log => log.scrollHeight - log.scrollTop - log.clientHeight < 24)(document.querySelector('#log'))", "true")
	b.await("document.querySelector('#log').scrollTop = 100", "100")
	write("third\n")
	b.shows("#log", "é\nthird\n")
	b.await("document.querySelector('#log').scrollTop === 100", "true")
	b.await("fetch(document.querySelector('#logs header > a').href).then(r => r.text())", "</script> \x1b[2J")

	b.press(".crumbs a")
	b.press("#kill summary")
	b.press("#kill button")
	b.shows("h1", "Killed")
	c.wantEnd(t, "%3Cb%3Ewatched%3C/b%3E", "KILLED", "KILLED")

	b.do(chromedp.Navigate(c.web + "/cluster/app/" + failed))
	b.shows("#why", "Why it failed")
	b.shows("#containers", "exit 3")

	t.Run("MapReduce", func(t *testing.T) {
		run(t, 0, c.bobbin(t, "mapreduce", "wordcount", feed, filepath.Join(t.TempDir(), "out")))
		b := browser{t, b.ctx}
		b.do(chromedp.Navigate(c.web + "/cluster/apps?type=mapreduce"))
		b.press("#list a")
		b.shows("#job", "Map input records\n203")
	})
	t.Run("nothing is wider than a phone", func(t *testing.T) {
		b := browser{t, b.ctx}
		for _, path := range []string{"", "/apps", "/app/" + failed, "/scheduler", "/nodes"} {
			b.do(chromedp.EmulateViewport(375, 700), chromedp.Navigate(c.web+"/cluster"+path))
			if excess, err := b.eval("document.documentElement.scrollWidth - innerWidth"); err != nil || excess != "0" {
				t.Errorf("/cluster%s is %s pixels too wide: %v", path, excess, err)
			}
		}
	})
}

func TestPagesFollowAFailover(t *testing.T) {
	managers, b := clustertest.New(t, bobbinPath(), "rm1", "rm2", "rm3"), startBrowser(t)
	managers.Start("rm1", "rm2", "rm3")
	managers.AwaitWhole()
	page := func(id string) string { return "http://" + managers.Addresses(id).Web + "/cluster/apps?q=x" }
	managers.Bobbin("store", "handover", "rm1")
	b.do(chromedp.Navigate(page(managers.Active())))
	b.shows("#list", "No application matches")

	// A standby sends the page on. A dead manager cannot, so the page offers the others.
	managers.Bobbin("store", "handover", "rm2")
	dead := managers.Active("rm1")
	b.await("[location.href, document.querySelector('#live')?.hidden]", page(dead)+",false")
	managers.Stop(syscall.SIGKILL, dead)
	active := managers.Active(dead)
	b.press("#stale a")
	b.await("location.href", page(active))
	b.shows("#list", "No application matches")
}

func TestPagesOfSpark(t *testing.T) {
	c, b, mark := up(t, "--node-memory", "4g", "--node-vcores", "4"), startBrowser(t), filepath.Join(t.TempDir(), "job")
	job := sparkJob{mode: "cluster", mishap: "pause", args: []string{mark}, conf: []string{"spark.ui.enabled=true", "spark.yarn.submit.waitAppCompletion=false"}}
	run(t, 0, job.submit(t, c))
	eventually(t, func() error { _, err := os.Stat(mark + ".paused"); return err })
	app := c.await(t, job.name(), func(a app) bool { return a.State == "RUNNING" }).ID
	tracking := c.web + "/proxy/" + app + "/"
	wantText(t, getPage(t, c.web+"/ws/v1/cluster/apps/"+app), `"trackingUrl":"`+tracking+`"`)

	// Tools read Spark's API at the tracking URL itself.
	wantText(t, getPage(t, tracking+"api/v1/applications"), `"id" : "`+app)

	b.do(chromedp.Navigate(c.web + "/cluster/app/" + app))
	b.press("#pages")
	b.shows("body", "Spark Jobs")
	b.press(`a[href$="/executors/"]`)
	b.shows("#active-executors-table", "driver") // which Spark's scripts fetch and draw

	// A script on Spark's page can neither read the cluster nor change it.
	b.await(fmt.Sprintf("fetch(%q).then(() => 'read', () => 'refused')", c.web+"/ws/v1/cluster/apps"), "refused")
	b.await(fmt.Sprintf("fetch(%q, {method: 'POST', mode: 'no-cors'}).then(() => 'sent', () => 'sent')", c.web+"/cluster/app/"+app+"/kill"), "sent")

	must(t, os.WriteFile(mark+".resumed", nil, 0o600))
	c.wantEnd(t, job.name(), "FINISHED", "SUCCEEDED")
	b.do(chromedp.Navigate(tracking))
	b.shows("h1", "Succeeded")
}

func TestPagesOfJavaMapReduce(t *testing.T) {
	isolate(t, func(t *testing.T) {
		j := startJavaJobs(t, newStore(t, "file://", map[string]string{}).path(t, t.TempDir()))
		app := strings.Replace(j.run(t, "count", 0, uber), "job_", "application_", 1)
		wantText(t, getPage(t, j.web+"/cluster/app/"+app), "Map output records</bdi></dt><dd>100,000")
	})
}

func getPage(t *testing.T, url string) string {
	t.Helper()
	answer, err := http.Get(url)
	must(t, err)
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	must(t, err)
	return string(text)
}
