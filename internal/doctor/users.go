package doctor

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/bobbin-cluster/bobbin/internal/node/account"
	"github.com/bobbin-cluster/bobbin/internal/node/disk"
)

// stranger owns nothing and is in no group, so what it may do every user may.
var stranger = &account.Account{UID: 65529, GID: 65529}

// checkUsers finds the folders that a root node would refuse, or that its users could not reach.
func (e *exam) checkUsers() {
	const check = "users"
	policy, before := e.node.Users, len(e.Findings)
	if policy.Switch = policy.Switch && e.up == ""; policy.Switch {
		shared := slices.Concat(e.node.LocalDirs, e.node.LogDirs)
		for _, dir := range append(shared, e.node.RecoveryDir) {
			if err := disk.CheckTrusted(dir); err != nil {
				e.note(Failure, check, err.Error(), "A root node refuses to start until that is done.")
			}
		}
		for _, dir := range shared {
			if err := stranger.Do(func() error { _, err := os.Stat(nearest(dir) + "/."); return err }); err != nil {
				e.note(Failure, check, fmt.Sprintf("containers could not reach %s: %v", dir, err), "Use chmod o+x on each folder that leads there.")
			}
		}
		e.checkReadable(check, e.node.ConfDir)
	}
	if len(e.Findings) == before {
		e.pass(check, "%s", policy.Describe())
	}
}

// checkReadable tries the site files, which every application's master loads.
func (e *exam) checkReadable(check, confDir string) {
	if confDir == "" {
		return
	}
	files, _ := filepath.Glob(filepath.Join(confDir, "*-site.xml"))
	for _, file := range files {
		if err := stranger.Do(func() error { _, err := os.ReadFile(file); return err }); err != nil {
			e.note(Failure, check, "containers could not read the configuration: "+err.Error(), "Use chmod o+r on it, and o+x on each folder that leads there.")
		}
	}
}
