package web_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/local"
	"github.com/bobbin-cluster/bobbin/internal/local/folder"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
)

const cluster, node = "/ws/v1/cluster", "/ws/v1/node"

var must = nodetest.Must

// site is a daemon's web port. Every answer of its REST API is held against the description.
type site struct {
	t        *testing.T
	url      string
	contract *contract
}

// up starts a cluster of one node, with ACLs on and the queues default and other.
func up(t *testing.T, scheduler string) (manager, worker site) {
	t.Helper()
	confDir := t.TempDir()
	write := func(name, more string, pairs ...string) {
		for i := 0; i < len(pairs); i += 2 {
			more += fmt.Sprintf("<property><name>%s</name><value>%s</value></property>", pairs[i], pairs[i+1])
		}
		must(t, os.WriteFile(filepath.Join(confDir, name), []byte("<configuration>"+more+"</configuration>"), 0o644))
	}
	write("yarn-site.xml", nodetest.OneTenantXML(), "yarn.acl.enable", "true", "yarn.admin.acl", "admin", "yarn.cluster.max-application-priority", "10")
	const root = "yarn.scheduler.capacity.root."
	write("capacity-scheduler.xml", "", root+"queues", "default,other", root+"default.capacity", "50", root+"other.capacity", "50", root+"acl_administer_queue", " ")
	c, err := local.Start(t.Context(), local.Options{
		Dir: folder.Folder(t.TempDir()), ConfDir: confDir, Scheduler: scheduler, RandomPorts: true, Node: client.Resources{MemoryMB: 4096, VCores: 4},
	})
	must(t, err)
	t.Cleanup(func() { must(t, c.Stop()) })
	manager = site{t, c.WebURL(), &contract{used: map[string]bool{}}}
	must(t, json.Unmarshal([]byte(manager.get("/ws/v1/openapi.json")), &manager.contract.document))
	return manager, site{t, "http://" + manager.field(cluster+"/nodes", "nodeHTTPAddress"), manager.contract}
}

type answer struct {
	status int
	header http.Header
	body   string
}

// send makes a request such as "PUT /path", as ann unless the path names another user.
func (s site) send(line, body string, header ...string) answer {
	s.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body))
	must(s.t, err)
	request.URL.RawQuery += "&user.name=ann"
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	must(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(s.t, err)
	a := answer{response.StatusCode, response.Header, string(text)}
	if strings.HasPrefix(path, cluster) || strings.HasPrefix(path, node) {
		if err := s.contract.check(request, a); err != nil {
			s.t.Errorf("%s breaks the description: %v", line, err)
		}
	}
	return a
}

// want makes a request whose answer must have a status, and hold some texts, or with a ! not hold them.
func (s site) want(line, body string, status int, texts ...string) answer {
	s.t.Helper()
	a := s.send(line, body)
	for _, text := range append(texts, "") {
		if text, unwanted := strings.CutPrefix(text, "!"); a.status != status || strings.Contains(a.body, text) == unwanted {
			s.t.Errorf("%s %.200s: %d %.3000s\nwant %d with %q", line, body, a.status, a.body, status, texts)
			break
		}
	}
	return a
}

func (s site) get(path string, texts ...string) string {
	s.t.Helper()
	return s.want("GET "+path, "", http.StatusOK, texts...).body
}

// field returns the first string with a name in what a path answers.
func (s site) field(path, name string) string { return fieldOf(s.get(path), name) }

func fieldOf(body, name string) string {
	_, value, _ := strings.Cut(body, `"`+name+`":"`)
	value, _, _ = strings.Cut(value, `"`)
	return value
}

func (s site) await(path, text string) {
	s.t.Helper()
	nodetest.Eventually(s.t, path+" to say "+text, func() bool { return strings.Contains(s.send("GET "+path, "").body, text) })
}

func (s site) newApp() string {
	return fieldOf(s.want("POST "+cluster+"/apps/new-application", "", 200, `"memory":`).body, "application-id")
}

// submit starts a master that runs a command, and never registers.
func (s site) submit(command string) (app string) {
	s.t.Helper()
	app = s.newApp()
	s.want("POST "+cluster+"/apps", fmt.Sprintf(`{"application-id":%q,"application-name":"<b>","application-tags":{"tag":["X","y"]},
		"max-app-attempts":1,"resource":{"memory":1024,"vCores":1},"am-container-spec":{"commands":{"command":%q}}}`, app, command), 202)
	return app
}

func masterOf(app string) string {
	return strings.Replace(app, "application", "container", 1) + "_01_000001"
}
