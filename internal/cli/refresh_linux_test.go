package cli_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/local/clustertest"
)

func TestADismissedAdminStaysSoAfterAFailover(t *testing.T) {
	t.Parallel()
	c := clustertest.New(t, self(t), three...)
	c.Properties["yarn.admin.acl"] = "ada"
	c.Configure(three...)
	c.Start(three...)
	c.AwaitWhole()
	refreshAs := func(user string) error {
		cmd := c.Command(clustertest.Client, c.Binary, "rmadmin", "-refreshAdminAcls")
		cmd.Env = append(cmd.Env, "HADOOP_USER_NAME="+user)
		_, err := clustertest.Output(cmd)
		return err
	}
	c.Eventually(func() error { return refreshAs("ada") })
	c.Properties["yarn.admin.acl"] = "bob"
	c.Configure(three...)
	c.Eventually(func() error { return refreshAs("") }) // the managers' own account

	deposed := c.Active()
	c.Stop(syscall.SIGKILL, deposed)
	c.Active(deposed)
	if err := refreshAs("ada"); err == nil || !strings.Contains(err.Error(), "not an administrator") {
		t.Errorf("the dismissed administrator got %v", err)
	}
	c.Must(refreshAs("bob"))
}

func TestServicesThroughTheApplicationCommand(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.up()
	define := func(version string) {
		w.write("Yarnfile", `{"name": "other", "version": "`+version+`", "resource": {"cpus": 1, "memory": "128"},
			"components": [{"name": "nap", "number_of_containers": 1, "launch_command": "exec sleep 100`+version+`"}]}`, 0o644)
	}
	wantInstances := func(n int) {
		t.Helper()
		if r := w.serviceReport("status", "naps"); len(containersOf(r)) != n {
			t.Fatalf("want %d instances, got %+v", n, r)
		}
	}
	define("1")
	w.bobbin("app", "-launch", "naps", "Yarnfile").exits(0)
	wantInstances(1)
	w.bobbin("app", "-flex", "naps", "-component", "nap", "+2").exits(0)
	wantInstances(3)
	w.bobbin("app", "-flex", "naps", "-component", "nap", "-1").exits(0)
	wantInstances(2)
	define("2")
	w.bobbin("app", "-upgrade", "naps", "-express", "Yarnfile").exits(0)
	wantInstances(2)
	w.bobbin("app", "-status", "naps", "-json").exits(0).shows(`"version": "2"`)
	w.bobbin("app", "-stop", "naps", "-appTypes", "spark").exits(255).says("yarn-service")
	w.bobbin("app", "-stop", "naps").exits(0)
	w.bobbin("app", "-start", "naps").exits(0)
	wantInstances(2)
	w.bobbin("app", "-destroy", "naps").exits(0)
	w.bobbin("app", "-status", "naps").exits(255).says("naps")
}
