package doctor

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/node"
)

// examOf returns an exam of a node with these keys and values, which has checked nothing yet.
func examOf(t *testing.T, pairs ...string) *exam {
	e := &exam{Report: Report{Roles: []Role{Node}}, config: conf.New()}
	for i := 0; i < len(pairs); i += 2 {
		e.config.Set(pairs[i], pairs[i+1])
	}
	var err error
	if e.node, err = node.LoadSettings(e.config); err != nil {
		t.Fatal(err)
	}
	e.managers = conf.Managers(e.config.Reader())
	return e
}

// want checks the first finding, and takes them all away.
func (e *exam) want(t *testing.T, level Level, text string) {
	t.Helper()
	if len(e.Findings) == 0 {
		t.Fatalf("nothing was found, want %s with %q", level, text)
	}
	if f := e.Findings[0]; f.Level != level || !strings.Contains(f.Detail+" "+f.Remedy, text) || (f.Remedy == "") != (level == OK) {
		t.Errorf("found %+v, want %s with %q", f, level, text)
	}
	e.Findings = nil
}

func TestClocks(t *testing.T) {
	e, now := examOf(t), time.Now()
	e.judgeClock(skew(now, now.Add(20*time.Second), now.Add(time.Minute)))
	e.want(t, OK, "within") // a slow answer proves nothing
	e.judgeClock(skew(now, now.Add(time.Hour), now))
	e.want(t, Warning, "1h0m0s behind")
	e.judgeClock(skew(now, now.Add(-time.Hour), now))
	e.want(t, Failure, "1h0m0s ahead")
}

func TestFolders(t *testing.T) {
	e, dir := examOf(t), t.TempDir()
	file := filepath.Join(dir, "file")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	e.checkFolder(filepath.Join(file, "below"), use{key: "the.key"})
	e.want(t, Failure, "cannot be made")
	u := use{key: "the.key"}
	u.limits.MinFreeMB = 1 << 40
	e.checkFolder(filepath.Join(dir, "new"), u)
	e.want(t, Failure, "Free some room, or change the.key")
	e.checkFolder("/tmp/hadoop-nobody/store", use{keeps: "everything"})
	e.want(t, Warning, " everything")
	if left, _ := os.ReadDir(dir); len(left) != 1 {
		t.Errorf("the checks left %v", left)
	}
}

func TestATakenPortIsNamedWithItsKey(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	e := examOf(t, "yarn.nodemanager.webapp.address", l.Addr().String(), "mapreduce.shuffle.port", "0")
	e.checkNodePorts()
	e.want(t, Failure, "set yarn.nodemanager.webapp.address to another port")
}

// These checks only read the manager's address.
func TestWhatASecondMachineBreaks(t *testing.T) {
	e := examOf(t, "yarn.resourcemanager.hostname", "192.0.2.1", "yarn.app.mapreduce.am.staging-dir", t.TempDir())
	e.checkNodeName(nil)
	e.want(t, Failure, "yarn.nodemanager.hostname")
	e.checkStaging()
	e.want(t, Warning, "other machines cannot see it")
	e.config.Set("fs.defaultFS", "hdfs://namenode")
	e.checkStaging()
	e.want(t, OK, "share")
	e.config.Set("yarn.app.mapreduce.am.staging-dir", "file://"+t.TempDir())
	e.checkStaging()
	e.want(t, Warning, "yarn.app.mapreduce.am.staging-dir")
}

func TestJava(t *testing.T) {
	e := examOf(t)
	t.Setenv("PATH", "")
	t.Setenv("JAVA_HOME", "")
	e.checkJava()
	e.want(t, Warning, "there is none")
	t.Setenv("JAVA_HOME", t.TempDir())
	e.checkJava()
	e.want(t, Warning, "has no bin/java")
}

func TestSecurity(t *testing.T) {
	e := examOf(t, "yarn.nodemanager.bind-host", "0.0.0.0")
	e.checkSecurity(nil)
	e.want(t, Warning, "--insecure")
	e.config.Set("bobbin.security.enabled", "true")
	e.checkSecurity(nil)
	e.want(t, Failure, "secret")
}

func TestAMistypedHealthScript(t *testing.T) {
	e := examOf(t, "yarn.nodemanager.health-checker.script.path", filepath.Join(t.TempDir(), "absent"))
	e.checkScripts()
	e.want(t, Warning, "correct yarn.nodemanager.health-checker.script.path")
}

func TestCgroupsThatAreTurnedOffAreNotTried(t *testing.T) {
	e := examOf(t, "bobbin.nodemanager.cgroups.enabled", "false")
	e.checkCgroups()
	e.want(t, OK, "memory is enforced by watching")
}
