package cli_test

import (
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/remote"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

const diskTickKey = "yarn.nodemanager.disk-health-checker.interval-ms"

// hasOwnMounts reports whether the test may mount. If not, it has run the test
// again, as the same user, in a mount namespace of its own.
func hasOwnMounts(t *testing.T) bool {
	const variable = "BOBBIN_TEST_OWN_MOUNTS"
	if os.Getenv(variable) != "" {
		return true
	}
	cmd := exec.Command("/proc/self/exe", "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), variable+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		cmd.SysProcAttr.Cloneflags, cmd.SysProcAttr.AmbientCaps = syscall.CLONE_NEWUSER, []uintptr{unix.CAP_SYS_ADMIN}
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
	}
	if output, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(output), "--- PASS") {
		t.Errorf("in a mount namespace, which the machine must allow: %v\n%s", err, output)
	}
	return false
}

func (w *world) mountSmallDisk(dir string) {
	w.must(os.MkdirAll(dir, 0o755))
	w.must(syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=32m,mode=755"))
	w.Cleanup(func() { w.must(syscall.Unmount(dir, syscall.MNT_DETACH)) })
}

// submitWithCachedFile submits what leaves a file in its node's cache, as Spark does. It is no master, so it fails.
func (w *world) submitWithCachedFile() string {
	path := w.write("library", strings.Repeat("x", 1<<20), 0o600)
	info, err := os.Stat(path)
	w.must(err)
	cluster, err := remote.Open(remote.Options{ConfDir: w.path(defaultDir + "/conf")})
	w.must(err)
	defer cluster.Close()
	file := protocol.File{Name: "library", Source: url.URL{Scheme: "file", Path: path}, Kind: protocol.Plain, Visibility: protocol.Private, Modified: info.ModTime()}
	s := protocol.Submission{MaxAttempts: 1, Master: protocol.Launch{Command: []string{"true"}, Files: []protocol.File{file}}}
	s.MasterAsks = []resource.Request{{Size: resource.Of(128, 1), Place: resource.Anywhere, Count: 1}}
	app, err := cluster.Submit(w.Context(), wire.Codec{}, s)
	w.must(err)
	return app.String()
}

func TestHealthWhenAnApplicationFillsEveryDisk(t *testing.T) {
	t.Parallel()
	if !hasOwnMounts(t) {
		return
	}
	w := newWorld(t)
	for _, node := range []string{"node1", "node2"} {
		w.mountSmallDisk(w.path(defaultDir + "/" + node))
	}
	w.upWith(2, diskTickKey, "100")
	cached := func() []string {
		paths, _ := filepath.Glob(w.path(defaultDir + "/node*/local/usercache/*/filecache/*"))
		return paths
	}
	old := w.submitWithCachedFile()
	if w.awaitState(old, "FAILED"); len(cached()) == 0 {
		t.Fatal("nothing was cached")
	}

	// Two such tasks do not fit on one node. They go on filling whatever is freed.
	start, open := w.gate("start")
	hog := w.detach("echo ready; read <"+start+"; while sleep 0.05; do head -c 1000000 /dev/zero >>hoard 2>/dev/null; done", "-n", "2", "--memory", "640m")
	w.until(`(?s)ready\n.*ready\n`, "logs", "-applicationId", hog)
	open(2)
	list := w.until("Total Nodes:2", "node", "-list", "-states", "UNHEALTHY")
	for _, node := range regexp.MustCompile(`(\S+)\s+UNHEALTHY`).FindAllStringSubmatch(list.stdout, -1) {
		w.until(`Health-Report : .*local is full: .*`+hog+` of user ada takes the most: [\d.]+ MiB`, "node", "-status", node[1]).shows("Node-State : UNHEALTHY")
	}
	w.bobbin("logs", "-applicationId", old).exits(0) // which are too small to have made room
	if left := cached(); len(left) > 0 {
		t.Errorf("%q was not evicted", left)
	}

	waiting := w.start(sh("echo placed")...)
	if r := w.awaitState(waiting.said(appPattern), "ACCEPTED"); r.RunningContainers > 0 || w.report(hog).State != "RUNNING" {
		t.Errorf("work was placed on a full node, or stopped there: %+v", r)
	}
	w.bobbin("application", "-kill", hog).exits(0)
	waiting.wait().exits(0).prints("placed\n")
	w.until("Total Nodes:2", "node", "-list", "-states", "RUNNING")
}

func TestHealthScriptTakesANodeOutAndPutsItBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const prefix = "yarn.nodemanager.health-checker."
	w.write("findings", "all is well\n", 0o644)
	w.upWith(1, prefix+"script.path", "/bin/cat", prefix+"script.opts", w.path("findings"), prefix+"interval-ms", "100")
	w.write("findings", "ERROR the fan has stopped\n", 0o644)
	node := regexp.MustCompile(`127.0.0.1:\d+`).FindString(w.until("UNHEALTHY", "node", "-list", "-all").stdout)
	w.bobbin("node", "-status", node).shows("Health-Report : ERROR the fan has stopped\n")
	w.write("findings", "", 0o644)
	w.bobbin("run", "--", "true").exits(0)
}
