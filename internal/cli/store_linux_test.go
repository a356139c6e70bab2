package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/local/clustertest"
)

// manual is the commands of docs/high-availability.md, by section.
type manual struct {
	*clustertest.Cluster
	sections map[string][][]string
}

func readManual(c *clustertest.Cluster) manual {
	page, err := os.ReadFile("../../docs/high-availability.md")
	c.Must(err)
	m := manual{c, map[string][][]string{}}
	for section := range strings.SplitSeq(string(page), "\n## ") {
		title, _, _ := strings.Cut(section, "\n")
		if commands := regexp.MustCompile(`(?m)^    (\w+)\$ (.*)`).FindAllStringSubmatch(section, -1); commands != nil {
			m.sections[title] = commands
		}
	}
	return m
}

// follow runs a section's commands, and returns their output.
func (m manual) follow(title string) (output string) {
	m.Helper()
	if m.sections[title] == nil {
		m.Fatalf("the manual has no commands under %q", title)
	}
	for _, command := range m.sections[title] {
		machine, line := command[1], command[2]
		if line == "bobbin resourcemanager" {
			starts := strings.Count(m.Log(machine), "manager started")
			m.Start(machine)
			m.Eventually(func() error {
				if strings.Count(m.Log(machine), "manager started") == starts {
					return fmt.Errorf("%s has not started", machine)
				}
				return nil
			})
			continue
		}
		cmd := m.Command(machine, "sh", "-c", `bobbin() { "$BOBBIN" "$@"; }; `+line)
		cmd.Env = append(cmd.Env, "BOBBIN="+m.Binary, "STORE="+m.Store(machine))
		text, err := clustertest.Output(cmd)
		m.Must(err)
		output += text
	}
	delete(m.sections, title)
	return output
}

func (m manual) refuses(want string, machine string, args ...string) {
	m.Helper()
	if _, err := clustertest.Output(m.Command(machine, m.Binary, args...)); err == nil || !strings.Contains(err.Error(), want) {
		m.Errorf("%q: got %v, want %q", args, err, want)
	}
}

// freshIDs runs a job, and returns its task's container.
func (m manual) freshIDs() id.Container {
	m.Helper()
	container, err := id.ParseContainer(strings.TrimSpace(m.Bobbin(sh("echo $CONTAINER_ID")...)))
	m.Must(err)
	return container
}

func TestTheManualOfHighAvailability(t *testing.T) {
	t.Parallel()
	c := clustertest.New(t, self(t), three...)
	m := readManual(c)
	m.follow("Start three managers")
	c.StartNodes(1)
	c.AwaitWhole()
	first := m.freshIDs()
	holds := func(apps ...id.Container) {
		t.Helper()
		c.AwaitWhole()
		list := c.Bobbin("application", "-list", "-appStates", "ALL")
		for _, app := range apps {
			wantIn(c, list, app.App().String())
		}
		wantIn(c, list, fmt.Sprintf("):%d\n", len(apps)))
	}
	wantIn(c, m.follow("See who is active"), "BEHIND", " active", " standby")
	wantIn(c, m.follow("Hand over"), c.Addresses("rm2").Admin+"   active")
	m.refuses("hand over to another manager first", clustertest.Client, "store", "remove", "rm2")
	m.refuses("no voting member", clustertest.Client, "store", "handover", "rm9")

	c.Stop(syscall.SIGKILL, "rm3")
	m.follow("Replace a manager")
	holds(first)
	c.Bobbin("store", "handover", "rm3")
	holds(first)

	c.Configure("rm1", "rm2", "rm3", "rm4", "rm5")
	wantIn(c, m.follow("Add and remove managers"), c.Addresses("rm5").Admin+"   standby")
	c.Stop(syscall.SIGTERM, "rm4", "rm5")
	c.Configure(three...)
	wantIn(c, m.follow("Snapshots"), "took the snapshot")
	c.AwaitIdle(1)
	m.follow("Back up")
	c.Must(os.Rename(filepath.Join(c.Home(clustertest.Client), "cluster.backup"), filepath.Join(c.Home("rm1"), "cluster.backup")))
	m.refuses("another manager is using it", "rm1", "store", "recover")
	m.refuses("holds a store", "rm1", "store", "restore", "cluster.backup")
	m.refuses("no snapshot", "rm1", "store", "restore", "conf/yarn-site.xml", "--store", "elsewhere")

	second := m.freshIDs()
	c.AwaitIdle(1)
	holds(first, second)
	c.Stop(syscall.SIGKILL, three...)
	m.follow("Recover from a lost majority")
	third := m.freshIDs()
	holds(first, second, third)

	c.AwaitIdle(1)
	c.Stop(syscall.SIGTERM, three...)
	m.follow("Restore")
	holds(first)
	fourth := m.freshIDs()
	c.AwaitIdle(1)
	if fourth.App().Compare(third.App()) <= 0 || third.Epoch() <= second.Epoch() || fourth.Epoch() <= third.Epoch() {
		t.Errorf("ids went from %v to %v after a recovery, and %v after a restore", second, third, fourth)
	}

	// Back to one manager, which is backed up and restored by itself, and grows again.
	holds(first, fourth)
	c.Stop(syscall.SIGTERM, three...)
	c.Configure("rm1")
	m.refuses("one copy of a replicated store", "rm1", "resourcemanager")
	c.Bobbin("store", "recover", "--store", c.Store("rm1"))
	c.Start("rm1")
	c.Active()
	c.Bobbin("store", "backup", "single.backup")
	c.Stop(syscall.SIGTERM, "rm1")
	for _, id := range three {
		c.Must(os.RemoveAll(c.Store(id)))
	}
	c.Bobbin("store", "restore", "single.backup", "--store", c.Store("rm1"))
	c.Start("rm1")
	c.Active()
	holds(first, fourth)
	c.Stop(syscall.SIGTERM, "rm1")
	c.Configure(three...)
	m.follow("Grow from one manager to three")
	c.AwaitWhole()
	c.Stop(syscall.SIGKILL, "rm1")
	wantIn(c, c.Bobbin("application", "-status", fourth.App().String()), "SUCCEEDED")

	for title := range m.sections {
		t.Errorf("the commands under %q were not run", title)
	}
}
