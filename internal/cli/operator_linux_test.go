package cli_test

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

func (w *world) awaitContainers(app string, n int) {
	w.Helper()
	w.eventually(func() error {
		if r := w.report(app); r.RunningContainers != n {
			return fmt.Errorf("the application is %+v", r)
		}
		return nil
	})
}

func (w *world) firstNode() string {
	var nodes []struct{ ID string }
	w.bobbin("node", "-list", "-json").decode(&nodes)
	return nodes[0].ID
}

func TestLookingIntoApplications(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.writeXML("mine/capacity-scheduler.xml", capacity("root.queues", "default,dev", "root.default.capacity", "50", "root.dev.capacity", "50",
		"root.dev.queues", "eng", "root.dev.eng.capacity", "100")...)
	w.up("--conf", "mine")
	app := w.bobbin(sh("exec sleep 1000", "--detach", "--queue", "eng", "--name", "a\tb\n\x1b[2J")...).exits(0).app()
	w.awaitContainers(app, 2)
	attempt, task := strings.Replace(app, "application", "appattempt", 1)+"_000001", strings.Replace(app, "application", "container", 1)+"_01_000002"
	node, confDir := w.firstNode(), w.path(".local/state/bobbin/conf")

	w.run("attempts and containers", func(w *world) {
		w.bobbin("applicationattempt", "-list", app).exits(0).shows(`^Total number of application attempts :1\n.*\n *` + attempt + `\s+RUNNING\t`)
		w.bobbin("applicationattempt", "-status", attempt, "-json").exits(0).shows(`"appAttemptState": "RUNNING"`)
		w.bobbin("applicationattempt", "-status", attempt+"1").exits(255).shows("^Application Attempt with id")
		w.bobbin("container", "-list", app).exits(0).shows(`^Total number of containers :2\n.*\n.*\n` + task + `\t\w{3} \w{3} \d\d .*N/A\s+RUNNING`)
		w.bobbin("container", "-status", task).exits(0).shows("\tHost : " + node + "\n")
		w.bobbin("container", "-status", "container_1_0001_01_000001").exits(255).shows("^Application for Container with id")
		w.bobbin("container", "-signal", task, "HUP").exits(255).says("GRACEFUL_SHUTDOWN")
	})
	w.run("queues", func(w *world) {
		w.bobbin("queue", "-list", "all").exits(0).shows(`(?s)\| +3 queues were found +\|.* root.default .* root.dev .* root.dev.eng `)
		w.bobbin("queue", "-list", "dev", "-json").exits(0).shows(`^\[\n  \{\n    "queueName": "eng",[^{]*$`)
		w.bobbin("queue", "-list", "nowhere").exits(255)
	})
	w.run("what Bobbin cannot honour", func(w *world) {
		w.bobbin("container", "-shell", task).exits(255).says("-shell is not supported: ")
		w.bobbin("cluster", "-lna").exits(255).says("node labels")
		w.bobbin("rmadmin", "-transitionToActive", "rm1").exits(255).says("elect")
		w.bobbin("app", "-D", "a=b", "-stop", "web").exits(255).says("configuration folder alone")
		w.bobbin("logs", "-applicationId", app, "-size_limit_mb", "5").exits(255).says("-size")
		w.bobbin("rmadmin", "-refreshServiceAcl").exits(255).says("hadoop-policy.xml")
	})
	w.run("generic options", func(w *world) {
		const key, closed = "yarn.resourcemanager.address", "127.0.0.1:1"
		config, err := conf.Load(confDir)
		w.must(err)
		address := conf.ManagerAddresses(config.Reader()).Client
		w.writeXML("closed.xml", key, closed)
		for _, wrong := range [][]string{{"-D", key + "=" + closed}, {"-D" + key + "=" + closed}, {"-jt", closed}, {"-conf", "closed.xml"}} {
			w.bobbin(slices.Concat([]string{"node"}, wrong, []string{"-list"})...).exits(255).says(closed)
		}
		w.bobbin("node", "-list", "-D", key+"="+address, "-conf", "closed.xml").exits(0).shows(node)
		w.with("XDG_STATE_HOME="+w.home).bobbin("node", "-jt", address, "-list").exits(0).shows(node)
		w.bobbin("node", "-D", key, "-list").exits(255).says("is not key=value")
	})
	w.run("completion", func(w *world) {
		for line, want := range map[string]string{
			"application -appS":                  "-appStates\t",
			"app -list -appStates RUNNING,FIN":   "RUNNING,FINISHED\n",
			"application -kill application_1_1 ": app + "\tRUNNING a",
			"container -status ":                 task + "\n",
			"node -status ":                      node + "\tRUNNING\n",
			"node drain ":                        node + "\tRUNNING\n",
			"run --queue root.dev.":              "root.dev.eng\n",
			"why ":                               app,
			"queue -conf absent -list ":          "all\n:4\n",
		} {
			if r := w.bobbin(strings.Split("__complete "+line, " ")...).exits(0); !strings.Contains(r.stdout, want) || strings.Contains(r.stdout, "\x1b") {
				w.Errorf("%q is completed with %q, want %q", line, r.stdout, want)
			}
		}
	})
	w.run("top", func(w *world) {
		w.bobbin("top", "-queues", "dev").exits(0).shows(`1 running, 1 submitted`).shows(`\n *` + app + ` ada +bobbin +root.dev.eng +0 +2 +0 +2 +0 +2G [^\x00-\x1f]+\n$`)
		w.bobbin("top", "-users", "bob", "-json").exits(0).shows(`"apps": \[\]`)
		w.bobbin("top", "-queues", "nowhere").exits(255).says("no queue")
		w.topInATerminal(app)
	})
	w.run("signal and fail", func(w *world) {
		other := w.bobbin(sh("exec sleep 1000", "--detach")...).exits(0).app()
		w.awaitContainers(other, 2)
		w.bobbin("applicationattempt", "-fail", strings.Replace(other, "application", "appattempt", 1)+"_000001").exits(0).shows("^Failing attempt")
		w.awaitState(other, "FAILED")
		w.bobbin("container", "-signal", task, "forceful_shutdown").exits(0).prints("Signalling container " + task + "\n")
		w.awaitContainers(app, 0)
	})
}

// topInATerminal presses keys at top, which must leave the terminal as it found it.
func (w *world) topInATerminal(app string) {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	w.must(err)
	defer keyboard.Close()
	w.must(unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	w.must(err)
	terminal, err := os.OpenFile("/dev/pts/"+strconv.Itoa(number), os.O_RDWR|unix.O_NOCTTY, 0)
	w.must(err)
	before, err := unix.IoctlGetTermios(int(keyboard.Fd()), unix.TCGETS)
	w.must(err)

	cmd := exec.CommandContext(w.Context(), w.linkSelf("bobbin"), "top", "-cols", "200")
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = w.env, terminal, terminal, terminal, &syscall.SysProcAttr{Setsid: true}
	w.must(cmd.Start())
	w.must(terminal.Close())
	for _, step := range []struct{ await, press string }{{app, "s"}, {"letter to sort by", "q"}, {app, "q"}, {"\x1b[?1049l", ""}} {
		for screen, b := "", make([]byte, 1); !strings.HasSuffix(screen, step.await); screen += string(b) {
			if _, err := keyboard.Read(b); err != nil || strings.Contains(screen, "\x1b[2J") {
				w.Fatalf("waiting for %q: %v, after %q", step.await, err, screen)
			}
		}
		_, _ = keyboard.WriteString(step.press) // the next read tells
	}
	w.must(cmd.Wait())
	if after, err := unix.IoctlGetTermios(int(keyboard.Fd()), unix.TCGETS); err != nil || *after != *before {
		w.Errorf("the terminal was %+v, and is %+v: %v", before, after, err)
	}
}

func TestRefreshingUsersAndSizes(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	write := func(admins, groups string, more ...string) {
		w.writeXML("mine/yarn-site.xml", "yarn.acl.enable", "true", "yarn.admin.acl", admins)
		w.writeXML("mine/core-site.xml", append(more, "hadoop.user.group.static.mapping.overrides", groups)...)
	}
	as := func(env ...string) *world { return &world{T: t, home: w.home, env: slices.Concat(w.env, env)} }
	bob := as("HADOOP_USER_NAME=bob")
	write("ada", "bob=staff")
	up, _ := w.up("--conf", "mine")
	node := w.firstNode()

	write("ada ops", "bob=staff,ops", "hadoop.proxyuser.bob.users", "eve", "hadoop.proxyuser.bob.hosts", "*")
	bob.bobbin("rmadmin", "-refreshAdminAcls").exits(255).says("not an administrator")
	bob.bobbin("rmadmin", "-getGroups").exits(0).prints("bob : staff\n")
	bob.bobbin("rmadmin", "-getGroups", "ada").exits(255)
	w.bobbin("rmadmin", "-refreshAdminAcls").exits(0)
	bob.bobbin("rmadmin", "-updateNodeResource", node, "1024", "1").exits(255).says("not an administrator")
	w.bobbin("rmadmin", "-refreshUserToGroupsMappings").exits(0)
	bob.bobbin("rmadmin", "-getGroups", "bob", "stranger").exits(0).prints("bob : staff ops\nstranger :\n")

	gateway := as("HADOOP_USER_NAME=bob", "HADOOP_PROXY_USER=eve")
	gateway.bobbin("node", "-list").exits(255).says("may not act as eve")
	w.bobbin("rmadmin", "-refreshSuperUserGroupsConfiguration").exits(0)
	gateway.bobbin("node", "-list").exits(0)
	write("bob", "bob=a=b", "hadoop.proxyuser.bob.hosts", "not a host")
	w.bobbin("rmadmin", "-refreshSuperUserGroupsConfiguration").exits(255).says("stay as they were.*not a host")
	w.bobbin("rmadmin", "-refreshUserToGroupsMappings").exits(255).says("stay as they were")
	gateway.bobbin("node", "-list").exits(0)
	w.bobbin("rmadmin", "-refreshAdminAcls").exits(0)
	w.bobbin("rmadmin", "-refreshQueues").exits(255).says("not an administrator")
	write("bob", "bob=staff")

	sized := func(mb, vcores int) {
		t.Helper()
		w.bobbin("node", "-status", node).shows(fmt.Sprintf("Memory-Capacity : %dMB\n.*\n\tCPU-Capacity : %d vcores", mb, vcores))
	}
	bob.bobbin("rmadmin", "-updateNodeResource", node, "1024", "2").exits(0)
	sized(1024, 2)
	app := w.bobbin(sh("exec sleep 1000", "--detach")...).exits(0).app()
	w.awaitState(app, "RUNNING")
	w.awaitContainers(app, 1) // its master fills the node
	bob.bobbin("rmadmin", "-updateNodeResource", node, "memory-mb=2Gi,vcores=3").exits(0)
	w.awaitContainers(app, 2)
	bob.bobbin("rmadmin", "-updateNodeResource", node, "1024", "2", "0").exits(255).says("kills no container")
	bob.bobbin("rmadmin", "-updateNodeResource", node, "0", "0").exits(0)
	w.awaitContainers(app, 2)
	bob.bobbin("rmadmin", "-updateNodeResource", node, "lots", "2").exits(255).says("not an amount")
	bob.bobbin("rmadmin", "-updateNodeResource", "stranger:1", "1024", "2").exits(255).says("no node stranger:1")

	const dynamic = "yarn.resource.dynamic."
	w.writeXML("mine/dynamic-resources.xml", dynamic+"nodes", node+",later:1", dynamic+node+".memory", "3072", dynamic+node+".vcores", "5", dynamic+"later:1.vcores", "1")
	bob.bobbin("rmadmin", "-refreshNodesResources").exits(0)
	sized(3072, 5)
	up.stop(syscall.SIGTERM)
	w.up("--conf", "mine")
	sized(3072, 5)
}
