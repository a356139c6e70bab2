package manager

import (
	"os/user"
	"strings"
	"sync"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// groups finds users' groups, for ACLs and placement rules.
type groups struct {
	mu     sync.Mutex
	static map[string][]string
	keep   time.Duration
	cached map[string][]string
	since  time.Time // when the cache was last emptied
}

// maxCachedUsers bounds the cache, since a caller's name is its own choice.
const maxCachedUsers = 10_000

func loadGroups(r *conf.Reader) *groups {
	const key = "hadoop.user.group.static.mapping.overrides"
	g := &groups{static: map[string][]string{}, keep: r.Seconds("hadoop.security.groups.cache.secs", 5*time.Minute)}
	for entry := range strings.SplitSeq(r.String(key, ""), ";") {
		name, list, _ := strings.Cut(entry, "=")
		if name = strings.TrimSpace(name); name == "" && list == "" {
			continue
		}
		if name == "" || strings.Contains(list, "=") {
			r.Fail(key, "write it as user1=group1,group2;user2=group3")
		}
		g.static[name] = strings.Fields(strings.ReplaceAll(list, ",", " "))
	}
	return g
}

// replace takes the settings of one that was just loaded, and forgets every answer.
func (g *groups) replace(fresh *groups) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.static, g.keep, g.cached, g.since = fresh.static, fresh.keep, map[string][]string{}, time.Now()
}

func (g *groups) user(name string) scheduler.User {
	g.mu.Lock()
	defer g.mu.Unlock()
	if list, ok := g.static[name]; ok {
		return scheduler.User{Name: name, Groups: list}
	}
	if time.Since(g.since) >= g.keep || len(g.cached) >= maxCachedUsers {
		g.cached, g.since = map[string][]string{}, time.Now()
	}
	list, ok := g.cached[name]
	if !ok {
		list = systemGroups(name)
		g.cached[name] = list
	}
	return scheduler.User{Name: name, Groups: list}
}

// systemGroups returns a user's groups on this machine, the primary one first.
// A user that the machine does not know has none, as in Hadoop.
func systemGroups(name string) (names []string) {
	u, err := user.Lookup(name)
	if err != nil {
		return nil
	}
	others, _ := u.GroupIds()
	for i, gid := range append([]string{u.Gid}, others...) {
		if group, err := user.LookupGroupId(gid); err == nil && (i == 0 || gid != u.Gid) {
			names = append(names, group.Name)
		}
	}
	return names
}
