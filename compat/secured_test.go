//go:build compat

package compat

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
)

// secured is a cluster as docs/security.md sets it up, with each machine at a loopback
// address of its own and on the usual ports. It needs an isolated test.
type secured struct {
	root           string
	first          *exec.Cmd // the first manager
	operator, user *cluster  // as seen with the cluster's secret, and without
	tokenFile      string    // of the user ada
}

func startSecured(t *testing.T, managers ...string) *secured {
	const worker = "127.0.0.21"
	s := &secured{root: nodetest.NodeDir(t)}
	confOf := func(host string) string { return filepath.Join(s.root, host, "conf") }
	setUp := func(host string, args ...string) string {
		args = append([]string{"init", "--conf", confOf(host), "--dir", filepath.Join(s.root, host), "--host", host}, args...)
		line := run(t, 0, command(t, bobbinPath(), args...)).stdout
		keys := nodetest.OneTenant()
		keys["yarn.nodemanager.resource.memory-mb"], keys["yarn.nodemanager.disk-health-checker.enable"] = "6144", "false"
		keys["yarn.resourcemanager.am-rm-tokens.master-key-rolling-interval-secs"] = "8"
		keys["yarn.app.mapreduce.am.staging-dir"] = filepath.Join(s.root, "staging")
		addProperties(t, filepath.Join(confOf(host), "yarn-site.xml"), keys)
		return line
	}
	join := strings.Fields(setUp(managers[0], "--manager", strings.Join(managers, ",")))[2:]
	for _, host := range append([]string{worker}, managers[1:]...) {
		setUp(host, join...)
	}
	start := func(host, daemon string) *exec.Cmd {
		log, err := os.Create(s.logOf(host, daemon))
		must(t, err)
		defer log.Close()
		cmd := exec.Command(bobbinPath(), daemon, "--conf", confOf(host))
		cmd.Stderr = log
		must(t, cmd.Start())
		t.Cleanup(func() { _, _ = cmd.Process.Signal(os.Interrupt), cmd.Wait() }) // it may have been killed
		return cmd
	}
	s.first = start(managers[0], "resourcemanager")
	for _, host := range managers[1:] {
		start(host, "resourcemanager")
	}
	start(managers[0], "historyserver")
	start(worker, "nodemanager")
	awaitText(t, s.logOf(worker, "nodemanager"), "registered with", 1)

	s.operator, s.user, s.tokenFile = &cluster{conf: confOf(worker)}, &cluster{conf: t.TempDir()}, filepath.Join(s.root, "ada.token")
	must(t, os.CopyFS(s.user.conf, os.DirFS(s.operator.conf)))
	must(t, os.RemoveAll(filepath.Join(s.user.conf, filepath.Dir(access.SecretFile))))
	run(t, 0, s.operator.bobbin(t, "token", "create", "ada", "--out", s.tokenFile))
	return s
}

func (s *secured) logOf(host, daemon string) string {
	return filepath.Join(s.root, host, daemon+".log")
}

func (s *secured) asAda(cmd *exec.Cmd) *exec.Cmd {
	cmd.Env = append(cmd.Environ(), access.TokenVariable+"="+s.tokenFile)
	return cmd
}

func TestSparkOnASecuredCluster(t *testing.T) {
	isolate(t, func(t *testing.T) {
		managers := []string{"127.0.0.11", "127.0.0.12", "127.0.0.13"}
		s := startSecured(t, managers...)
		operator, user, asAda, firstLog := s.operator, s.user, s.asAda, s.logOf(managers[0], "resourcemanager")

		mark := filepath.Join(t.TempDir(), "job")
		job := sparkJob{mode: "cluster", mishap: "pause", args: []string{mark}}
		wantText(t, run(t, 1, job.submit(t, user)).stderr, "AccessControlException", "this cluster needs a token")

		run(t, 0, operator.bobbin(t, "store", "handover", "rm1"))
		submit := asAda(job.submit(t, user))
		var output strings.Builder
		submit.Stdout, submit.Stderr = &output, &output
		must(t, submit.Start())
		eventually(t, func() error { _, err := os.Stat(mark + ".paused"); return err })
		const rolled = "new keys sign"
		awaitText(t, firstLog, rolled, awaitText(t, firstLog, rolled, 0)+2)
		must(t, s.first.Process.Kill())
		must(t, os.WriteFile(mark+".resumed", nil, 0o600))
		if err := submit.Wait(); err != nil {
			t.Fatalf("spark-submit: %v\n%s", err, &output)
		}
		app := regexp.MustCompile(`application_\d+_\d+`).FindString(output.String())
		wantText(t, output.String(), "user: ada")
		wantText(t, run(t, 0, asAda(user.bobbin(t, "logs", "-applicationId", app))).stdout, sparkSums(), "executors: 1 2\n", "_01_000001")

		// The same file opens the history server.
		jobID := strings.Replace(app, "application", "job", 1)
		wantText(t, run(t, 0, asAda(java(t, user.conf, "Hindsight", jobID))).stdout, jobID+" "+job.name()+" SUCCEEDED")
		run(t, 0, operator.bobbin(t, "token", "revoke", "ada"))
		wantText(t, run(t, 1, asAda(job.submit(t, user))).stderr, "was revoked")
	})
}

// TestFlinkAndTezOnASecuredCluster gives each nothing more than a user's token.
func TestFlinkAndTezOnASecuredCluster(t *testing.T) {
	onlyInFull(t)
	isolate(t, func(t *testing.T) {
		s, f, g := startSecured(t, "127.0.0.11"), newFlink(t, "flink"), gate(t.TempDir())
		f.listenEverywhere(t)
		g.open(t)
		app := regexp.MustCompile(`application_\d+_\d+`).FindString(run(t, 0, s.asAda(f.application(t, s.user, g))).stdout)
		s.operator.showLogsOnFailure(t, app)
		var status string
		eventually(t, func() error {
			if status = run(t, 0, s.asAda(s.user.bobbin(t, "application", "-status", app))).stdout; strings.Contains(status, "UNDEFINED") {
				return errors.New(status)
			}
			return nil
		})
		wantText(t, status, "User : ada", "Final-State : SUCCEEDED")
		wantFlinkSums(t, s.operator.logs(t, app), 5)

		z := newTez(t, s.user, localFolder(t))
		wantFetchedFromNodes(t, run(t, 0, s.asAda(z.orderedWordCount(t, 2))).stderr)
		z.countedParts(t, "ordered", 1)
		nodetest.Eventually(t, "Tez's master exits", func() bool { return len(nodetest.Inside(s.root)) == 0 })
	})
}

func TestAJavaGatewayActsOnlyForWhomItMay(t *testing.T) {
	own := t.TempDir()
	addProperties(t, filepath.Join(own, "core-site.xml"), map[string]string{"hadoop.proxyuser.livy.users": "ada", "hadoop.proxyuser.livy.hosts": "localhost"})
	c := up(t, "--conf", own)
	listAs := func(user string) *exec.Cmd {
		cmd := java(t, c.conf, "org.apache.hadoop.yarn.client.cli.ApplicationCLI", "application", "-list")
		cmd.Env = append(os.Environ(), "HADOOP_USER_NAME=livy", "HADOOP_PROXY_USER="+user)
		return cmd
	}
	wantText(t, run(t, 0, listAs("ada")).stdout, "Total number of applications")
	wantText(t, run(t, 1, listAs("bo")).stderr, "user livy may not act as bo")
}
