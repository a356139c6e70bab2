package conf

import (
	"slices"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// Retry says how to wait for a manager that does not answer.
type Retry struct {
	Interval time.Duration
	MaxWait  time.Duration // a century, for Hadoop's -1
}

// RetryPolicy returns the policy for calls to the manager.
func RetryPolicy(r *Reader) Retry {
	const century = 100 * 365 * 24 * time.Hour
	retry := Retry{
		Interval: r.Interval("yarn.resourcemanager.connect.retry-interval.ms", 30*time.Second),
		MaxWait:  r.Millis("yarn.resourcemanager.connect.max-wait.ms", 15*time.Minute),
	}
	if retry.MaxWait < 0 {
		retry.MaxWait = century
	}
	return retry
}

// TempDir returns the folder under which the daemons keep their files by default.
func TempDir(r *Reader) string { return r.Path("hadoop.tmp.dir", builtIn["hadoop.tmp.dir"]) }

// ResourceTypes returns memory, vcores and the countable resources of yarn.resource-types.
func ResourceTypes(r *Reader) resource.Types {
	const key = "yarn.resource-types"
	var extra []resource.Type
	for _, name := range r.Strings(key) {
		if _, standard := (resource.Types{}).Index(name); standard || name == "memory" {
			r.Warn(key, "need not list %s, which every cluster has", name)
			continue
		}
		if !ValidHost(strings.Replace(name, "/", ".", 1)) {
			r.Fail(key, "%q is not a resource name: use letters, digits and . - _ /, with commas between names", name)
			continue
		}
		if kind := key + "." + name + ".type"; !strings.EqualFold(r.String(kind, "COUNTABLE"), "COUNTABLE") {
			r.Fail(kind, "the only type is COUNTABLE")
		}
		unitKey := key + "." + name + ".units"
		t := resource.Type{Name: name, Unit: r.String(unitKey, "")}
		if _, err := resource.Convert(0, t.Unit, t.Unit); err != nil {
			r.Fail(unitKey, "%w", err)
			t.Unit = ""
		}
		extra = append(extra, t)
	}
	types, err := resource.NewTypes(extra...)
	if err != nil {
		r.Fail(key, "%w", err)
	}
	return types
}

// CheckSecurity fails a configuration that asks for protection which Bobbin
// does not give, since to start without it would be worse.
func CheckSecurity(r *Reader) {
	const remedy = "and let in only users with tokens, by `bobbin init`"
	for _, key := range []string{"hadoop.security.authentication", "hadoop.http.authentication.type"} {
		if !strings.EqualFold(r.String(key, "simple"), "simple") {
			r.Fail(key, "Bobbin does not support Kerberos, or Java's other ways to log in: set it to simple, %s", remedy)
		}
	}
	const authorization = "hadoop.security.authorization"
	if r.Bool(authorization, false) {
		r.Warn(authorization, "has no effect, as Bobbin does not read hadoop-policy.xml: set ACLs on queues, %s", remedy)
	}
	const protection = "hadoop.rpc.protection"
	levels := r.Strings(protection, "authentication")
	if len(levels) > 0 && !slices.ContainsFunc(levels, func(level string) bool { return strings.EqualFold(level, "authentication") }) {
		r.Fail(protection, "Bobbin neither signs nor encrypts the calls of Java clients, and its own use TLS after `bobbin init`: set it to authentication")
	}
}
