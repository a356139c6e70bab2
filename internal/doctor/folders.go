package doctor

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/history"
	"github.com/bobbin-cluster/bobbin/internal/manager"
	"github.com/bobbin-cluster/bobbin/internal/node/health"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// use says what a folder has to be fit for.
type use struct {
	check, key string
	keeps      string // what would be lost with it
	programs   bool   // containers run their files from it
	limits     health.Limits
}

// mount is what matters about the file system that a path is on.
type mount struct{ shared, inMemory, noExec bool }

func (e *exam) checkStore() {
	if e.up == "" {
		e.checkFolder(manager.StoreDir(e.config.Reader()), use{check: "store", key: "yarn.resourcemanager.fs.state-store.uri", keeps: "every application, and the cluster's keys"})
	}
}

func (e *exam) checkNodeFolders() {
	const prefix = "yarn.nodemanager."
	limits := health.ReadSettings(e.config.Reader()).Full
	if e.up != "" {
		e.checkFolder(string(e.up), use{check: "folder", key: "--dir", keeps: "the history and the logs", programs: true, limits: limits})
		return
	}
	for _, dir := range e.node.LocalDirs {
		e.checkFolder(dir, use{check: "local folder", key: prefix + "local-dirs", keeps: "the files of running containers", programs: true, limits: limits})
	}
	for _, dir := range e.node.LogDirs {
		e.checkFolder(dir, use{check: "log folder", key: prefix + "log-dirs", keeps: "the logs", limits: limits})
	}
	e.checkFolder(e.node.RecoveryDir, use{check: "recovery folder", key: prefix + "recovery.dir", keeps: "the node's port, and its record of running containers"})
}

// checkFolder tries the nearest parent of a folder that has yet to be made.
func (e *exam) checkFolder(dir string, u use) {
	dir, _ = filepath.Abs(dir)
	existing := nearest(dir)
	err := health.CheckFolder(existing, u.limits, patience)
	if err != nil {
		detail, remedy := err.Error(), fmt.Sprintf("Make it a folder that the daemon's user can write to, or change %s.", u.key)
		if existing != dir {
			detail = fmt.Sprintf("%s cannot be made: %v", dir, err)
		}
		if errors.Is(err, health.ErrFull) {
			remedy = fmt.Sprintf("Free some room, or change %s.", u.key)
		}
		e.note(Failure, u.check, detail, remedy)
		return
	}
	move := fmt.Sprintf("Set %s to a folder on a local disk, such as one under /var/lib.", u.key)
	switch m := mountOf(existing); {
	case u.programs && m.noExec:
		e.note(Failure, u.check, dir+" is mounted noexec, so no program that a job brings can run", fmt.Sprintf("Mount it with exec, or change %s.", u.key))
	case m.inMemory:
		e.note(Warning, u.check, fmt.Sprintf("%s is in memory, so a reboot loses %s", dir, u.keeps), move)
	case isTemporary(dir):
		e.note(Warning, u.check, fmt.Sprintf("%s is a temporary folder, whose cleaning would lose %s", dir, u.keeps), move)
	case m.shared:
		e.note(Warning, u.check, dir+" is on a network file system, where it is slow and another machine may use it too", move)
	default:
		e.pass(u.check, "%s is writable, and has room", dir)
	}
}

func nearest(path string) string {
	for {
		if _, err := os.Lstat(path); err == nil || path == filepath.Dir(path) {
			return path
		}
		path = filepath.Dir(path)
	}
}

func isTemporary(dir string) bool {
	return strings.HasPrefix(dir+"/", "/tmp/") || strings.HasPrefix(dir+"/", "/var/tmp/")
}

// checkStaging finds the commonest fault of a cluster that has just got its second machine.
func (e *exam) checkStaging() {
	const check = "staging"
	r := e.config.Reader()
	defaultFS := r.String("fs.defaultFS", "file:///")
	if !e.spansMachines() {
		e.pass(check, "the cluster is on this machine alone, so any folder will do")
		return
	}
	home, _ := os.UserHomeDir()
	before := len(e.Findings)
	for _, s := range []struct{ whose, key, location string }{
		{"MapReduce's", history.StagingKey, history.StagingDir(r)},
		{"Spark's default", "spark.yarn.stagingDir", home},
	} {
		if path, local := localPath(s.location, defaultFS); local && !mountOf(nearest(path)).shared {
			e.note(Warning, check, fmt.Sprintf("%s staging folder, %s, is on this machine's own disk, where other machines cannot see it", s.whose, path),
				fmt.Sprintf("Set fs.defaultFS or %s to HDFS, S3 or a disk that every machine mounts. If this machine exports that folder, all is well.", s.key))
		}
	}
	if len(e.Findings) == before {
		e.pass(check, "it is on a file system that machines share")
	}
}

func (e *exam) spansMachines() bool {
	return slices.ContainsFunc(e.managers, func(m conf.Manager) bool { return !isLoopback(hostOf(m.Client)) }) ||
		slices.ContainsFunc(e.nodes, func(n protocol.NodeReport) bool { return !isLoopback(n.ID.Host) })
}

// localPath returns the path of a location, and whether it is on the local file system.
func localPath(location, defaultFS string) (string, bool) {
	u, err := url.Parse(location)
	if err != nil || u.Scheme == "" {
		return location, strings.HasPrefix(defaultFS, "file:")
	}
	return u.Path, u.Scheme == "file"
}
