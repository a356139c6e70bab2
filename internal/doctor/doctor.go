// Package doctor checks a machine against a configuration, and says how to mend
// what is wrong. It leaves nothing changed, and contacts only the managers that
// the configuration names.
package doctor

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/confcheck"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/local/folder"
	"github.com/bobbin-cluster/bobbin/internal/node"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// Level says how bad a finding is.
type Level string

// The levels.
const (
	OK      Level = "ok"
	Warning Level = "warning" // some use would fail, or all would be the worse for it
	Failure Level = "failure" // a daemon would not start, or no job would run
)

// Finding is the result of one check.
type Finding struct {
	Check  string `json:"check"`
	Level  Level  `json:"level"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

// Role is what a machine is used for. Every machine is checked as a client.
type Role string

// The roles.
const (
	Client  Role = "client"
	Node    Role = "node"
	Manager Role = "manager"
)

// Report is all that was found.
type Report struct {
	Roles    []Role    `json:"roles"`
	Findings []Finding `json:"findings"`
}

// Count returns how many findings have a level.
func (r Report) Count(level Level) (n int) {
	for _, f := range r.Findings {
		if f.Level == level {
			n++
		}
	}
	return n
}

// exam is one run of the checks.
type exam struct {
	Report
	dir      string // of the configuration; "" if there is none
	config   *conf.Config
	managers conf.ManagerList
	node     node.Settings
	up       folder.Folder // "" unless the cluster is that of `bobbin up`

	nodes []protocol.NodeReport // as the manager lists them, if it answers
}

// Examine checks this machine in the given roles. With none it is a node, and a
// manager too if the configuration puts one here. With no configuration folder,
// it is checked for `bobbin up`.
func Examine(ctx context.Context, confDir string, roles []Role) Report {
	e := &exam{Report: Report{Roles: roles}, dir: confDir}
	if !e.loadConfiguration() {
		return e.Report
	}
	own := e.ownManagers(ctx)
	if len(roles) == 0 {
		if e.Roles = []Role{Node}; len(own) > 0 {
			e.Roles = []Role{Manager, Node}
		}
	}
	running := e.checkManagers(ctx, own)
	e.checkStaging()
	e.checkJava()
	if e.is(Manager) {
		e.checkManagerPorts(own, running)
		e.checkStore()
	}
	if e.is(Node) {
		e.checkNodeName(own)
		e.checkNodePorts()
		e.checkNodeFolders()
		e.checkUsers()
		e.checkScripts()
		e.checkBash()
		e.checkCgroups()
	}
	if e.is(Manager) || e.is(Node) {
		e.checkSecurity(own)
		e.checkOpenFiles()
	}
	return e.Report
}

func (e *exam) is(role Role) bool { return slices.Contains(e.Roles, role) }

func (e *exam) pass(check, format string, args ...any) {
	e.note(OK, check, fmt.Sprintf(format, args...), "")
}

func (e *exam) note(level Level, check, detail, remedy string) {
	e.Findings = append(e.Findings, Finding{check, level, detail, remedy})
}

// loadConfiguration reports whether there is enough to go on with.
func (e *exam) loadConfiguration() bool {
	const check = "configuration"
	var err error
	if e.dir == "" {
		e.config = conf.New()
		if e.up, err = folder.Default(); err == nil {
			e.pass(check, "none is named, so this machine is checked for `bobbin up`")
		}
	} else if e.config, err = conf.Load(e.dir); err == nil {
		remedy := fmt.Sprintf("Mend it, and run `bobbin config check %s`.", e.dir)
		switch report := confcheck.Check(e.dir, 1); {
		case len(report.Errors) > 0:
			e.note(Failure, check, strings.Join(report.Errors, "\n"), remedy)
			return false
		case len(report.Warnings) > 0:
			e.note(Warning, check, fmt.Sprintf("%s loads, but has warnings (%d), the first: %v", e.dir, len(report.Warnings), report.Warnings[0]), remedy)
		default:
			e.pass(check, "%s loads", e.dir)
		}
		e.up = upFolder(e.dir)
	}
	if err == nil {
		e.managers = conf.Managers(e.config.Reader())
		e.node, err = node.LoadSettings(e.config)
	}
	if err != nil {
		e.note(Failure, check, err.Error(), "Mend it, or name the right folder with --conf or HADOOP_CONF_DIR.")
	}
	return err == nil
}

// upFolder returns the folder of the `bobbin up` that wrote a configuration, if one did.
func upFolder(confDir string) folder.Folder {
	dir, _ := filepath.Abs(confDir)
	up := folder.Folder(filepath.Dir(dir))
	if _, err := os.Stat(up.Path("ports.json")); err != nil || up.Conf() != dir {
		return ""
	}
	return up
}
