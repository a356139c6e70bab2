package node_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// newShared returns a cluster whose node runs containers as nobody and as
// daemon, which every machine has.
func newShared(t *testing.T) *cluster {
	nodetest.NeedRoot(t)
	c := newCluster(t)
	c.configure("bobbin.nodemanager.allowed-system-users", "daemon")
	c.settings.Users.Switch = true
	return c
}

// as gives a container to the only application of a user.
func as(user string) func(*protocol.Grant) {
	return func(g *protocol.Grant) {
		app := attempt.App
		app.Seq = int32(100 + int(user[0]))
		g.User, g.ID = user, id.NewContainer(id.Attempt{App: app, Seq: 1}, 0, g.ID.Seq)
	}
}

func TestUsersAreKeptApart(t *testing.T) {
	c := newShared(t)
	defer syscall.Umask(syscall.Umask(0o077))
	c.startNode()
	syscall.Umask(0o022)
	victim := c.script(`echo secret | tee file $LOG_DIRS/file >/dev/null; chmod 666 file $LOG_DIRS/file; printf '%s\n' $PWD $LOG_DIRS $$ >>/dev/stdout; gate go; cat file`, as("daemon")).ID
	theirs := c.printed(victim, 3)
	nodetest.Must(t, c.node.Close())
	c.startNode()

	spy := c.script(`id -un; id -G; grep CapEff /proc/self/status
		for try in "cat `+theirs[0]+`/file" "cat `+theirs[1]+`/file" "cat /proc/`+theirs[2]+`/environ" "kill -0 `+theirs[2]+`" \
			"kill -0 $PPID" "ls /proc/$PPID/fd" "ls `+c.settings.RecoveryDir+`/shims" "ls `+c.settings.RecoveryDir+`/containers" \
			"mv $LOCAL_DIRS $LOCAL_DIRS.x" "mv $LOG_DIRS $LOG_DIRS.x" "tee `+c.cgroupOf(victim)["memory"]+`/cgroup.procs"; do
			$try && echo "could $try"
		done
		ln -s `+theirs[0]+` link; ln -s `+c.dir+` all; mkdir -p locked/in; chmod 0 locked/in locked
		test -O container_tokens -a -O tmp -a -w "$LOCAL_DIRS" && hog 1 1 & sleep 600`, as("nobody")).ID
	groups, err := exec.Command("id", "-G", "nobody").Output()
	nodetest.Must(t, err)
	if got, want := strings.Join(c.printed(spy, 4), "\n"), "nobody\n"+string(groups)+"CapEff:\t0000000000000000\ntouched"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	c.finish(spy)
	c.order(func(o *protocol.Orders) { o.EndApps = []id.App{spy.App()} })
	nodetest.Eventually(t, "its folder is gone", func() bool {
		_, err := os.Lstat(filepath.Join(c.dir, "nm-local-dir/usercache/nobody/appcache", spy.App().String()))
		return err != nil
	})
	c.open("go")
	c.expect(victim, exit.Success)
}

func TestRootAndStrangersAreRefused(t *testing.T) {
	t.Parallel()
	c := newShared(t)
	c.startNode()
	for user, key := range map[string]string{"root": "allowed-system-users", "bin": "banned-users", "no such user": "limit-users"} {
		c.expect(c.script("true", as(user)).ID, exit.Invalid, key)
	}
}

func TestRootNodeRefusesFoldersThatOthersControl(t *testing.T) {
	c := newShared(t)
	nodetest.Must(t, os.Chown(c.dir, 7001, 7001))
	refused(t, c.settings, "belongs to uid 7001")
	nodetest.Must(t, os.Chown(c.dir, 0, 0))
	nodetest.Must(t, os.Mkdir(c.settings.LocalDirs[0], 0o755))
	nodetest.Must(t, os.Chmod(c.settings.LocalDirs[0], 0o777))
	refused(t, c.settings, "anyone may write")
}
