package history

import (
	"time"

	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

// The keys that say where clients find the server, and where masters leave their files.
const (
	AddressKey = conf.HistoryAddressKey
	DirKey     = prefix + "intermediate-done-dir"
	StagingKey = "yarn.app.mapreduce.am.staging-dir"

	prefix      = "mapreduce.jobhistory."
	bindHostKey = prefix + "bind-host"
)

// Settings is all that configures a server.
type Settings struct {
	Address  string // host:port
	BindHost string // listened on instead of that host, unless empty
	Access   access.Settings
	Managers conf.ManagerList

	Dir     string       // a location, which holds a folder for each user
	Storage *conf.Config // describes its file system

	MaxAge        time.Duration // of a file; 0 keeps all for ever
	SweepInterval time.Duration
}

// StagingDir returns the location under which MapReduce's clients and masters keep their files.
func StagingDir(r *conf.Reader) string { return r.String(StagingKey, "/tmp/hadoop-yarn/staging") }

// LoadSettings reads a server's settings, and changes nothing.
func LoadSettings(config *conf.Config) (Settings, error) {
	r := config.Reader()
	s := Settings{
		Address:       conf.HistoryAddress(r),
		BindHost:      r.Host(bindHostKey, ""),
		Access:        access.ReadDaemonSettings(r),
		Managers:      conf.Managers(r),
		Dir:           r.String(DirKey, StagingDir(r)+"/history/done_intermediate"),
		Storage:       config,
		MaxAge:        r.Interval(prefix+"max-age-ms", 7*24*time.Hour),
		SweepInterval: r.Interval(prefix+"cleaner.interval-ms", 24*time.Hour),
	}
	if !r.Bool(prefix+"cleaner.enable", true) {
		s.MaxAge = 0
	}
	if key := "mapreduce.cluster.acls.enabled"; r.Bool(key, false) {
		r.Warn(key, "holds only while a job runs: after that, yarn.acl.enable and the application's view ACL say who sees it")
	}
	return s, r.Err()
}
