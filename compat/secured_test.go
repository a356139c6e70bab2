//go:build compat

package compat

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
)

// TestSparkOnASecuredCluster follows docs/security.md, with each machine at a
// loopback address of its own and on the usual ports.
func TestSparkOnASecuredCluster(t *testing.T) {
	isolate(t, func(t *testing.T) {
		managers := []string{"127.0.0.11", "127.0.0.12", "127.0.0.13"}
		const worker = "127.0.0.21"
		root := t.TempDir()
		confOf := func(host string) string { return filepath.Join(root, host, "conf") }
		setUp := func(host string, args ...string) string {
			args = append([]string{"init", "--conf", confOf(host), "--dir", filepath.Join(root, host), "--host", host}, args...)
			line := run(t, 0, command(t, bobbinPath(), args...)).stdout
			keys := nodetest.OneTenant()
			keys["yarn.nodemanager.resource.memory-mb"], keys["yarn.nodemanager.disk-health-checker.enable"] = "6144", "false"
			keys["yarn.resourcemanager.am-rm-tokens.master-key-rolling-interval-secs"] = "8"
			keys["yarn.app.mapreduce.am.staging-dir"] = filepath.Join(root, "staging")
			addProperties(t, filepath.Join(confOf(host), "yarn-site.xml"), keys)
			return line
		}
		join := strings.Fields(setUp(managers[0], "--manager", strings.Join(managers, ",")))[2:]
		for _, host := range []string{managers[1], managers[2], worker} {
			setUp(host, join...)
		}
		logOf := func(host, daemon string) string { return filepath.Join(root, host, daemon+".log") }
		start := func(host, daemon string) *exec.Cmd {
			log, err := os.Create(logOf(host, daemon))
			must(t, err)
			defer log.Close()
			cmd := exec.Command(bobbinPath(), daemon, "--conf", confOf(host))
			cmd.Stderr = log
			must(t, cmd.Start())
			t.Cleanup(func() { _, _ = cmd.Process.Signal(os.Interrupt), cmd.Wait() }) // it may have been killed
			return cmd
		}
		first := start(managers[0], "resourcemanager")
		start(managers[1], "resourcemanager")
		start(managers[2], "resourcemanager")
		start(managers[0], "historyserver")
		start(worker, "nodemanager")
		awaitText(t, logOf(worker, "nodemanager"), "registered with", 1)

		operator, user := &cluster{conf: confOf(worker)}, &cluster{conf: t.TempDir()}
		must(t, os.CopyFS(user.conf, os.DirFS(operator.conf)))
		must(t, os.RemoveAll(filepath.Join(user.conf, filepath.Dir(access.SecretFile))))
		tokenFile := filepath.Join(root, "ada.token")
		run(t, 0, operator.bobbin(t, "token", "create", "ada", "--out", tokenFile))
		asAda := func(cmd *exec.Cmd) *exec.Cmd {
			cmd.Env = append(cmd.Environ(), access.TokenVariable+"="+tokenFile)
			return cmd
		}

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
		awaitText(t, logOf(managers[0], "resourcemanager"), rolled, awaitText(t, logOf(managers[0], "resourcemanager"), rolled, 0)+2)
		must(t, first.Process.Kill())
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
