package scheduler

import "strings"

// ParseACL reads Hadoop's form: users, a space, then groups, each a list with commas.
func ParseACL(text string) ACL {
	if strings.TrimSpace(text) == "*" {
		return ACL{Everyone: true}
	}
	names := func(list string) []string { return strings.Fields(strings.ReplaceAll(list, ",", " ")) }
	users, groups, _ := strings.Cut(text, " ")
	return ACL{Users: names(users), Groups: names(groups)}
}

// Allows reports whether the ACL admits a user.
func (a ACL) Allows(u User) bool { return a.allows(u) }
