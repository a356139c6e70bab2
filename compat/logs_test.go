//go:build compat

package compat

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// TestAggregatedLogs has nodes upload logs, and reads them with no node left, by
// `bobbin logs` and by the class behind Hadoop's own `yarn logs`.
func TestAggregatedLogs(t *testing.T) {
	for _, c := range []struct {
		name, compression string
		start             func(*testing.T) *store
	}{
		{"file", "none", func(t *testing.T) *store { return newStore(t, "file://"+t.TempDir(), map[string]string{}) }},
		{"hdfs", "gz", func(t *testing.T) *store { return startHDFS(t, "/rack").store }},
		{"s3", "gz", startS3},
	} {
		t.Run(c.name, func(t *testing.T) {
			s, conf := c.start(t), t.TempDir()
			s.writeSites(t, conf, nil)
			addProperties(t, filepath.Join(conf, "yarn-site.xml"), map[string]string{
				"yarn.log-aggregation-enable": "true", "yarn.nodemanager.remote-app-log-dir": s.url + "/logs",
				"yarn.nodemanager.log-aggregation.compression-type": c.compression, "yarn.log-aggregation.enable-local-cleanup": "true",
			})
			cluster := up(t, "--conf", conf, "--nodes", "2")
			id := strings.TrimSpace(run(t, 0, cluster.bobbin(t, "run", "--detach", "--name", "talker", "-n", "3", "--",
				"bash", "-c", `seq 300000; echo "task $BOBBIN_TASK_INDEX" >"$LOG_DIRS/é😀.log"`)).stdout)
			cluster.wantEnd(t, "talker", "FINISHED", "SUCCEEDED")
			eventually(t, func() error {
				if left, _ := filepath.Glob(filepath.Join(cluster.dir, "*", "logs", id)); len(left) > 0 {
					return fmt.Errorf("%q are not uploaded", left)
				}
				return nil
			})
			ours := cluster.logs(t, id)
			wantText(t, ours, "AGGREGATED", "LogType:é😀.log", "task 0\n", "task 1\n", "task 2\n", "\n299999\n300000\n")
			if c.name == "hdfs" {
				home, err := s.mounts(t, "stranger").Resolve(t.Context(), s.url+"/logs/"+username(t))
				must(t, err)
				if _, err := home.FS.List(t.Context(), home.Path); !errors.Is(err, fs.ErrPermission) {
					t.Errorf("a stranger's look at the logs gave %v", err)
				}
			}
			if c.name != "s3" { // Hadoop's connector for it is not among the jars
				theirs := run(t, 0, java(t, cluster.conf, "org.apache.hadoop.yarn.client.cli.LogsCLI", "-applicationId", id)).stdout
				if !slices.Equal(logSections(ours), logSections(theirs)) {
					t.Errorf("bobbin logs printed:\n%.1500s\nyarn logs printed:\n%.1500s", ours, theirs)
				}
			}

			addProperties(t, filepath.Join(conf, "yarn-site.xml"), map[string]string{"yarn.log-aggregation.retain-seconds": "1"})
			cluster.crashAndRestart(t)
			eventually(t, func() error {
				if output, _ := cluster.bobbin(t, "logs", "-applicationId", id, "-list_nodes").Output(); len(output) > 0 {
					return fmt.Errorf("the logs of %s were not swept", output)
				}
				return nil
			})
		})
	}
}

// logSections returns each file's section, without the node's name, the time and the rules.
func logSections(output string) []string {
	output = regexp.MustCompile(`(?m) on 127\S+$|^[=*]+$|^LogLastModifiedTime:.*$`).ReplaceAllString(output, "")
	return slices.Sorted(strings.SplitSeq(output, "Container: "))
}

// TestLogsThatHadoopAggregated reads what the writer of Hadoop's own node makes.
func TestLogsThatHadoopAggregated(t *testing.T) {
	const app, container = "application_1_0007", "container_1_0007_01_000002"
	logs, text := t.TempDir(), strings.Repeat("more than one chunk\n", 200_000)
	must(t, os.MkdirAll(filepath.Join(logs, app, container), 0o700))
	must(t, os.WriteFile(filepath.Join(logs, app, container, "stdout"), []byte(text), 0o600))
	for _, compression := range []string{"none", "gz"} {
		c, root := &cluster{conf: t.TempDir()}, t.TempDir()
		addProperties(t, filepath.Join(c.conf, "yarn-site.xml"), map[string]string{
			"yarn.log-aggregation-enable": "true", "yarn.nodemanager.remote-app-log-dir": "file://" + root,
			"yarn.nodemanager.log-aggregation.compression-type": compression, "yarn.resourcemanager.address": freeAddress(),
		})
		dir := filepath.Join(root, username(t), "bucket-logs-tfile", "0007", app)
		must(t, os.MkdirAll(dir, 0o700))
		run(t, 0, java(t, c.conf, "AggregateLogs", logs, container, "file://"+dir+"/n1_8041"))
		if got := c.logs(t, app); !strings.HasPrefix(got, "Container: "+container+" on n1:8041\n") || !strings.Contains(got, "LogContents:\n"+text+"\nEnd") {
			t.Errorf("with %s: %.500s", compression, got)
		}
	}
}
