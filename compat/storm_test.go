//go:build compat

package compat

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Storm's daemons listen on every interface, whatever they are told.
func TestStormAsAService(t *testing.T) { isolate(t, stormAsAService) }

func stormAsAService(t *testing.T) {
	example := t.TempDir()
	must(t, os.CopyFS(example, os.DirFS("../examples/services/storm")))
	must(t, os.RemoveAll(filepath.Join(example, "jars")))
	must(t, os.Symlink(filepath.Join(peers, "storm"), filepath.Join(example, "jars")))
	run(t, 0, command(t, filepath.Join(example, "build.sh")))

	c := up(t, "--nodes", "2")
	service := func(args ...string) string {
		return run(t, 0, c.bobbin(t, append([]string{"service"}, args...)...)).stdout
	}
	app := regexp.MustCompile(`application_\w+`).FindString(service("launch", filepath.Join(example, "Yarnfile")))
	defer func() {
		if t.Failed() {
			t.Log(c.logs(t, app))
		}
	}()
	service("status", "storm", "--wait=4m")
	nimbus := strings.TrimSpace(service("lookup", "--service", "storm", "nimbus", "thrift"))
	wordCount := func(args ...string) *exec.Cmd {
		cmd := command(t, "java", append([]string{"-XX:TieredStopAtLevel=1", "-Dstorm.jar=wordcount.jar", "-cp", "jars/*:wordcount.jar", "WordCount", nimbus}, args...)...)
		cmd.Dir = example
		return cmd
	}
	awaitSupervisors := func(want int, slots string) {
		t.Helper()
		eventually(t, func() error {
			listed, err := wordCount("supervisors").CombinedOutput()
			if text := string(listed); err != nil || strings.Count(text, "supervisor on ") != want || strings.Count(text, slots) != want {
				return fmt.Errorf("want %d supervisors that use %s: %w\n%s", want, slots, err, text)
			}
			return nil
		})
	}
	// awaitCounts waits for so many workers to have counted a verse that began after now.
	awaitCounts := func(workers int) {
		t.Helper()
		since, counted := time.Now().UnixMilli(), regexp.MustCompile(`round (\d+) counted (.*)\n`)
		eventually(t, func() error {
			counting := 0
			for log := range strings.SplitSeq(c.logs(t, app), "LogType:") {
				var last int64
				for _, match := range counted.FindAllStringSubmatch(log, -1) {
					if last, _ = strconv.ParseInt(match[1], 10, 64); match[2] != "{bobbin=2, clap=3, pull=2, the=2, up=2, wind=2}" {
						t.Fatalf("a wrong count: %s", match[0])
					}
				}
				if last > since {
					counting++
				}
			}
			if counting != workers {
				return fmt.Errorf("%d workers are counting, want %d", counting, workers)
			}
			return nil
		})
	}

	service("flex", "storm", "supervisor=2", "--wait=4m")
	awaitSupervisors(2, "0 of 1")
	run(t, 0, wordCount("submit", "2"))
	awaitSupervisors(2, "1 of 1")
	awaitCounts(2)

	service("flex", "storm", "supervisor=-1", "--wait=4m")
	awaitSupervisors(1, "1 of 1")
	awaitCounts(1)

	service("destroy", "storm")
	c.wantEnd(t, "storm", "FINISHED", "SUCCEEDED")
}
