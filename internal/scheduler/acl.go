package scheduler

import (
	"slices"
	"strings"
)

// ACL lists who is allowed. The zero value allows nobody.
type ACL struct {
	Everyone      bool
	Users, Groups []string
}

// ParseACL reads Hadoop's form: users, a space, then groups, each a list with
// commas. Only the first space divides, so a group's name may hold one. A "*"
// in place of either list stands for everyone.
func ParseACL(text string) ACL {
	users, groups, _ := strings.Cut(text, " ")
	if strings.TrimSpace(users) == "*" || strings.TrimSpace(groups) == "*" {
		return ACL{Everyone: true}
	}
	return ACL{Users: splitNames(users), Groups: splitNames(groups)}
}

func splitNames(list string) []string {
	var names []string
	for name := range strings.SplitSeq(list, ",") {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// Allows reports whether the ACL admits a user.
func (a ACL) Allows(u User) bool {
	return a.Everyone || slices.Contains(a.Users, u.Name) ||
		slices.ContainsFunc(u.Groups, func(g string) bool { return slices.Contains(a.Groups, g) })
}
