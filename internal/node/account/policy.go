package account

import (
	"fmt"
	"math"
	"os"
	"slices"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

// The first three stand for the lines of Hadoop's container-executor.cfg.
const (
	minUIDKey     = "bobbin.nodemanager.min-user-id"
	bannedKey     = "bobbin.nodemanager.banned-users"
	allowedKey    = "bobbin.nodemanager.allowed-system-users"
	limitUsersKey = "yarn.nodemanager.linux-container-executor.nonsecure-mode.limit-users"
	localUserKey  = "yarn.nodemanager.linux-container-executor.nonsecure-mode.local-user"
)

// Policy says who may run containers, and as whom.
type Policy struct {
	// Switch runs containers as their users, which takes root. Without it they
	// run as the daemon's, and the rest does not apply.
	Switch   bool
	MinUID   uint32
	Banned   []string
	Allowed  []string // although their uid is below MinUID
	Everyone string   // unless empty, the one account that all users' containers run as
}

// ReadPolicy reads the policy of a node that runs as this process does.
func ReadPolicy(r *conf.Reader) Policy {
	p := Policy{
		Switch:  os.Geteuid() == 0,
		MinUID:  uint32(r.Int(minUIDKey, 1000, 0, math.MaxInt32)),
		Banned:  r.Strings(bannedKey, "yarn", "mapred", "hdfs", "bin"),
		Allowed: r.Strings(allowedKey),
	}
	if everyone := r.String(localUserKey, "nobody"); r.Bool(limitUsersKey, false) {
		p.Everyone = everyone
	}
	return p
}

// Describe says, for an operator, who containers run as.
func (p Policy) Describe() string {
	switch {
	case !p.Switch:
		return "containers run as the node's own user, so the cluster is for one tenant"
	case p.Everyone != "":
		return fmt.Sprintf("all containers run as %s, so the cluster is for one tenant", p.Everyone)
	}
	return "each container runs as the user who submitted it"
}

// check judges an account by the name that the machine knows it by.
func (p Policy) check(name string, uid uint32) error {
	switch {
	case slices.Contains(p.Banned, name):
		return fmt.Errorf("user %s may not run containers: submit as another user, or take it out of %s on the node", name, bannedKey)
	case slices.Contains(p.Allowed, name):
		return nil
	case uid == 0:
		return fmt.Errorf("user %s may not run containers, since they would own the machine: submit as another user, or add it to %s on the node", name, allowedKey)
	case uid < p.MinUID:
		return fmt.Errorf("user %s may not run containers, since its uid %d is below the %d of %s: submit as another user, or add it to %s on the node",
			name, uid, p.MinUID, minUIDKey, allowedKey)
	}
	return nil
}
