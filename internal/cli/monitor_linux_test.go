package cli_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/local/clustertest"
)

func TestRESTAndMetricsAcrossAFailover(t *testing.T) {
	t.Parallel()
	c := clustertest.New(t, self(t), three...)
	c.Start(three...)
	c.AwaitWhole()
	app, old := submit(c), c.Active()
	ask := func(id, method, path, body string) string {
		request, err := http.NewRequestWithContext(t.Context(), method, "http://"+c.Addresses(id).Web+path, strings.NewReader(body))
		c.Must(err)
		response, err := http.DefaultClient.Do(request)
		c.Must(err)
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		c.Must(err)
		return fmt.Sprintln(response.StatusCode, "from", response.Request.URL.Host, string(text))
	}
	await := func(id, method, path, body, want string) (answer string) {
		c.Eventually(func() error {
			if answer = ask(id, method, path, body); !strings.Contains(answer, want) {
				return fmt.Errorf("%s of %s says %s, without %s", path, id, answer, want)
			}
			return nil
		})
		return answer
	}

	c.Stop(syscall.SIGKILL, old)
	await(c.Active(old), http.MethodGet, "/metrics", "", `bobbin_raft_peer_up{peer="`+old+`"} 0`)
	c.Start(old)
	c.AwaitWhole()
	answer := await(old, http.MethodPut, "/ws/v1/cluster/apps/"+app+"/state", `{"state":"KILLED"}`, `{"state":"KILLED"}`)
	wantIn(c, answer, "200 from "+c.Addresses(c.Active()).Web)

	standby := others(c.Active())[0]
	own := "200 from " + c.Addresses(standby).Web
	if answer = ask(standby, http.MethodGet, "/metrics", ""); strings.Contains(answer, "bobbin_queue") {
		t.Errorf("a standby has the metrics of queues:\n%s", answer)
	}
	wantIn(c, answer, own, "bobbin_manager_active 0", `bobbin_raft_role{role="follower"} 1`)
	wantIn(c, ask(standby, http.MethodGet, "/jmx", ""), own, `{"beans":[]}`)
	await(standby, http.MethodGet, "/readyz", "", own)

	c.Stop(syscall.SIGKILL, others(standby)...)
	await(standby, http.MethodGet, "/readyz", "", "503 ")
	wantIn(c, ask(standby, http.MethodGet, "/healthz", ""), own)
}

func TestMonitoringASecuredCluster(t *testing.T) {
	t.Parallel()
	c := newWorld(t).secured()
	_, bearer := c.user("prometheus")
	nodes := c.fetch(c.transport, http.StatusOK, http.MethodGet, "https://"+c.web+"/ws/v1/cluster/nodes", "Authorization", bearer)
	node := regexp.MustCompile(`"nodeHTTPAddress":"([^"]+)"`).FindStringSubmatch(nodes)[1]
	for address, api := range map[string]string{c.web: "/ws/v1/cluster/scheduler", node: "/ws/v1/node/containers"} {
		for _, path := range []string{"/metrics", "/prom", "/jmx", "/ws/v1/openapi.json", api} {
			c.fetch(c.transport, http.StatusOK, http.MethodGet, "https://"+address+path, "Authorization", bearer)
			c.fetch(c.transport, http.StatusUnauthorized, http.MethodGet, "https://"+address+path)
		}
		for _, url := range []string{"https://" + address + "/healthz", "http://" + address + "/readyz"} {
			if answer := c.fetch(c.transport, http.StatusOK, http.MethodGet, url); answer != "ok\n" {
				t.Errorf("%s says %q", url, answer)
			}
		}
	}
}

func TestLogFlags(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bobbin("resourcemanager", "--log-format", "xml").exits(2).says("use text or json")
	w.with("HADOOP_LOGLEVEL=LOUD").bobbin("nodemanager").exits(2).says("use debug, info")

	for level, logged := range map[string]bool{"INFO": true, "error": false} {
		w.start("up", "--dir", level, "--random-ports", "--log-format", "json", "--log-level", level).said("logging to")
		text, err := os.ReadFile(w.path(level + "/bobbin.log"))
		w.must(err)
		if strings.Contains(string(text), `"level":"INFO","msg":"manager started"`) != logged {
			t.Errorf("at the level %s the log is:\n%s", level, text)
		}
		for line := range strings.Lines(string(text)) {
			if strings.HasSuffix(line, "\n") && !json.Valid([]byte(line)) {
				t.Errorf("not JSON: %s", line)
			}
		}
	}
}
