//go:build compat

package compat

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

// cluster is a running `bobbin up`.
type cluster struct {
	dir, conf string
	web       string // a URL
	args      []string
	up        *exec.Cmd
}

func up(t *testing.T, args ...string) *cluster {
	t.Helper()
	c := &cluster{dir: t.TempDir(), args: args}
	c.conf = filepath.Join(c.dir, "conf")
	c.start(t)
	t.Cleanup(func() {
		must(t, c.up.Process.Signal(syscall.SIGTERM))
		if err := c.up.Wait(); err != nil {
			t.Errorf("bobbin up: %v", err)
		}
	})
	return c
}

func (c *cluster) start(t *testing.T) {
	t.Helper()
	c.up = exec.Command(bobbinPath(), append([]string{"up", "--dir", c.dir, "--random-ports"}, c.args...)...)
	c.up.Stderr = os.Stderr
	stdout, err := c.up.StdoutPipe()
	must(t, err)
	must(t, c.up.Start())
	ready, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil || !strings.HasPrefix(ready, "ready") {
		t.Fatalf("bobbin up said %q: %v", ready, err)
	}
	c.web = regexp.MustCompile(`http://[0-9.:]+`).FindString(ready)
}

// crashAndRestart kills the manager and the nodes, but not the containers.
func (c *cluster) crashAndRestart(t *testing.T) {
	t.Helper()
	must(t, c.up.Process.Kill())
	_ = c.up.Wait() // it reports the kill
	c.start(t)
}

func (c *cluster) bobbin(t *testing.T, args ...string) *exec.Cmd {
	cmd := command(t, bobbinPath(), args...)
	cmd.Env = append(os.Environ(), "YARN_CONF_DIR=", "HADOOP_CONF_DIR="+c.conf)
	return cmd
}

// getJSON reads from the REST API of Bobbin, or of Hadoop.
func getJSON[T any](web, path string) (body T, err error) {
	response, err := http.Get(web + "/ws/v1/cluster" + path)
	if err != nil {
		return body, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return body, fmt.Errorf("GET %s: %s", path, response.Status)
	}
	return body, json.NewDecoder(response.Body).Decode(&body)
}

type app struct {
	ID, Name, State, FinalStatus, Diagnostics, AMContainerLogs string
	RunningContainers                                          int
}

// await returns the application with this name, once it is as wanted.
func (c *cluster) await(t *testing.T, name string, wanted func(app) bool) (found app) {
	t.Helper()
	eventually(t, func() error {
		body, err := getJSON[struct{ Apps struct{ App []app } }](c.web, "/apps?name="+name)
		if err != nil || len(body.Apps.App) != 1 || !wanted(body.Apps.App[0]) {
			return fmt.Errorf("applications named %s: %+v, %w", name, body.Apps.App, err)
		}
		found = body.Apps.App[0]
		return nil
	})
	return found
}

// wantEnd waits for an application's end, and for the cluster to have taken everything back.
func (c *cluster) wantEnd(t *testing.T, name, state, finalStatus string) app {
	t.Helper()
	a := c.await(t, name, func(a app) bool { return a.FinalStatus != "UNDEFINED" })
	if a.State != state || a.FinalStatus != finalStatus {
		t.Fatalf("want %s and %s, got %+v\n%s", state, finalStatus, a, c.logs(t, a.ID))
	}
	eventually(t, func() error {
		body, err := getJSON[struct{ ClusterMetrics struct{ AllocatedMB int } }](c.web, "/metrics")
		left, _ := filepath.Glob(filepath.Join(c.dir, "*", "*", "usercache", "*", "appcache", "application_*"))
		if err != nil || body.ClusterMetrics.AllocatedMB != 0 || len(left) > 0 {
			return fmt.Errorf("%d MB and the folders %v are still held: %w", body.ClusterMetrics.AllocatedMB, left, err)
		}
		return nil
	})
	return a
}

func (c *cluster) logs(t *testing.T, app string) string {
	t.Helper()
	return run(t, 0, c.bobbin(t, "logs", "-applicationId", app)).stdout
}
