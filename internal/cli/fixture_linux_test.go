package cli_test

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/bobbin-cluster/bobbin/internal/local/clustertest"
)

// Once a release has written a format, its fixture stays as it is, and the next format gets another name.
var fixtureToWrite = flag.String("store.fixture", "", "write testdata/stores/`NAME`.zip anew")

// writeFixture keeps the store of a manager that was killed, and a backup from a little earlier.
func writeFixture(t *testing.T, path string) {
	c, dir := clustertest.New(t, self(t), "rm1"), t.TempDir()
	c.Start("rm1")
	c.StartNodes(1)
	c.Bobbin("rmadmin", "-addToClusterNodeLabels", "ssd")
	c.Bobbin("token", "create", "ada", "--lifetime", "3650d")
	c.Bobbin(sh("true", "--name", "succeeded")...)
	if _, err := c.Try(sh("exit 3", "--name", "failed")...); err == nil {
		t.Fatal("the job did not fail")
	}
	c.Bobbin("application", "-kill", submit(c, "--name", "killed"))
	c.AwaitIdle(1)
	running := submit(c, "--name", "running")
	c.Eventually(func() error { return wantState(c, running, "RUNNING") })
	c.Stop(syscall.SIGKILL, "node0")
	c.Stop(syscall.SIGKILL, "rm1")
	c.Start("rm1")
	c.Active()
	c.Bobbin("store", "backup", filepath.Join(dir, "backup"))
	c.Bobbin(sh("true", "--name", "waiting", "--detach")...)
	c.Stop(syscall.SIGKILL, "rm1")

	c.Must(os.CopyFS(filepath.Join(dir, "store"), os.DirFS(c.Store("rm1"))))
	c.Must(os.MkdirAll(filepath.Dir(path), 0o755))
	f, err := os.Create(path)
	c.Must(err)
	archive := zip.NewWriter(f)
	c.Must(errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close(), f.Close()))
}

func wantState(c *clustertest.Cluster, app, want string) error {
	var r report
	output, err := c.Try("application", "-status", app, "--json")
	if err := errors.Join(err, json.Unmarshal([]byte(output), &r)); err != nil || r.State != want {
		return fmt.Errorf("%s is %+v, want %s: %w", app, r, want, err)
	}
	return nil
}

func TestTheStoresOfEarlierReleasesOpen(t *testing.T) {
	t.Parallel()
	if *fixtureToWrite != "" {
		writeFixture(t, filepath.Join("testdata", "stores", *fixtureToWrite+".zip"))
	}
	fixtures, _ := filepath.Glob("testdata/stores/*.zip")
	if len(fixtures) == 0 {
		t.Fatal("there is no fixture")
	}
	for _, path := range fixtures {
		archive, err := zip.OpenReader(path)
		c := clustertest.New(t, self(t), "rm1")
		c.Must(err)
		defer archive.Close()
		c.Must(os.CopyFS(c.Home(clustertest.Client), archive))
		want := map[string]string{"succeeded": "FINISHED SUCCEEDED", "failed": "FINISHED FAILED", "killed": "KILLED KILLED", "running": "ACCEPTED UNDEFINED"}
		open := func() (ids map[string]string) {
			c.Start("rm1")
			var listed struct {
				Apps struct {
					App []struct{ ID, Name, State, FinalStatus string }
				}
			}
			c.Eventually(func() error { return c.Get("rm1", "/apps", &listed) })
			ids, got := map[string]string{}, map[string]string{}
			for _, app := range listed.Apps.App {
				ids[app.Name], got[app.Name] = app.ID, app.State+" "+app.FinalStatus
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Fatalf("%s (-want +got):\n%s", path, diff)
			}
			return ids
		}

		c.Bobbin("store", "restore", "backup", "--store", c.Store("rm1"))
		open()
		c.Stop(syscall.SIGTERM, "rm1")

		c.Must(errors.Join(os.RemoveAll(c.Store("rm1")), os.Rename(filepath.Join(c.Home(clustertest.Client), "store"), c.Store("rm1"))))
		want["waiting"] = "ACCEPTED UNDEFINED"
		ids := open()
		c.Bobbin("rmadmin", "-removeFromClusterNodeLabels", "ssd")
		wantIn(c, c.Bobbin("token", "list"), "ada")
		c.Bobbin("application", "-kill", ids["running"])
		c.StartNodes(1)
		c.Eventually(func() error { return wantState(c, ids["waiting"], "FINISHED") })
		c.AwaitIdle(1)
	}
}
