//go:build compat

package compat

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/storage"
)

// upWithoutHadoop is up, with nodes that have no Hadoop to offer their containers.
func upWithoutHadoop(t *testing.T, args ...string) *cluster {
	t.Helper()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "HADOOP_") || name == "CLASSPATH" {
			t.Setenv(name, "") // so that it is restored
			must(t, os.Unsetenv(name))
		}
	}
	return up(t, args...)
}

func localFolder(t *testing.T) storage.Path {
	t.Helper()
	return newStore(t, "file://", map[string]string{}).path(t, t.TempDir())
}

// defines turns each key=value into a -D flag.
func defines(settings []string) []string {
	return wire.Each(settings, func(setting string) string { return "-D" + setting })
}

// background starts a command, and returns a function that waits for it to succeed.
func background(t *testing.T, cmd *exec.Cmd) (wait func()) {
	t.Helper()
	var output strings.Builder
	cmd.Stdout, cmd.Stderr = &output, &output
	must(t, cmd.Start())
	return func() {
		t.Helper()
		if err := cmd.Wait(); err != nil {
			t.Fatalf("%s: %v\n%s", cmd, err, &output)
		}
	}
}

// wantProxied waits until a page of an application's master, fetched through the proxy, holds each part.
func (c *cluster) wantProxied(t *testing.T, app, path string, parts ...string) {
	t.Helper()
	eventually(t, func() error {
		response, err := http.Get(c.web + "/proxy/" + app + path)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		page, err := io.ReadAll(response.Body)
		for _, part := range parts {
			if !strings.Contains(string(page), part) {
				return fmt.Errorf("want %s in %s, got %s: %s", part, path, response.Status, page)
			}
		}
		return err
	})
}

// showLogsOnFailure logs the end of each of an application's files if the test fails.
func (c *cluster) showLogsOnFailure(t *testing.T, app string) {
	t.Cleanup(func() {
		if t.Failed() {
			// The test's context has ended by now.
			logs, _ := exec.Command(bobbinPath(), "logs", "--conf", c.conf, "-applicationId", app, "-size", "-30000").CombinedOutput()
			t.Logf("%s", logs)
		}
	})
}
