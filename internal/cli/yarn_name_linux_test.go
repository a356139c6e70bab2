package cli_test

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// linkSelf makes a link to the command, in the world's folder.
func (w *world) linkSelf(name string) string {
	self, err := os.Executable()
	w.must(err)
	w.must(os.Remove(w.write(name, "", 0o600))) // for its folder
	w.must(os.Symlink(self, w.path(name)))
	return w.path(name)
}

func TestTheNameYarn(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	yarn := w.linkSelf("bin/yarn")
	check := func(env []string, wantCode int, want string, args ...string) {
		t.Helper()
		cmd := exec.Command(yarn, args...)
		cmd.Dir, cmd.Env = w.home, slices.Concat(w.env, []string{"PATH=" + w.path("bin")}, env)
		out, err := cmd.CombinedOutput()
		if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited || cmd.ProcessState.ExitCode() != wantCode || !strings.Contains(string(out), want) {
			t.Errorf("yarn %q: %v, want the code %d and %q in:\n%s", args, err, wantCode, want, out)
		}
	}
	check(nil, 0, "Hadoop 3.5.0\n", "version")
	check(nil, 0, "  yarn queue -list all", "queue", "-help")
	check(nil, 2, "not the JavaScript package manager", "install", "--frozen-lockfile")
	check(nil, 2, "did you mean application?", "aplication", "-list") //nolint:misspell // a user's slip
	check(nil, 255, "no timeline service", "timelineserver")
	check(nil, 2, "systemctl", "--daemon", "start", "resourcemanager")
	check(nil, 2, "not a log level", "--loglevel", "LOUD", "version")
	check([]string{"YARN_CONF_DIR=/other"}, 255, "stat absent", "--loglevel", "debug", "--config", "absent", "node", "-list")

	// This script only shows what is handed over.
	const script = "#!/bin/sh\nprintf '%s|' \"${0##*/}\" \"$HADOOP_CONF_DIR\" \"$HADOOP_LOGLEVEL\" \"$@\"; exit 7\n"
	home := func(name string) []string { return []string{"HADOOP_HOME=" + w.path(name)} }
	check(nil, 1, "set HADOOP_HOME", "jar", "app.jar")
	check(home("empty"), 1, "no Hadoop in $HADOOP_HOME", "classpath")
	w.write("plain/bin/yarn", script, 0o755)
	check(home("plain"), 7, "yarn|dir|WARN|jar|app.jar|a b|--conf|x|-h|", "--config", "dir", "--loglevel", "WARN", "jar", "app.jar", "a b", "--conf", "x", "-h")
	w.linkSelf("replaced/bin/yarn")
	w.write("replaced/bin/hadoop", script, 0o755)
	check(home("replaced"), 7, "hadoop|dir||classpath|--glob|", "--conf", "dir", "classpath", "--glob")
	w.write("wrapped/bin/yarn", "#!/bin/sh\n'"+yarn+"' \"$@\"\n", 0o755)
	check(home("wrapped"), 1, "leads back to Bobbin", "classpath")
	w.write("bin/hadoop", script, 0o755)
	check(nil, 7, "hadoop|||classpath|", "classpath")
}
