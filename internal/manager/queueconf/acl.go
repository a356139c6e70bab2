package queueconf

import (
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// parseACL reads users, a space, and groups.
func parseACL(text string) scheduler.ACL {
	var acl scheduler.ACL
	names := func(list string) (found []string) {
		for name := range strings.SplitSeq(list, ",") {
			if name = conf.Trim(name); name != "" {
				found = append(found, name)
			}
		}
		return found
	}
	users, groups, _ := strings.Cut(text, " ")
	if conf.Trim(users) == "*" || conf.Trim(groups) == "*" {
		return scheduler.ACL{Everyone: true}
	}
	acl.Users, acl.Groups = names(users), names(groups)
	return acl
}
