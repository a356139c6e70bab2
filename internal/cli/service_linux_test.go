package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/service"
	"github.com/bobbin-cluster/bobbin/internal/local/clustertest"
)

func examplePath(w *world, path string) string {
	absolute, err := filepath.Abs("../../examples/" + path)
	w.must(err)
	return absolute
}

func (w *world) service(args ...string) result {
	w.Helper()
	return w.bobbin(append([]string{"service"}, args...)...)
}

func (w *world) serviceReport(args ...string) (r service.Report) {
	w.Helper()
	w.service(append(args, "--json", "--wait=3m")...).decode(&r)
	return r
}

func containersOf(r service.Report) (ids []string) {
	for _, component := range r.Components {
		for _, c := range component.Containers {
			ids = append(ids, string(c.ID))
		}
	}
	return ids
}

func (w *world) awaitLogs(app any, parts ...string) {
	w.Helper()
	w.eventually(func() error {
		logs := w.bobbin("logs", "-applicationId", fmt.Sprint(app)).stdout
		for _, part := range parts {
			if !strings.Contains(logs, part) {
				return fmt.Errorf("want %q in:\n%s", part, logs)
			}
		}
		return nil
	})
}

// sleeper is the Yarnfile of a service whose instances run a script, and then stay.
func sleeper(version, script, more string) string {
	return fmt.Sprintf(`{"name": "nap", "version": %q, "components": [{"name": "a", "number_of_containers": 2, "resource": {"memory": 128},
		"launch_command": %q %s}]}`, version, script+" && exec sleep 600", more)
}

func TestTheLifeOfTheExampleService(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.up("--nodes", "2")
	yarnfile := examplePath(w, "services/web/Yarnfile")
	first := w.serviceReport("launch", yarnfile)
	web0 := first.Components[0].Containers[0]
	if want := fmt.Sprintf("http://127.0.0.1:%d/", web0.Ports["http"]); first.Quicklinks["home"] != want {
		t.Errorf("the links are %v, want %s", first.Quicklinks, want)
	}
	w.service("launch", yarnfile).exits(1).says("there is a service named hello already")
	w.service("start", "hello").exits(1).says("running already")
	w.service("flex", "hello", "wob=1").exits(1).says("did you mean web")
	w.service("flex", "hello", "web=-3").exits(1).says("only 2 instances")
	w.service("flex", "hello", "web").exits(2)
	w.service("flex", "hello", "web=+1", "--wait").exits(0).shows(`web-2 +READY`)
	w.awaitLogs(first.ID, "hello from web-0", "hello from web-2")

	w.service("stop", "hello").exits(0).shows("hello 1 is STOPPED")
	if r := w.report(string(first.ID)); r.FinalStatus != "SUCCEEDED" {
		t.Errorf("the application is %+v", r)
	}
	w.service("lookup", "--service", "hello", "web").exits(1).says("no instance of web is ready")
	w.service("flex", "hello", "visitor=0").exits(0)
	w.service("start", "hello", "--wait").exits(0)
	w.service("list").exits(0).shows(`hello +1 +STABLE +3/3`)
	w.service("destroy", "hello").exits(0)
	w.service("status", "hello").exits(1).says("no such service")
	r := w.service("launch", w.write("elsewhere", strings.Replace(sleeper("1", "true", ""), "{", `{"queue": "nowhere",`, 1), 0o644), "--wait").exits(1)
	r.check(strings.Contains(r.stdout+r.stderr, "nowhere"), "want the queue to be named")
}

func TestAServiceIsUpgradedAndTakenBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	// With no shared disk, files travel as they do between machines.
	w.writeXML("site/yarn-site.xml", "bobbin.files.shared-disk", "false")
	w.up("--conf", w.path("site"), "--nodes", "2")
	const files = `, "configuration": {"files": [{"type": "STATIC", "src_file": "large"}, {"type": "STATIC", "src_file": "script"}]},
		"placement_policy": {"constraints": [{"type": "ANTI_AFFINITY", "scope": "NODE", "target_tags": ["a"]}]}`
	version := func(name, script string) string {
		w.write("script", script, 0o644)
		return w.write("Yarnfile", sleeper(name, "./script", files), 0o644)
	}
	w.write("large", strings.Repeat("x", 100_000), 0o644)
	first := w.serviceReport("launch", version("1", `echo "one: $(wc -c <large)"`))
	if nodes := first.Components[0].Containers; nodes[0].Node == nodes[1].Node {
		t.Errorf("both are on %s", nodes[0].Node)
	}
	w.service("upgrade", w.path("Yarnfile")).exits(1).says("has version 1 already")
	second := w.serviceReport("upgrade", version("2", `echo "two in $BOBBIN_INSTANCE: $(wc -c <large)"`))
	w.awaitLogs(first.ID, "one: 100000", "two in a-0: 100000", "two in a-1: 100000")

	// A check that never passes keeps the test apart from how soon a crash is seen.
	w.write("script", "echo no good >&2; exit 3", 0o644)
	w.write("Yarnfile", sleeper("3", "./script", files+`, "ports": ["p"], "readiness_check": {"type": "PORT", "properties": {"port": "${THIS_PORT.p}"}}`), 0o644)
	w.service("upgrade", w.path("Yarnfile"), "--wait").exits(1).shows("a-0, in version 3, exited with code 3: no good").says("UPGRADE_HALTED")
	back := w.serviceReport("upgrade", "--cancel", "nap")
	if back.Version != "2" || containersOf(back)[1] != containersOf(second)[1] {
		t.Errorf("got %+v after %+v", back, second)
	}
	w.service("upgrade", "--cancel", "nap").exits(1).says("no earlier version")

	w.write("large", strings.Repeat("x", 200_000), 0o644)
	w.service("upgrade", version("4", `echo "four: $(wc -c <large)"`)).exits(1).says("files are uploaded only when a service starts")
	w.service("stop", "nap").exits(0)
	w.service("upgrade", w.path("Yarnfile")).exits(0)
	w.awaitLogs(w.serviceReport("start", "nap").ID, "four: 200000")
}

func TestOnlyItsOwnerOrAnAdministratorSteersAService(t *testing.T) {
	t.Parallel()
	c := newWorld(t).secured("yarn.admin.acl", "chief")
	ada, _ := c.user("ada")
	bob, _ := c.user("bob")
	chief, _ := c.user("chief")
	t.Cleanup(func() {
		c.service("destroy", "nap", "--user", "ada")
		c.eventually(c.idle)
	})
	const script = `until "$BOBBIN_BIN" service lookup a; do :; done; { "$BOBBIN_BIN" service flex nap a=5 || echo "$BOBBIN_INSTANCE may only read"; }`
	app := ada.serviceReport("launch", c.write("Yarnfile", sleeper("1", script, ""), 0o644)).ID
	ada.awaitLogs(app, "a-0 may only read")
	c.client.service("stop", "nap", "--user", "ada").exits(1).says("token")
	bob.service("stop", "nap").exits(1).says("no such service")
	for _, args := range [][]string{{"flex", "nap", "a=1"}, {"stop", "nap"}, {"destroy", "nap"}, {"status", "nap"}, {"list"}} {
		bob.service(append(args, "--user", "ada")...).exits(1).says("only administrators may")
	}
	ada.service("list").shows(`STABLE +2/2`)
	chief.service("stop", "nap", "--user", "ada").exits(0).shows("STOPPED")
}

func TestAServiceOutlivesItsMasterAndItsManager(t *testing.T) {
	t.Parallel()
	c := clustertest.New(t, self(t), three...)
	c.Start(three...)
	c.StartNodes(2)
	report := func(args ...string) (r service.Report) {
		c.Must(json.Unmarshal([]byte(c.Bobbin(append([]string{"service", "--json", "--wait=3m"}, args...)...)), &r))
		return r
	}
	yarnfile := filepath.Join(t.TempDir(), "Yarnfile")
	c.Must(os.WriteFile(yarnfile, []byte(sleeper("1", "true", "")), 0o644))
	before := report("launch", yarnfile)
	grow := func() {
		t.Helper()
		after := report("flex", "nap", "a=+1")
		if ids := containersOf(after); !slices.Equal(ids[:len(ids)-1], containersOf(before)) {
			t.Fatalf("got %+v after %+v", after, before)
		}
		before = after
	}
	c.Must(syscall.Kill(serviceMasterOf(c, before), syscall.SIGKILL))
	grow()
	if ids := containersOf(before); !strings.Contains(ids[2], "_02_") {
		t.Errorf("%s is not of a second master", ids[2])
	}
	c.AwaitWhole()
	deposed := c.Active()
	c.Stop(syscall.SIGKILL, deposed)
	c.Active(deposed)
	grow()
	c.Bobbin("service", "destroy", "nap")
	c.AwaitIdle(2)
}

func TestAnInstanceThatEndsBetweenMastersDoesNotRunAgain(t *testing.T) {
	t.Parallel()
	c := clustertest.New(t, self(t), three...)
	c.Start(three...)
	c.StartNodes(1)
	dir := t.TempDir()
	script := fmt.Sprintf("cd %s && echo $CONTAINER_ID >> runs && until test -e open; do sleep 0.05; done", dir)
	c.Must(os.WriteFile(filepath.Join(dir, "Yarnfile"), fmt.Appendf(nil, `{"name": "once", "components": [{"name": "a",
		"number_of_containers": 1, "resource": {"memory": 128}, "restart_policy": "NEVER", "launch_command": %q}]}`, script), 0o644))
	var running service.Report
	c.Must(json.Unmarshal([]byte(c.Bobbin("service", "launch", "--json", "--wait=3m", filepath.Join(dir, "Yarnfile"))), &running))
	first := serviceMasterOf(c, running)
	c.Must(syscall.Kill(first, syscall.SIGSTOP))
	c.Must(os.WriteFile(filepath.Join(dir, "open"), nil, 0o644))
	c.Eventually(func() error {
		if listed := c.Bobbin("container", "-list", string(running.ID)); !strings.Contains(listed, "COMPLETE") {
			return fmt.Errorf("the instance still runs:\n%s", listed)
		}
		return nil
	})
	c.Must(syscall.Kill(first, syscall.SIGKILL))
	c.AwaitIdle(1)
	if status := c.Bobbin("service", "status", "once"); !strings.Contains(status, "SUCCEEDED") {
		t.Error(status)
	}
	if runs, err := os.ReadFile(filepath.Join(dir, "runs")); err != nil || !slices.Equal(strings.Fields(string(runs)), containersOf(running)) {
		t.Errorf("it ran in %s: %v", runs, err)
	}
}

// serviceMasterOf finds the process of a service's first master, by its working folder.
func serviceMasterOf(c *clustertest.Cluster, r service.Report) (pid int) {
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		dir, _ := os.Readlink(process + "/cwd")
		args, _ := os.ReadFile(process + "/cmdline")
		if strings.HasPrefix(dir, c.Home("node")) && strings.Contains(dir, string(r.ID)) && strings.Contains(string(args), "\x00service-master\x00") {
			pid, _ = strconv.Atoi(filepath.Base(process))
			return pid
		}
	}
	c.Must(fmt.Errorf("%s has no master", r.ID))
	return 0
}
