package launch

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/disk"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
	"github.com/bobbin-cluster/bobbin/internal/node/shim"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

var container = id.NewContainer(id.Attempt{App: id.App{Cluster: 1, Seq: 2}, Seq: 1}, 0, 3)

// prepare links every file to the node's own folder.
func prepare(t *testing.T, user string, launch protocol.Launch) (spec shim.Spec, dir string, err error) {
	dir = t.TempDir()
	l, err := New(Config{
		Node: id.Node{Host: "worker", Port: 45454}, HTTPPort: 8042, Home: "/home/", ConfDir: "/etc/conf", Whitelist: []string{"PATH", "TZ"},
	})
	nodetest.Must(t, err)
	var fetched []string
	for range launch.Files {
		fetched = append(fetched, dir)
	}
	layout := disk.Layout{Local: []string{dir + "/local"}, Logs: []string{dir + "/logs"}}
	nodetest.Must(t, disk.MakeRoot(layout.Local[0]))
	nodetest.Must(t, disk.MakeRoot(layout.Logs[0]))
	spec, err = l.Prepare(Site{Layout: layout}, protocol.Grant{ID: container, User: user}, launch, fetched)
	return spec, dir, err
}

// output runs a launch, and returns what it printed, with ~ for the node's folder.
func output(t *testing.T, user string, launch protocol.Launch) string {
	t.Helper()
	spec, dir, err := prepare(t, user, launch)
	nodetest.Must(t, err)
	// Not exec.Command, which would tidy the environment as the shim does not.
	out, err := os.Create(spec.Stdout)
	nodetest.Must(t, err)
	defer out.Close()
	process, err := os.StartProcess(spec.Args[0], spec.Args, &os.ProcAttr{Dir: spec.Dir, Env: spec.Env, Files: []*os.File{nil, out, out}})
	nodetest.Must(t, err)
	state, err := process.Wait()
	nodetest.Must(t, err)
	text := nodetest.Read(t, spec.Stdout)
	if !state.Success() {
		t.Errorf("%v: %s", state, text)
	}
	return strings.ReplaceAll(strings.TrimSuffix(text, "\n"), dir, "~")
}

func variables(pairs ...string) (env []protocol.Variable) {
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		env = append(env, protocol.Variable{Name: name, Value: value})
	}
	return env
}

func TestCommandsAndEnvironment(t *testing.T) {
	t.Setenv("TZ", "it's $a `zone`")
	t.Setenv("SECRET", "the daemon's")
	const app = "~/local/usercache/ada/appcache/application_1_0002"
	for _, test := range []struct {
		command string
		env     []string
		want    string
	}{
		// How Spark escapes a$HOME"c d, and it's.
		{command: `printf '%s|' 'a\$HOME\"c d' 'it'\''s'`, want: `a$HOME"c d|it's|`},
		{command: `echo '$USER' '\$USER' \$USER`, want: "ada $USER ada"},
		{command: `echo {{NM_HOST}}<CPS>{{NM_PORT}} <LOG_DIR>`, want: "worker:45454 ~/logs/application_1_0002/container_1_0002_01_000003"},
		{command: `echo $CONTAINER_ID $NM_HTTP_PORT $LOCAL_DIRS $HOME $HADOOP_CONF_DIR`, want: "container_1_0002_01_000003 8042 " + app + " /home/ /etc/conf"},
		{command: `test $JVM_PID = \$\$ -a -d tmp -a -x $BOBBIN_BIN && head -c 4 $HADOOP_TOKEN_FILE_LOCATION`, want: "HDTS"},
		{command: `printenv TZ; echo [$SECRET]`, want: "it's $a `zone`\n[]"},
		{command: `printenv A`, env: []string{"A={{B}}<CPS>${C}", "B=$C/b", "C=c"}, want: "c/b:c"},
		{command: `printenv A B`, env: []string{`A=\$B`, "B=[$A]"}, want: "$B\n[$B]"},
		{command: `printenv A`, env: []string{"A=a$B", "B=b$A"}, want: "ab"},
		{command: `printenv TZ CP`, env: []string{"TZ=$TZ!", "CP={{PWD}}/*"}, want: "it's $a `zone`!\n" + app + "/container_1_0002_01_000003/*"},
		{command: `printenv USER HADOOP_CONF_DIR`, env: []string{"USER=root", "HADOOP_CONF_DIR=mine"}, want: "ada\nmine"},
	} {
		for _, extra := range []string{"PLAIN=1", "NEEDS_A_SHELL=$((1))"} {
			launch := protocol.Launch{Command: strings.Split(test.command, " "), Env: variables(append(test.env, extra)...)}
			if got := output(t, "ada", launch); got != test.want {
				t.Errorf("%s with %q\n got %s\nwant %s", test.command, launch.Env, got, test.want)
			}
		}
	}
}

func TestUnquoteAgreesWithBash(t *testing.T) {
	env := []string{"A=old", `A=$B \ "*'`, "AB=", "B=b"}
	parts := []string{"$", "$A", "${A}", "$B", "${", "}", "A", "B", "_", "1", `\`, `\`, `"`, `""`, "`", "'", " ", "\n", "*", "~", "!", "(", "é", "\xff", "\x01"}
	random := rand.New(rand.NewPCG(1, 1))
	var script strings.Builder
	var texts, want []string
	for len(texts) < 3000 {
		var text strings.Builder
		for range random.IntN(7) {
			text.WriteString(parts[random.IntN(len(parts))])
		}
		if value, ok := unquote(text.String(), env, maxPlainBytes); ok {
			texts, want = append(texts, text.String()), append(want, value)
			fmt.Fprintf(&script, "printf '%%s\\0' \"%s\"\n", &text)
		}
	}
	cmd := exec.Command("bash")
	cmd.Env, cmd.Stdin = env, strings.NewReader(script.String())
	printed, err := cmd.Output()
	nodetest.Must(t, err)
	for i, got := range strings.Split(string(printed), "\x00")[:len(texts)] {
		if got != want[i] {
			t.Errorf("bash reads %q as %q, not %q", texts[i], got, want[i])
		}
	}
}

func TestNamesStayText(t *testing.T) {
	for _, user := range []string{"..", "../../x", `a"; echo $(id) "`, "a,b", "", "zoë@EXAMPLE.COM"} {
		got := output(t, user, protocol.Launch{Command: []string{"printenv USER; cd ../../../..; pwd"}})
		if want := user + "\n~/local/usercache"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	const odd = `lib/$(id) "x".jar`
	if got := output(t, "ada", protocol.Launch{Command: []string{"echo lib/*"}, Files: []protocol.File{{Name: odd}}}); got != odd {
		t.Errorf("the link is called %q", got)
	}

	for _, launch := range []protocol.Launch{
		{Env: variables("A;id;B=1")},
		{Env: variables("=1")},
		{Env: variables("A=\x00")},
		{Files: []protocol.File{{Name: "../escaped"}}},
		{Files: []protocol.File{{Name: ""}}},
		{Files: []protocol.File{{Name: tokensFile}}},
		{Files: []protocol.File{{Name: "archive"}, {Name: "archive/escaped"}}},
	} {
		launch.Command = []string{"true"}
		if _, _, err := prepare(t, "ada", launch); err == nil {
			t.Errorf("%+v was let through", launch)
		}
	}
}

func TestJavaIsFoundOnThePath(t *testing.T) {
	for release, want := range map[string]string{`JAVA_VERSION="17.0.9"`: addOpens, "OS=x\r\nJAVA_VERSION=\"21\"\r\n": addOpens, `JAVA_VERSION="1.8.0_392"`: "", "": ""} {
		home, bin := t.TempDir(), t.TempDir()
		nodetest.Must(t, os.Mkdir(filepath.Join(home, "bin"), 0o700))
		nodetest.Must(t, os.WriteFile(filepath.Join(home, "bin/java"), nil, 0o700))
		nodetest.Must(t, os.WriteFile(filepath.Join(home, "release"), []byte(release), 0o600))
		nodetest.Must(t, os.Symlink(filepath.Join(home, "bin/java"), filepath.Join(bin, "java")))
		t.Setenv("JAVA_HOME", "")
		t.Setenv("PATH", bin)
		if got := output(t, "ada", protocol.Launch{Command: []string{"echo", "'{{JAVA_HOME}} <ADD_OPENS>'"}}); got != home+" "+want {
			t.Errorf("with %q: %s", release, got)
		}
	}
}
