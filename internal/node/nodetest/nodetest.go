// Package nodetest helps the tests that run real processes.
package nodetest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/node/shim/proc"
)

// Patience bounds every wait. Only a failing test waits so long, even on an emulated machine.
const Patience = 2 * time.Minute

// Eventually waits for something that another process brings about.
func Eventually(t testing.TB, what string, happened func() bool) {
	t.Helper()
	tick, deadline := time.NewTicker(2*time.Millisecond), time.After(Patience)
	defer tick.Stop()
	for !happened() {
		select {
		case <-tick.C:
		case <-deadline:
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// AwaitFile waits until a file exists.
func AwaitFile(t testing.TB, path string) {
	t.Helper()
	Eventually(t, path+" exists", func() bool {
		_, err := os.Lstat(path)
		return err == nil
	})
}

// Read returns a file's text.
func Read(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	Must(t, err)
	return string(text)
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Inside returns the processes whose working folder is in dir, or was when it
// was removed. No trick that hides a process from its parent changes that.
func Inside(dir string) []proc.Process {
	var inside []proc.Process
	for _, p := range proc.All() {
		if cwd, _ := os.Readlink("/proc/" + strconv.Itoa(p.PID) + "/cwd"); strings.HasPrefix(cwd+"/", dir+"/") {
			inside = append(inside, p)
		}
	}
	return inside
}

// NoSurvivors fails the test if a process is still [Inside] dir, and ends it.
func NoSurvivors(t testing.TB, dir string) {
	t.Helper()
	for _, p := range Inside(dir) {
		command, _ := os.ReadFile("/proc/" + strconv.Itoa(p.PID) + "/cmdline")
		t.Errorf("process %d survived: %q", p.PID, command)
		p.Signal(syscall.SIGKILL)
	}
}

// NodeDir returns a folder for nodes that are daemons of their own. Their containers outlive
// them, so whatever is still [Inside] it is killed when the test ends, after the daemons.
func NodeDir(t testing.TB) string {
	dir := t.TempDir()
	t.Cleanup(func() {
		Eventually(t, "the last container ends", func() bool {
			left := Inside(dir)
			for _, p := range left {
				p.Signal(syscall.SIGKILL)
			}
			return len(left) == 0
		})
	})
	return dir
}

// AsOrdinaryUser runs the tests that match pattern again without root's powers.
// For anyone but root that is how they have run already.
func AsOrdinaryUser(t *testing.T, pattern string) {
	t.Helper()
	if os.Geteuid() != 0 {
		return
	}
	const nobody = 65534
	dir, err := os.MkdirTemp("", "bobbin-user") // t.TempDir lies in a folder that only root may enter
	Must(t, err)
	defer os.RemoveAll(dir)
	Must(t, os.Chown(dir, nobody, nobody))
	// cp, since a file that this process had open for writing might be too busy to run.
	binary := filepath.Join(dir, "test")
	Must(t, exec.Command("cp", "/proc/"+strconv.Itoa(os.Getpid())+"/exe", binary).Run())
	Must(t, os.Chmod(binary, 0o755))
	cmd := exec.Command(binary, "-test.v", "-test.timeout=2m", "-test.run="+pattern)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "TMPDIR="+dir, "GOTMPDIR="+dir, "GOCOVERDIR=", "GORACE=atexit_sleep_ms=0")
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	if output, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(output), "--- PASS") {
		t.Errorf("as an ordinary user: %v\n%s", err, output)
	}
}

// NeedRoot skips a test of what only root can do.
func NeedRoot(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("only root can act as other users")
	}
}

// OpenDir returns a temporary folder that other users can reach.
func OpenDir(t testing.TB) string {
	dir := t.TempDir()
	Must(t, os.Chmod(filepath.Dir(dir), 0o755))
	Must(t, os.Chmod(dir, 0o755))
	return dir
}

// OneTenant returns the configuration under which a node runs every user's
// containers as its own user, even if that is root.
func OneTenant() map[string]string {
	const prefix = "yarn.nodemanager.linux-container-executor.nonsecure-mode."
	return map[string]string{prefix + "limit-users": "true", prefix + "local-user": "root", "bobbin.nodemanager.allowed-system-users": "root"}
}

// OneTenantXML is [OneTenant] as the properties of a configuration file.
func OneTenantXML() (properties string) {
	for key, value := range OneTenant() {
		properties += "<property><name>" + key + "</name><value>" + value + "</value></property>"
	}
	return properties
}
