package manager

import (
	"errors"
	"math"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/manager/depot"
	"github.com/bobbin-cluster/bobbin/internal/remote"
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
	"github.com/bobbin-cluster/bobbin/internal/topology"
)

// Settings are what a manager is started with.
type Settings struct {
	Access access.Settings
	// Reload reads the configuration again, for a refresh.
	Reload func() (*conf.Config, error)

	config   *conf.Config
	group    group
	bindHost string // replaces the host of every address, if set
	storeDir string
	types    resource.Types
	core     core.Config // as at the start; ask isAdmin, not its Admins
	racks    *topology.Resolver
	groups   *groups
	live     *live
	proxy    ProxySettings
	files    depot.Settings

	keptApps   int // finished applications in the history
	listedApps int // of those, how many one listing returns at most
	// launchWait is how long a node that does not answer is asked to start a master.
	launchWait   time.Duration
	rollInterval time.Duration // of the keys
}

// LoadSettings reads the manager's keys. It touches nothing, and leaves the
// queues to [Start], which can fall back on stored ones.
func LoadSettings(config *conf.Config) (Settings, error) {
	r := config.Reader()
	protection := access.ReadDaemonSettings(r)
	s := Settings{
		Access:     protection,
		Reload:     func() (*conf.Config, error) { return conf.Load(config.Dir()) },
		config:     config,
		group:      readGroup(r),
		bindHost:   r.Host("yarn.resourcemanager.bind-host", ""),
		storeDir:   StoreDir(r),
		types:      conf.ResourceTypes(r),
		core:       readCoreConfig(r, protection),
		racks:      topology.Load(r),
		groups:     loadGroups(r),
		live:       &live{},
		proxy:      readProxy(r),
		files:      depot.ReadSettings(r),
		keptApps:   int(r.Int("yarn.resourcemanager.state-store.max-completed-applications", 100_000, 0, math.MaxInt32)),
		listedApps: int(r.Int("yarn.resourcemanager.max-completed-applications", 1000, 0, math.MaxInt32)),
		launchWait: remote.NodeRetryPolicy(r).MaxWait,
	}
	s.rollInterval = readRollInterval(r, s.core.HeartbeatInterval)
	readHostFiles(r) // for its errors; they are read anew at each use
	sizes, err := readNodeSizes(config)
	s.live.sizes.Store(&sizes)
	s.live.admins.Store(new(s.core.Admins))
	s.live.gateways.Store(new(readGateways(config, r)))
	return s, errors.Join(r.Err(), err)
}

// StoreDir returns the folder of the manager's store.
func StoreDir(r *conf.Reader) string {
	return r.Path("yarn.resourcemanager.fs.state-store.uri", "${hadoop.tmp.dir}/yarn/system/rmstore")
}

func readCoreConfig(r *conf.Reader, protection access.Settings) core.Config {
	const (
		mostAttempts = 10_000 // each counted failure is stored
		heartbeatKey = "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms"
		expiryKey    = "yarn.nm.liveness-monitor.expiry-interval-ms"
	)
	c := core.DefaultConfig()
	attempts := func(key string, def int32) int32 {
		return int32(min(r.Int(key, int64(def), 1, math.MaxInt32), mostAttempts))
	}
	c.MaxAttempts = attempts("yarn.resourcemanager.am.max-attempts", c.MaxAttempts)
	c.GlobalMaxAttempts = attempts("yarn.resourcemanager.am.global.max-attempts", c.MaxAttempts)
	c.MasterExpiry = r.Interval("yarn.am.liveness-monitor.expiry-interval-ms", c.MasterExpiry)
	c.GrantExpiry = r.Interval("yarn.resourcemanager.rm.container-allocation.expiry-interval-ms", c.GrantExpiry)
	c.RecoveryWait = r.Millis("yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms", c.RecoveryWait)
	c.EnforceACLs, c.Admins = protection.ACLs, readAdmins(r, protection)

	c.HeartbeatInterval = r.Interval(heartbeatKey, c.HeartbeatInterval)
	c.NodeExpiry = r.Interval(expiryKey, c.NodeExpiry)
	c.NodeSilence = min(max(c.NodeSilence, 3*c.HeartbeatInterval), c.NodeExpiry)
	if c.NodeExpiry <= c.HeartbeatInterval {
		r.Fail(expiryKey, "every node would be lost between two heartbeats: make it longer than %s (%v)", heartbeatKey, c.HeartbeatInterval)
	}
	readLimits(r, &c)
	return c
}

// readAdmins counts in the manager's own account, as Hadoop does.
func readAdmins(r *conf.Reader, protection access.Settings) scheduler.ACL {
	unlisted := "*"
	if protection.ManyUsers() {
		unlisted = "root"
	}
	admins := scheduler.ParseACL(r.ACL("yarn.admin.acl", unlisted))
	admins.Users = append(admins.Users, access.DaemonUser())
	return admins
}
