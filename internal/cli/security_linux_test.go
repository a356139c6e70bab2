package cli_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
	"github.com/bobbin-cluster/bobbin/internal/port"
)

// strangerID is an account that runs no daemon. It needs no entry on the machine.
const strangerID = 61234

// nobodyID is an account that every machine has an entry for.
const nobodyID = 65534

// with returns the world with more in its environment.
func (w *world) with(env ...string) *world {
	return &world{T: w.T, home: w.home, env: slices.Concat(w.env, env)}
}

func (w *world) asStranger(args ...string) result {
	w.Helper()
	return w.as(strangerID, args...)
}

// as runs a command to its end under another account.
func (w *world) as(account uint32, args ...string) result {
	w.Helper()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(w.Context(), "/proc/self/exe", args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = "/", w.env, &stdout, &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: account, Gid: account}}
	if err := cmd.Run(); cmd.ProcessState == nil {
		w.Fatal(err)
	}
	return result{T: w.T, args: args, stdout: stdout.String(), stderr: stderr.String(), code: cmd.ProcessState.ExitCode()}
}

// dialAsStranger makes its socket on a thread that is the stranger's for the while.
func dialAsStranger(ctx context.Context, network, address string) (net.Conn, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := unix.Setfsuid(strangerID); err != nil {
		return nil, err
	}
	defer unix.Setfsuid(0) //nolint:errcheck // root may always go back
	return new(net.Dialer).DialContext(ctx, network, address)
}

// fetch makes a request with headers and their values in turn, and wants a status.
func (w *world) fetch(transport *http.Transport, wantStatus int, method, url string, headers ...string) string {
	w.Helper()
	request, err := http.NewRequestWithContext(w.Context(), method, url, nil)
	w.must(err)
	for pair := range slices.Chunk(headers, 2) {
		if request.Header.Set(pair[0], pair[1]); pair[0] == "Host" {
			request.Host = pair[1]
		}
	}
	defer transport.CloseIdleConnections()
	response, err := transport.RoundTrip(request)
	w.must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if w.must(err); response.StatusCode != wantStatus {
		w.Fatalf("%s %s: want %d, got %s: %s", method, url, wantStatus, response.Status, body)
	}
	return string(body)
}

func (w *world) holds(path string, patterns ...string) {
	w.Helper()
	text, err := os.ReadFile(path)
	w.must(err)
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).Match(text) {
			w.Errorf("want %q in %s:\n%s", pattern, path, text)
		}
	}
}

var logsLink = regexp.MustCompile(`https?://[^"]+/node/containerlogs/[^"]+`)

func TestAWebPageCannotUseTheOwnersBrowser(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	_, ready := w.up()
	api, browser := strings.Fields(ready)[1]+"/ws/v1/cluster", new(http.Transport)
	app := w.bobbin(sh("true")...).exits(0).app()
	logs := logsLink.FindString(w.fetch(browser, 200, "GET", api+"/apps/"+app))

	w.fetch(browser, 200, "POST", api+"/apps/new-application", "Sec-Fetch-Site", "same-origin")
	w.fetch(browser, 403, "POST", api+"/apps/new-application", "Sec-Fetch-Site", "same-site")
	w.fetch(browser, 403, "POST", api+"/apps/new-application", "Origin", "http://elsewhere.example")
	for _, url := range []string{api + "/apps", logs} {
		w.fetch(browser, 200, "GET", url, "Host", "localhost:8088")
		w.fetch(browser, 401, "GET", url, "Host", "rebound.example:8088")
	}
}

func TestNobodyElseGetsIntoTheQuickStartsCluster(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can call from another account")
	}
	t.Parallel()
	w := newWorld(t)
	_, ready := w.up()
	for dir := w.path(defaultDir); dir != filepath.Dir(filepath.Dir(w.home)); dir = filepath.Dir(dir) {
		w.must(os.Chmod(dir, 0o755)) // so that the stranger can read where the cluster is
	}
	w = w.with("HADOOP_CONF_DIR=" + w.path(defaultDir+"/conf"))
	gate, _ := w.gate("gate")
	running := w.start(sh("echo private; read <" + gate)...)
	app := running.said(appPattern)
	running.line()

	const refusal = "not open to 61234"
	for _, claimed := range []string{"root", "ada", "61234"} {
		stranger := w.with("HADOOP_USER_NAME=" + claimed)
		stranger.asStranger("run", "--", "true").exits(1).says(refusal)
		stranger.asStranger("application", "-kill", app).exits(255).says(refusal)
		stranger.asStranger("application", "-list").exits(255).says(refusal)
		stranger.asStranger("rmadmin", "-refreshQueues").exits(255).says(refusal)
		stranger.asStranger("token", "list").exits(1).says(refusal)
		stranger.asStranger("logs", "-applicationId", app).exits(255).prints("")
	}
	api, theirs := strings.Fields(ready)[1]+"/ws/v1/cluster", &http.Transport{DialContext: dialAsStranger}
	logs := logsLink.FindString(w.fetch(new(http.Transport), 200, "GET", api+"/apps/"+app))
	for _, url := range []string{api + "/apps", api + "/info", logs} {
		w.fetch(theirs, 401, "GET", url+"?user.name=root")
	}
	w.fetch(theirs, 401, "POST", api+"/apps/new-application")
	w.awaitState(app, "RUNNING")
	w.holds(w.path(defaultDir+"/audit.log"), `"result":"refused".*"user":"61234","action":"connect"`, `"result":"done".*"user":"ada","action":"submitApplication","target":"`+app)

	token := w.path(strings.TrimSpace(w.bobbin("token", "create", "guest").exits(0).stdout))
	w.must(os.Chown(token, strangerID, strangerID))
	w.with(access.TokenVariable+"="+token).asStranger("application", "-list").exits(0).shows(app)
}

// securedCluster is a manager and a node that `init` has secured.
type securedCluster struct {
	*world           // of the operator, who can read the secret
	client    *world // with no secret and no token
	web       string
	transport *http.Transport
	manager   *process
	node      *process
}

// secured starts a cluster whose containers run as the test's own account, unless the keys say otherwise.
func (w *world) secured(keys ...string) *securedCluster {
	const rm, nm = "yarn.resourcemanager.", "yarn.nodemanager."
	c := &securedCluster{world: w.with("HADOOP_CONF_DIR="+w.path("conf"), "HADOOP_USER_NAME="), client: w.with("HADOOP_CONF_DIR=" + w.path("client"))}
	var taken []net.Listener
	for _, name := range []string{"address", "scheduler.address", "resource-tracker.address", "admin.address", "webapp.address"} {
		l, err := port.ListenAny("127.0.0.1")
		w.must(err)
		taken, keys, c.web = append(taken, l), append(keys, rm+name, l.Addr().String()), l.Addr().String()
	}
	if os.Geteuid() == 0 {
		for key, value := range nodetest.OneTenant() {
			if !slices.Contains(keys, key) {
				keys = append(keys, key, value)
			}
		}
	}
	w.writeXML("conf/yarn-site.xml", append(keys,
		"hadoop.tmp.dir", w.path("tmp"), access.AuditKey, w.path("audit.log"), nm+"webapp.address", "127.0.0.1:0", "mapreduce.shuffle.port", "0",
		nm+"resource.memory-mb", "8192", nm+"resource.cpu-vcores", "8", nm+"disk-health-checker.enable", "false",
		"yarn.scheduler.minimum-allocation-mb", "128", rm+"connect.retry-interval.ms", "100", "yarn.client.nodemanager-connect.retry-interval-ms", "100",
		"yarn.app.mapreduce.am.staging-dir", w.path("staging"),
		"yarn.scheduler.capacity.maximum-am-resource-percent", "0.5", "yarn.scheduler.capacity.root.acl_administer_queue", " ")...)
	w.bobbin("init", "--conf", "conf").exits(0).shows(`^bobbin init --join \S+\n$`)
	for _, name := range []string{"yarn-site.xml", access.CAFile} {
		text, err := os.ReadFile(w.path("conf/" + name))
		w.must(err)
		w.write("client/"+name, string(text), 0o644)
		c.transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: x509.NewCertPool()}}
		c.transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(text)
	}
	for _, l := range taken {
		l.Close()
	}
	c.manager = c.start("resourcemanager")
	c.manager.said("manager started")
	c.startNode()
	return c
}

func (c *securedCluster) startNode() {
	c.node = c.start("nodemanager")
	c.node.said("registered with")
}

// idle is what a test waits for at its end, since a node that stops leaves its containers running.
func (c *securedCluster) idle() error {
	var nodes []struct{ NumContainers int }
	if c.bobbin("node", "-list", "--json").decode(&nodes); len(nodes) > 0 && nodes[0].NumContainers > 0 {
		return fmt.Errorf("containers are left: %v", nodes)
	}
	return nil
}

// user returns the world of a user with a new token, and that token as a header's value.
func (c *securedCluster) user(name string) (_ *world, bearer string) {
	c.Helper()
	c.bobbin("token", "create", name).exits(0).prints(name + ".token\n")
	w := c.client.with(access.TokenVariable + "=" + c.path(name+".token"))
	return w, "Bearer " + strings.TrimSpace(w.bobbin("token", "show").exits(0).stdout)
}

func TestASecuredCluster(t *testing.T) {
	t.Parallel()
	c := newWorld(t).secured("hadoop.proxyuser.hue.users", "cy", "hadoop.proxyuser.hue.hosts", "127.0.0.0/8", "yarn.admin.acl", "ops")
	defer c.eventually(c.idle)
	cy, cysBearer := c.user("cy")
	bo, bosBearer := c.user("bo")
	hue, huesBearer := c.user("hue")
	ops, _ := c.user("ops")
	api := "https://" + c.web + "/ws/v1/cluster"

	c.client.bobbin("run", "--", "true").exits(1).says("needs a token")
	c.fetch(c.transport, 401, "GET", api+"/apps")
	if page := c.fetch(c.transport, 401, "GET", "https://"+c.web+"/cluster", "Sec-Fetch-Mode", "navigate"); !strings.Contains(page, "as the password") {
		t.Errorf("a browser is told %s", page)
	}
	c.fetch(c.transport, 401, "GET", "http://"+c.web+"/ws/v1/cluster/apps?user.name=root")
	c.fetch(c.transport, 401, "GET", api+"/apps", "Authorization", strings.Replace(cysBearer, cysBearer[70:76], "AAAAAA", 1))

	// The token says who it is, whatever HADOOP_USER_NAME does.
	app := cy.bobbin(sh("echo $USER $TOLD; exit 3", "--env", "TOLD=in-confidence")...).exits(3).prints("cy in-confidence\n").app()
	cy.bobbin("logs", "-applicationId", app).exits(0).shows("in-confidence")
	ops.bobbin("logs", "-applicationId", app).exits(0).shows("in-confidence")
	bo.bobbin("logs", "-applicationId", app).exits(255).says("may not look at").prints("")
	bo.bobbin("why", app).exits(1).says("may not look at")
	if theirs, own := bo.report(app), cy.report(app); theirs.Diagnostics != "" || theirs.State != own.State || own.Diagnostics == "" {
		t.Errorf("the owner sees %+v, and another %+v", own, theirs)
	}
	logs := logsLink.FindString(c.fetch(c.transport, 200, "GET", api+"/apps/"+app, "Authorization", cysBearer))
	if !strings.HasPrefix(logs, "https:") {
		t.Errorf("a token would travel in the clear to %s", logs)
	}
	c.fetch(c.transport, 200, "GET", logs, "X-Hadoop-Delegation-Token", strings.TrimPrefix(cysBearer, "Bearer "))
	c.fetch(c.transport, 403, "GET", logs, "Authorization", bosBearer)
	c.fetch(c.transport, 401, "GET", logs)
	if body := c.fetch(c.transport, 200, "GET", api+"/apps", "Authorization", bosBearer); !strings.Contains(body, `"diagnostics":"N/A"`) {
		t.Errorf("another user sees %s", body)
	}

	gate, _ := c.gate("gate")
	waiting := cy.bobbin(sh("read <"+gate, "--detach")...).exits(0).app()
	bo.bobbin("application", "-kill", waiting).exits(255).says("may not change")
	bo.bobbin("rmadmin", "-refreshQueues").exits(255).says("not an administrator")
	ops.bobbin("rmadmin", "-refreshQueues").exits(0)
	ops.bobbin("store", "backup", "backup").exits(1).says("only the daemons' own account")

	// A gateway acts for whom it is allowed to, and for nobody else.
	c.fetch(c.transport, 200, "GET", logs+"?doAs=cy", "Authorization", huesBearer)
	c.fetch(c.transport, 403, "GET", api+"/apps?doAs=ops", "Authorization", huesBearer)
	bo.with("HADOOP_PROXY_USER=cy").bobbin("application", "-kill", waiting).exits(255).says("bo may not act as cy")
	hue.with("HADOOP_PROXY_USER=cy").bobbin("application", "-kill", waiting).exits(0)
	hue.bobbin("token", "create", "ops", "--out", "made").exits(1).says("may not act as ops")
	hue.bobbin("token", "create", "hue", "--out", "made").exits(1).says("cannot renew itself")
	hue.bobbin("token", "create", "cy", "--out", "made", "--json").exits(0).shows(`(?s)"user": "cy",\s+"realUser": "hue",.*"file": "made"`)
	made := c.client.with(access.TokenVariable + "=" + c.path("made"))
	made.bobbin("why", app).exits(0)

	bo.bobbin("token", "list").exits(0).shows(`^ID.*\n\d+ +bo .*\n$`)
	bo.bobbin("token", "revoke", "cy").exits(1)
	c.bobbin("token", "revoke", "hue").exits(0).shows("(revoked.*\n){2}")
	c.bobbin("token", "create", "dee").exits(0)
	c.bobbin("token", "revoke", "dee", "--json").exits(0).shows(`^\[\s+\{\s+"id": \d+,\s+"user": "dee",`)
	c.bobbin("token", "revok", "dee").exits(2)
	c.bobbin("store", "backup", "backup", "--json").exits(0).shows(`"file": "backup",\s+"sizeBytes": [1-9]`)
	made.bobbin("why", app).exits(1).says("was revoked")
	c.fetch(c.transport, 401, "GET", api+"/apps", "Authorization", huesBearer)

	// Reducers fetch over TLS, and the master looks at the nodes with its own token.
	c.write("words", "a b a\n", 0o644)
	cy.bobbin("mapreduce", "wordcount", "-D", "mapreduce.job.ubertask.enable=false", "words", "counts").exits(0)
	c.holds(c.path("counts/part-00000"), "^a\t2\nb\t1\n$")

	c.holds(c.path("audit.log"),
		`"result":"refused".*"user":"bo","action":"forceKillApplication","target":"`+waiting,
		`"result":"done".*"user":"cy","realUser":"hue","action":"forceKillApplication"`,
		`"result":"done".*"user":"ops","action":"refreshQueues"`,
		`"result":"refused".*"user":"bo","action":"GET","target":"/node/containerlogs/`,
		`"result":"done".*"action":"createToken","target":"user=cy`)
	audit, err := os.ReadFile(c.path("audit.log"))
	c.must(err)
	secret, err := os.ReadFile(c.path("conf/" + access.SecretFile))
	c.must(err)
	for _, hidden := range []string{cysBearer[len("Bearer "):], string(secret[:32]), "in-confidence"} {
		if strings.Contains(string(audit), hidden) || strings.Contains(c.manager.stderr.String()+c.node.stderr.String(), hidden) {
			t.Errorf("a log holds %q", hidden)
		}
	}
}

// Here no container can read the secret, so whatever a master asks must rest on its own tokens.
func TestASecuredClusterThatKeepsUsersApart(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can run containers as another account")
	}
	t.Parallel()
	w := newWorld(t)
	w.must(os.Chmod(filepath.Dir(w.home), 0o755))
	w.must(os.Chmod(w.home, 0o755))
	c := w.secured("yarn.nodemanager.linux-container-executor.nonsecure-mode.limit-users", "false")
	defer c.eventually(c.idle)
	user, _ := c.user("nobody")
	c.write("own/words", "a b a\n", 0o644)
	c.write("own/script", "id -u; cat "+c.path("conf/"+access.SecretFile)+" 2>/dev/null || true", 0o644)
	c.must(os.Chown(c.path("own"), nobodyID, nobodyID))
	c.must(os.Chown(c.path("nobody.token"), nobodyID, nobodyID))

	app := user.as(nobodyID, "run", "-n", "2", "--file", c.path("own/script"), "--", "sh", "script").exits(0).prints("65534\n65534\n").app()
	user.as(nobodyID, "logs", "-applicationId", app).exits(0).shows("65534")
	user.as(nobodyID, "mapreduce", "wordcount", "-D", "mapreduce.job.ubertask.enable=false", c.path("own/words"), c.path("own/counts")).exits(0)
	c.holds(c.path("own/counts/part-00000"), "^a\t2\nb\t1\n$")
}

// Keys roll so fast here that those of the job's start are forgotten before its end.
func TestKeysRollUnderALongJob(t *testing.T) {
	t.Parallel()
	const rm = "yarn.resourcemanager."
	c := newWorld(t).secured(rm+"nodemanagers.heartbeat-interval-ms", "50", rm+"am-rm-tokens.master-key-rolling-interval-secs", "1")
	defer c.eventually(c.idle)
	ada, _ := c.user("ada")
	gate, release := c.gate("gate")
	job := ada.start(sh("echo $BOBBIN_TASK_INDEX; read <"+gate, "-n", "2", "--memory", "5g")...) // one at a time
	job.line()
	c.manager.said(`(?s)(new keys sign.*){9}`)

	c.node.stop(syscall.SIGKILL)
	c.manager.stop(syscall.SIGKILL)
	c.manager = c.start("resourcemanager")
	c.manager.said("manager started")
	c.startNode()
	release(2)
	job.wait().exits(0).prints("1\n")
	c.holds(c.path("audit.log"), `^[^\n]*createToken[^\n]*\n[^\n]*submitApplication[^\n]*\n$`)
}

func TestDaemonsRefuseWhatWouldLeaveThemOpen(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.writeXML("wide/yarn-site.xml", "yarn.resourcemanager.bind-host", "0.0.0.0", "yarn.nodemanager.bind-host", "0.0.0.0",
		"mapreduce.jobhistory.bind-host", "0.0.0.0", "hadoop.tmp.dir", w.path("tmp"))
	w.writeXML("kerberos/core-site.xml", "hadoop.security.authentication", " KERBEROS\n")
	for _, daemon := range []string{"resourcemanager", "nodemanager", "historyserver"} {
		w.bobbin(daemon, "--conf", "wide").exits(1).says("bobbin init.*--insecure")
		w.bobbin(daemon, "--conf", "kerberos", "--insecure").exits(1).says("does not support Kerberos")
	}
	w.bobbin("init", "--conf", "secured", "--manager", "127.0.0.1", "--dir", "data").exits(0)
	w.bobbin("config", "check", "secured").exits(0).shows("with no warnings")
	w.bobbin("resourcemanager", "--conf", "secured", "--insecure").exits(1).says("--insecure contradicts")
}
