package doctor

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/bobbin-cluster/bobbin/internal/node/cgroup"
	"github.com/bobbin-cluster/bobbin/internal/node/launch"
)

func (e *exam) checkBash() {
	if path, err := launch.Bash(); err != nil {
		e.note(Failure, "bash", err.Error(), "Install your system's bash package.")
	} else {
		e.pass("bash", "%s", path)
	}
}

// checkScripts finds a health script that the node would only warn of, and then ignore.
func (e *exam) checkScripts() {
	const check = "health script"
	for _, script := range e.node.Health.Scripts {
		if path, err := exec.LookPath(script.Command[0]); err != nil {
			e.note(Warning, check, "it cannot be run, so the node would take itself for healthy: "+err.Error(),
				fmt.Sprintf("Make it executable, or correct yarn.nodemanager.health-checker.%s.path.", script.Name))
		} else {
			e.pass(check, "%s", path)
		}
	}
}

func (e *exam) checkJava() {
	const check = "Java"
	home, version := launch.Java()
	switch _, err := exec.LookPath(filepath.Join(home, "bin", "java")); {
	case home == "":
		e.note(Warning, check, "there is none, so Spark and other Java jobs cannot run; `run` and `mapreduce` need none", "To run those, install a JRE, or set JAVA_HOME.")
	case err != nil:
		e.note(Warning, check, fmt.Sprintf("JAVA_HOME is %s, which has no bin/java, so Java jobs would fail", home), "Correct JAVA_HOME, or unset it to use the java on PATH.")
	case version == 0:
		e.pass(check, "%s", home)
	default:
		e.pass(check, "version %d, in %s", version, home)
	}
}

func (e *exam) checkCgroups() {
	const check = "cgroups"
	if !e.node.Limits.Cgroups {
		e.pass(check, "%s", e.node.Limits.Describe(cgroup.Place{}, nil))
		return
	}
	place, err := cgroup.Probe()
	if err != nil {
		e.note(Warning, check, fmt.Sprintf("a node that was started from here would only watch memory, and not limit CPU: %v", err),
			"Run the node as a systemd service with Delegate=yes. If it is one already, its log says which mode is in force.")
		return
	}
	e.pass(check, "a node that was started from here would use %v", place)
}

// checkOpenFiles looks at the hard limit, to which the daemons raise their own.
func (e *exam) checkOpenFiles() {
	const check, enough = "open files", 16384
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil || limit.Max < enough {
		e.note(Warning, check, fmt.Sprintf("the limit is %d, and every connection, container and piece of a shuffle takes some", limit.Max),
			"Set LimitNOFILE=65536 in the daemon's systemd unit, or raise nofile in /etc/security/limits.conf.")
		return
	}
	e.pass(check, "the limit is %d", limit.Max)
}
