package proxy_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/token"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/manager"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/web/webtest"
)

const (
	get       = "GET"
	asBrowser = "Accept: text/html"
	loopback  = manager.ProxyHostsKey + "= 127.0.0.1 "
)

// master is an application's, and has registered a tracking URL.
type master struct {
	path   string
	report func() *yarnpb.ApplicationReport
	finish func(trackingURL string)
}

func register(t *testing.T, s *webtest.Site, user, trackingURL string) master {
	app, err := s.Add(user, "")
	s.Must(err)
	client := s.Dial(s.Daemon.Addresses().Client, ipc.ClientOptions{User: user})
	m := master{path: "/proxy/" + app.String() + "/", report: func() *yarnpb.ApplicationReport {
		answer, err := rpc.GetApplicationReport.Call(t.Context(), client, &yarnpb.GetApplicationReportRequest{ApplicationId: wire.EncodeApp(app)})
		s.Must(err)
		return answer.GetApplicationReport()
	}}
	scheduler := s.Dial(s.Daemon.Addresses().Scheduler, ipc.ClientOptions{Token: m.report().GetAmRmToken()})
	_, err = rpc.RegisterApplicationMaster.Call(t.Context(), scheduler, &yarnpb.RegisterApplicationMasterRequest{TrackingUrl: &trackingURL})
	s.Must(err)
	m.finish = func(trackingURL string) {
		_, err := rpc.FinishApplicationMaster.Call(t.Context(), scheduler, wire.EncodeFarewell(protocol.Farewell{Outcome: protocol.Succeeded, TrackingURL: trackingURL}))
		s.Must(err)
	}
	return m
}

// startPages serves pages that tell what they were sent.
func startPages(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", "a=b; Path=/")
		w.Header().Set("Content-Type", "text/javascript")
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, strings.Replace(to, "SELF", "http://"+r.Host, 1), http.StatusFound)
		}
		fmt.Fprintf(w, "%s cookie=%s authorization=%s.", r.URL, r.Header.Get("Cookie"), r.Header.Get("Authorization"))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestToolsAreAnsweredAtOnce(t *testing.T) {
	s, pages, me := webtest.Start(t, loopback), startPages(t), access.DaemonUser()
	m := register(t, s, me, strings.TrimPrefix(pages, "http://")+"/ui")
	if r := m.report(); r.GetTrackingUrl() != s.URL+m.path || !strings.HasSuffix(r.GetOriginalTrackingUrl(), "/ui") {
		t.Errorf("the report is %v", r)
	}
	a := s.Want(200, "/ui/a%2Fb/?c=d cookie=proxy-user="+me+" authorization=.", get, m.path+"a%2Fb/?c=d", "Cookie: session=1")
	if h := a.Header; h.Get("Set-Cookie") != "" || !strings.HasPrefix(h.Get("Content-Security-Policy"), "sandbox;") || strings.Contains(h.Get("Content-Type"), "script") {
		t.Errorf("on the cluster's origin, the answer has the headers %v", h)
	}
	s.Want(200, "/ui/x", get, strings.Replace(m.path, "/proxy/", "/proxy/redirect/", 1)+"x")
	for _, to := range []string{"SELF/ui/jobs/", "/ui/jobs/", "SELF" + m.path + "jobs/"} {
		s.Want(302, m.path+"jobs/", get, m.path+"?to="+to)
	}
	s.Want(502, "another server", get, m.path+"?to="+s.URL+"/cluster")
	s.Want(502, "does not take this manager", get, m.path+"?to="+s.URL+"/proxy/redirect/x")
	s.Want(405, "", "POST", m.path)
	s.Want(403, "may not look", get, m.path+"?user.name=eve")
	s.Want(403, "another origin", get, m.path, "Sec-Fetch-Site: same-site", "Sec-Fetch-Dest: image")
	s.Want(404, "", get, "/proxy/application_1_0001/")
}

func TestABrowserGetsAnOriginForEachApplication(t *testing.T) {
	s, pages, me := webtest.Start(t, loopback), startPages(t), access.DaemonUser()
	first, second := register(t, s, me, pages), register(t, s, me, pages)
	originOf := func(m master) string {
		return strings.TrimSuffix(s.Want(302, m.path+"x?y", get, m.path+"x?y", asBrowser).Header.Get("Location"), m.path+"x?y")
	}
	door := originOf(first)
	if door == s.URL || door == originOf(second) || door != originOf(first) {
		t.Fatalf("the cluster is at %s, and the applications at %s and %s", s.URL, door, originOf(second))
	}
	s.Want(200, "/x cookie", get, door+first.path+"x", asBrowser)
	s.Want(403, "may not look", get, door+first.path+"?user.name=eve")
	s.Want(404, "", get, door+first.path+"worker.js", "Service-Worker: script")
	for _, path := range []string{second.path, "/cluster", "/ws/v1/cluster/apps"} {
		s.Want(404, "serves only", get, door+path)
	}

	// The viewer's token reaches the door, sealed, and goes no further.
	made, err := rpc.CreateToken.Call(t.Context(), s.Dial(s.Daemon.Addresses().Client, ipc.ClientOptions{User: me}), &bobbinpb.CreateTokenRequest{User: new("admin"), LifetimeMs: new(int64(3600_000))})
	s.Must(err)
	secret := token.Text(made.GetToken())
	pass := s.Want(302, door, get, first.path, asBrowser, "Authorization: Bearer "+secret).Cookies()[0]
	if !pass.HttpOnly || strings.Contains(pass.Value, secret) {
		t.Errorf("the cookie is %v", pass)
	}
	s.Want(200, "cookie=proxy-user=admin authorization=.", get, door+first.path, "Cookie: "+pass.Name+"="+pass.Value)
	s.Want(200, "cookie=proxy-user="+me+" ", get, originOf(second)+second.path, "Cookie: "+pass.Name+"="+pass.Value)

	first.finish("")
	s.Want(302, s.URL+first.path, get, door+first.path)
	s.Want(302, "/cluster/app/", get, first.path)
	second.finish(pages + "/history")
	s.Want(302, pages+"/history/jobs", get, second.path+"jobs")
}

func TestWhereTheProxyWillNotGo(t *testing.T) {
	s, other, pages, me := webtest.Start(t, loopback), webtest.Start(t), startPages(t), access.DaemonUser()
	at := s.Daemon.Addresses()
	for _, address := range []string{at.Web, at.Client, at.Admin, at.Tracker, at.Scheduler} {
		s.Want(403, "a daemon's", get, register(t, s, me, "http://"+address).path)
	}
	s.Want(403, "the proxy may not fetch them", get, register(t, s, me, other.URL).path+"ws/v1/cluster/apps")
	s.Want(404, "speaks Hadoop IPC, not HTTP", get, register(t, s, me, other.Daemon.Addresses().Admin).path)
	other.Want(403, manager.ProxyHostsKey, get, register(t, other, me, pages).path)
	for _, url := range []string{"javascript:alert(1)", "ftp://127.0.0.1/", "N/A", ""} {
		s.Want(302, "/cluster/app/", get, register(t, s, me, url).path)
	}
	// A node that is not root runs everybody's containers as its own account.
	status := http.StatusOK
	if os.Geteuid() == 0 {
		status = http.StatusForbidden
	}
	s.Want(status, "", get, register(t, s, "eve", pages).path)
}

func TestPortsKey(t *testing.T) {
	for value, valid := range map[string]bool{"8100-8199": true, "8100 - 8199": true, "8100": true, "": true, "0": false, "9-8": false, "1-70000": false, "x": false} {
		config := conf.New()
		config.Set(manager.ProxyPortsKey, " "+value+"\r\n")
		if _, err := manager.LoadSettings(config); (err == nil) != valid {
			t.Errorf("%q: %v", value, err)
		}
	}
}
