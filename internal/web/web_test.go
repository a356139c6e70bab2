package web

import (
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T) *manager.Daemon {
	config, log := conf.New(), slog.New(slog.DiscardHandler)
	config.Set("hadoop.tmp.dir", t.TempDir())
	for _, port := range []string{"", "scheduler.", "resource-tracker.", "admin.", "webapp."} {
		config.Set("yarn.resourcemanager."+port+"address", "127.0.0.1:0")
	}
	settings, err := manager.LoadSettings(config)
	must(t, err)
	m, err := manager.Start(settings, log)
	must(t, err)
	s := Start(m, log)
	t.Cleanup(func() {
		must(t, s.Close())
		must(t, m.Close())
	})
	return m
}

func fetch(t *testing.T, m *manager.Daemon, method, path, origin string) (int, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, "http://"+m.Addresses().Web+"/ws/v1/cluster"+path, nil)
	must(t, err)
	if origin != "" {
		request.Header.Set("Origin", origin)
	}
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, string(body)
}

func TestRoutes(t *testing.T) {
	m := start(t)
	var issued newApplicationBody
	_, body := fetch(t, m, http.MethodPost, "/apps/new-application", "")
	must(t, json.Unmarshal([]byte(body), &issued))
	app, err := id.ParseApp(issued.ID)
	must(t, err)
	if issued.Largest.Memory != 8192 {
		t.Errorf("new-application: %s", body)
	}
	client := ipc.NewClient(m.Addresses().Client, ipc.ClientOptions{User: "alice"})
	defer client.Close()
	_, err = rpc.SubmitApplication.Call(t.Context(), client, &yarnpb.SubmitApplicationRequest{
		ApplicationSubmissionContext: wire.Codec{}.EncodeSubmission(protocol.Submission{ID: app, Name: "<b>", Tags: []string{"x", "y"}, Unmanaged: true}),
	})
	must(t, err)

	for _, c := range []struct {
		path   string
		status int
		want   string
	}{
		{"", 200, `"haState":"ACTIVE"`},
		{"/info/", 200, `"state":"STARTED"`},
		{"/metrics", 200, `"appsSubmitted":1,"appsCompleted":0`},
		{"/apps/" + issued.ID, 200, `"name":"\u003cb\u003e","queue":"root.default","state":"ACCEPTED","finalStatus":"UNDEFINED"`},
		{"/apps?states=running,+accepted&user=alice&queue=default", 200, `"applicationTags":"x,y"`},
		{"/apps?finalStatus=SUCCEEDED", 200, `{"apps":{}}`},
		{"/apps?state=asleep", 400, "use one of NEW"},
		{"/apps?limit=0", 400, "BadRequestException"},
		{"/apps?startedTimeBegin=9&startedTimeEnd=1", 400, "startedTimeEnd must not be before"},
		{"/apps/job_1", 400, "is not an application id"},
		{"/apps/application_1_1", 404, `"javaClassName":"org.apache.hadoop.yarn.webapp.NotFoundException"`},
	} {
		if status, body := fetch(t, m, http.MethodGet, c.path, ""); status != c.status || !strings.Contains(body, c.want) {
			t.Errorf("GET %s: %d %s\nwant %d with %s", c.path, status, body, c.status, c.want)
		}
	}
	if status, _ := fetch(t, m, http.MethodPost, "/apps/new-application", "http://elsewhere.example"); status != http.StatusForbidden {
		t.Errorf("a post from another origin's page: %d", status)
	}
}
