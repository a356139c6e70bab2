//go:build compat

package compat

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/load"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// commandLines are run by Hadoop's command and by ours. Each can be run twice to the same effect.
var commandLines = []string{
	"application -list", "app -list -appStates ALL", "application -list -appTypes none -appTags none", "application -status APP",
	"application -status application_1_0001", "application -kill application_1_0001", "application -appId APP -updatePriority 0",
	"application -appId APP -changeQueue b",
	"applicationattempt -list APP", "applicationattempt -status ATTEMPT", "applicationattempt -status appattempt_1_0001_000001",
	"applicationattempt -status ATTEMPT9",
	"container -list ATTEMPT", "container -status CONTAINER", "container -status container_1_0001_01_000001",
	"container -status CONTAINER9", "container -signal CONTAINER",
	"node -list", "node -list -all -showDetails", "node -status NODE", "node -status nowhere:1",
	"queue -status b", "queue -list all", "queue -list root", "cluster --list-node-labels",
	"rmadmin -refreshQueues", "rmadmin -refreshNodes", "rmadmin -refreshAdminAcls", "rmadmin -refreshUserToGroupsMappings",
	"rmadmin -refreshSuperUserGroupsConfiguration", "rmadmin -refreshClusterMaxPriority", "rmadmin -refreshNodesResources",
	"rmadmin -getGroups stranger", "rmadmin -refreshServiceAcl",
	"rmadmin -updateNodeResource NODE 30720 30", "rmadmin -updateNodeResource NODE memory-mb=30Gi,vcores=30 5", "rmadmin -updateNodeResource nowhere:1 1024 1",
}

// TestCommandsPrintAsHadoops runs both commands against both managers. Against one manager
// they must print the same but for numbers, and against either, the same fields and columns.
func TestCommandsPrintAsHadoops(t *testing.T) {
	folder := t.TempDir()
	must(t, os.CopyFS(folder, os.DirFS(testdata(t, "sharing", "capacity-percent"))))
	addProperties(t, filepath.Join(folder, "yarn-site.xml"), map[string]string{
		"yarn.nm.liveness-monitor.expiry-interval-ms": "3600000", // the hollow nodes are silent while commands run
		"yarn.node-labels.enabled":                    "true",
	})
	var reference, oursOnHadoop, hadoopsOnBobbin, ours []result
	var both sync.WaitGroup
	both.Go(func() {
		t.Run("Hadoop", func(t *testing.T) {
			reference, oursOnHadoop = commandOutputs(t, startHadoopWith(t, folder, "-Xshare:auto"))
		})
	})
	t.Run("Bobbin", func(t *testing.T) { hadoopsOnBobbin, ours = commandOutputs(t, startBobbin(t, folder)) })
	if both.Wait(); reference == nil || ours == nil {
		t.Fatal("a manager's answers are missing")
	}
	for i, line := range commandLines {
		for _, pair := range []struct {
			what      string
			want, got result
			form      func(result) string
		}{
			{"on Hadoop's manager, our command differs from Hadoop's", reference[i], oursOnHadoop[i], withoutNumbers},
			{"on Bobbin's manager, our command differs from Hadoop's", hadoopsOnBobbin[i], ours[i], withoutNumbers},
			{"Bobbin differs from Hadoop", reference[i], ours[i], fieldsAndColumns},
		} {
			if want, got := pair.form(pair.want), pair.form(pair.got); got != want {
				t.Errorf("%s: %s.\nHadoop: %q\nBobbin: %q\n%s", line, pair.what, want, got, pair.got.stderr)
			}
		}
	}
}

func commandOutputs(t *testing.T, m *resourceManager) (hadoops, ours []result) {
	r := newTrial(t, m)
	must(t, r.AddLabel(t.Context(), "gpu", true))
	r.addNodes(2, load.Machine{Capacity: resource.Of(25<<10, 25)})
	app := r.submit(appDemand{Job: load.Job{Name: "job", User: "ann", Queue: "root.b", Master: resource.Of(1<<10, 1), Task: resource.Of(1<<10, 1)}, tasks: 2}).ID.String()
	r.ask()
	dir, err := os.Readlink(fmt.Sprintf("/proc/%d/cwd", m.process.Pid))
	must(t, err)
	c := &cluster{conf: dir + "/conf"}
	node := regexp.MustCompile(`(\S+)\s+RUNNING`).FindStringSubmatch(run(t, 0, c.bobbin(t, "node", "-list")).stdout)[1]
	names := strings.NewReplacer("APP", app, "NODE", node,
		"ATTEMPT", strings.Replace(app, "application", "appattempt", 1)+"_000001", "CONTAINER", strings.Replace(app, "application", "container", 1)+"_01_000001")
	var lines []string
	for _, line := range commandLines {
		lines = append(lines, names.Replace(line))
	}

	answers := strings.Split(run(t, 0, java(t, c.conf, "Commands", lines...)).stdout, "\f")
	r.rest()
	wantText(t, run(t, 0, c.bobbin(t, "node", "-status", node)).stdout, "Memory-Capacity : 30720MB", "CPU-Capacity : 30 vcores")
	for i, line := range lines {
		code, err := strconv.Atoi(answers[2*i+1])
		must(t, err)
		hadoops = append(hadoops, result{code: code, stdout: answers[2*i]})

		var stdout, stderr strings.Builder
		cmd := c.bobbin(t, strings.Fields(line)...)
		cmd.Stdout, cmd.Stderr = &stdout, &stderr
		_ = cmd.Run()                                                  // its code is compared
		own, _, _ := strings.Cut(stdout.String(), "Measured Usage : ") // which follows Hadoop's lines
		ours = append(ours, result{cmd.ProcessState.ExitCode(), own, stderr.String()})
	}
	return hadoops, ours
}

var (
	numbers = regexp.MustCompile(` *\d+(\.\d+)?`)
	dates   = regexp.MustCompile(`(Mon|Tue|Wed|Thu|Fri|Sat|Sun) (\d+/)?\w{3}`)
)

// withoutNumbers sorts the lines too, since Hadoop lists in no order.
func withoutNumbers(r result) string {
	lines := strings.Split(numbers.ReplaceAllString(dates.ReplaceAllString(r.stdout, "DATE"), "9"), "\n")
	slices.Sort(lines)
	return fmt.Sprint("exit ", r.code, "\n", strings.Join(lines, "\n"))
}

// fieldsAndColumns keeps the name of each field of a report, and the number of cells in each row of a table.
func fieldsAndColumns(r result) string {
	var shape strings.Builder
	for line := range strings.Lines(r.stdout) {
		if name, _, isField := strings.Cut(line, " : "); isField {
			line = name + "\n"
		} else if cells := strings.Count(line, "\t"); cells > 1 && numbers.MatchString(line) {
			line = fmt.Sprintln(strings.Repeat("cell ", cells+1))
		}
		shape.WriteString(line)
	}
	r.stdout = shape.String()
	return withoutNumbers(r)
}
