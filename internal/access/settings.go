// Package access decides who gets in. It tells who is at the other end of a
// connection, from the kernel, a certificate or a token, guards the daemons'
// ports with that, and keeps the audit log. What a user may then do is for the
// manager to say.
//
// A cluster is in one of three modes. A local one listens on loopback, and knows
// callers by their accounts. A secured one has a secret, from which its daemons
// make their certificates, and knows users by their tokens. An insecure one
// takes everybody's word.
package access

import (
	"os/user"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

// The keys that others write or name.
const (
	EnabledKey    = prefix + "enabled"
	LocalUsersKey = prefix + "local-users"
	AuditKey      = "bobbin.audit.file"
)

const (
	prefix      = "bobbin.security."
	secretKey   = prefix + "secret-file"
	caKey       = prefix + "ca-file"
	daemonsKey  = prefix + "daemon-accounts"
	webCertKey  = prefix + "web.certificate-file"
	webKeyKey   = prefix + "web.key-file"
	webHostsKey = prefix + "web.hosts"

	httpPolicyKey = "yarn.http.policy"
)

// Where the files of a secured cluster lie in its configuration folder. The
// secret is a level down because Spark uploads every file beside the XML.
const (
	CAFile     = "ca.pem"
	SecretFile = "private/cluster.key"
)

// Audience says who is let in.
type Audience struct {
	Secured bool
	// LocalUsers is an ACL of the accounts, beside the daemons' own, that may call
	// from a daemon's machine with no token.
	LocalUsers string
	// ACLs is yarn.acl.enable. It is on unless switched off wherever several users are let in.
	ACLs bool
}

// ReadAudience reads the keys that are the same on every machine.
func ReadAudience(r *conf.Reader) Audience {
	a := Audience{Secured: r.Bool(EnabledKey, false), LocalUsers: r.ACL(LocalUsersKey, "")}
	a.ACLs = r.Bool("yarn.acl.enable", a.ManyUsers())
	return a
}

// ManyUsers reports whether people who need not trust each other are let in.
func (a Audience) ManyUsers() bool { return a.Secured || a.LocalUsers != "" }

// Settings say how a cluster is protected.
type Settings struct {
	Audience
	// Insecure is for a daemon's flag to set.
	Insecure bool

	secretFile, caFile      string
	webCertFile, webKeyFile string
	webHosts                []string
	daemons                 []uint32 // beside root and this process's own
	auditFile               string
	anonymous               string // whom an insecure cluster takes a nameless browser for
}

// ReadDaemonSettings is [ReadSettings] for those who serve. It also fails a
// configuration that asks for more protection than they would give.
func ReadDaemonSettings(r *conf.Reader) Settings {
	conf.CheckSecurity(r)
	s := ReadSettings(r)
	switch strings.ToUpper(r.String(httpPolicyKey, "HTTP_ONLY")) {
	case "HTTP_ONLY", "HTTP_AND_HTTPS":
	case "HTTPS_ONLY":
		if !s.Secured {
			r.Fail(httpPolicyKey, "only a secured cluster serves HTTPS: secure this one with `bobbin init`, or set it to HTTP_ONLY")
		}
	default:
		r.Fail(httpPolicyKey, "is not a policy: write HTTP_ONLY or HTTPS_ONLY")
	}
	return s
}

// ReadSettings reads the keys, and no file that they name.
func ReadSettings(r *conf.Reader) Settings {
	file := func(key, def string) string {
		path := r.Path(key, def)
		if path == "" || filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(r.Dir(), path)
	}
	s := Settings{
		Audience:   ReadAudience(r),
		secretFile: file(secretKey, SecretFile), caFile: file(caKey, CAFile),
		webCertFile: file(webCertKey, ""), webKeyFile: file(webKeyKey, ""), webHosts: r.Strings(webHostsKey),
		auditFile: file(AuditKey, ""), anonymous: r.String("hadoop.http.staticuser.user", "dr.who"),
	}
	if (s.webCertFile == "") != (s.webKeyFile == "") {
		r.Fail(webCertKey, "set both this and %s, or neither", webKeyKey)
	}
	for _, name := range r.Strings(daemonsKey) {
		number := name
		if account, err := user.Lookup(name); err == nil {
			number = account.Uid
		}
		if uid, err := strconv.ParseUint(number, 10, 32); err == nil {
			s.daemons = append(s.daemons, uint32(uid))
		} else {
			r.Fail(daemonsKey, "this machine has no account %q: give a name in /etc/passwd, or a number", name)
		}
	}
	return s
}
