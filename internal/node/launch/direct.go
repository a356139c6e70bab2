package launch

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	client "github.com/bobbin-cluster/bobbin/internal/launch"
)

// direct returns the program and the arguments of a command that is only words,
// for which a shell would cost as much as all the rest of a short container. It
// returns nil unless the program is in one of the node's own folders: a shim
// waits while its child loads, and a user's path might never answer.
func (l *Launcher) direct(command string, env []string) []string {
	args, ok := client.Words(command)
	if _, prelude := lookup(env, "BASH_ENV"); !ok || prelude {
		return nil
	}
	if args[0] == client.NodeBobbin {
		args[0], _ = lookup(env, "BOBBIN_BIN")
		return slices.Insert(args, 0, args[0])
	}
	path, _ := lookup(env, "PATH")
	if own, _ := lookup(l.inherited, "PATH"); path != own || strings.Contains(args[0], "/") {
		return nil
	}
	for _, dir := range filepath.SplitList(path) {
		if !filepath.IsAbs(dir) {
			return nil // it depends on the working folder
		}
		if info, err := os.Stat(dir + "/" + args[0]); err == nil && !info.IsDir() {
			return slices.Insert(args, 0, dir+"/"+args[0])
		}
	}
	return nil
}

// distinct keeps the last variable of each name, as bash would. Most programs would take the first.
func distinct(env []string) []string {
	kept, seen := make([]string, 0, len(env)), make(map[string]bool, len(env))
	for _, entry := range slices.Backward(env) {
		if name, _, _ := strings.Cut(entry, "="); !seen[name] {
			kept, seen[name] = append(kept, entry), true
		}
	}
	return kept
}
