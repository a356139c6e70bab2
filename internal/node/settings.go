package node

import (
	"cmp"
	"math"
	"net"
	"path/filepath"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/node/account"
	"github.com/bobbin-cluster/bobbin/internal/node/gpu"
	"github.com/bobbin-cluster/bobbin/internal/node/health"
	"github.com/bobbin-cluster/bobbin/internal/node/launch"
	"github.com/bobbin-cluster/bobbin/internal/node/logs"
	"github.com/bobbin-cluster/bobbin/internal/node/machine"
	"github.com/bobbin-cluster/bobbin/internal/node/shuffle"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

const (
	prefix        = "yarn.nodemanager."
	addressKey    = prefix + "address"
	webAddressKey = prefix + "webapp.address"
	bindHostKey   = prefix + "bind-host"
	recoveryKey   = prefix + "recovery.dir"
	localDirsKey  = prefix + "local-dirs"
	logDirsKey    = prefix + "log-dirs"
)

// detectedMemoryPercent is the share of the machine's memory that a node offers unless told otherwise.
const detectedMemoryPercent = 80

var defaultWhitelist = []string{
	"JAVA_HOME", "HADOOP_COMMON_HOME", "HADOOP_HDFS_HOME", "HADOOP_CONF_DIR", "CLASSPATH_PREPEND_DISTCACHE",
	"HADOOP_YARN_HOME", "HADOOP_MAPRED_HOME", "HADOOP_HOME", "PATH", "LANG", "TZ",
}

// Settings is all that configures a node.
type Settings struct {
	// Address and WebAddress are host:port, where port 0 means any. The host of
	// Address is the node's name.
	Address, WebAddress string
	BindHost            string // listened on instead of those hosts, unless empty
	Access              access.Settings
	Managers            []string // the tracker port of each ResourceManager

	Types    resource.Types
	Capacity resource.Vector
	GPUs     gpu.Devices // as many as Capacity has
	Label    *string     // nil leaves the partition to the manager

	Shuffle shuffle.Settings // its host is that of Address

	LocalDirs, LogDirs []string
	RecoveryDir        string
	ConfDir            string // containers' HADOOP_CONF_DIR, unless empty

	Home            string              // containers' HOME
	Whitelist       []string            // the daemon's variables that containers inherit
	AdminEnv        []protocol.Variable // forced on every container
	Grace           time.Duration
	GrantLifetime   time.Duration
	MeasureInterval time.Duration

	Users  account.Policy
	Limits LimitSettings

	Storage *conf.Config // describes the file systems that files are fetched from

	gpusDeclared bool // their number was configured, not found

	files  fileSettings
	Logs   logs.Settings
	Health health.Settings
}

// LoadSettings reads a node's settings, and changes nothing.
func LoadSettings(config *conf.Config) (Settings, error) {
	r := config.Reader()
	// A node that listens beyond loopback must not tell other machines to find it there.
	bindHost := r.Host(bindHostKey, "")
	host, temp := r.Host(prefix+"hostname", cmp.Or(bindHost, "127.0.0.1")), conf.TempDir(r)
	s := Settings{
		Address:    r.Address(addressKey, net.JoinHostPort(host, "0")),
		WebAddress: r.Address(webAddressKey, net.JoinHostPort(host, "8042")),
		Access:     access.ReadDaemonSettings(r),
		BindHost:   bindHost,
		Managers:   conf.Managers(r).Trackers(),
		Types:      conf.ResourceTypes(r),
		Shuffle:    shuffle.ReadSettings(r),

		LocalDirs:   folders(r, localDirsKey, filepath.Join(temp, "nm-local-dir")),
		LogDirs:     folders(r, logDirsKey, filepath.Join(temp, "userlogs")),
		RecoveryDir: absolute(r.Path(recoveryKey, filepath.Join(temp, "yarn-nm-recovery"))),
		ConfDir:     absolute(r.Dir()),

		Home:            r.String(prefix+"user-home-dir", "/home/"),
		Whitelist:       r.Strings(prefix+"env-whitelist", defaultWhitelist...),
		Grace:           max(r.Millis(prefix+"sleep-delay-before-sigkill.ms", 250*time.Millisecond), 0),
		GrantLifetime:   r.Interval("yarn.resourcemanager.rm.container-allocation.expiry-interval-ms", 10*time.Minute),
		MeasureInterval: r.Millis(prefix+"resource-monitor.interval-ms", 3*time.Second),

		AdminEnv: launch.ReadAdminEnv(config, r), Users: account.ReadPolicy(r), Storage: config,

		files: readFileSettings(r), Logs: logs.ReadSettings(r), Health: health.ReadSettings(r),
	}
	s.Capacity = capacity(r, s.Types)
	s.Limits = readLimitSettings(r, s.Capacity)
	if i, ok := s.Types.Index(gpu.Resource); ok {
		s.GPUs = gpu.Read(r, s.Capacity[i])
		s.Capacity[i], s.gpusDeclared = int64(len(s.GPUs)), s.Capacity[i] > 0
	}
	if key := prefix + "node-labels.provider.configured-node-partition"; r.Has(key) {
		s.Label = new(r.String(key, ""))
	}
	warnOfServices(r)
	return s, r.Err()
}

// ShareMachine makes these the settings of the i-th of n nodes that one user runs on a machine.
func (s *Settings) ShareMachine(i, n int) {
	s.Users.Switch = false
	if at, ok := s.Types.Index(gpu.Resource); ok {
		s.GPUs = s.GPUs.Share(i, n, s.gpusDeclared)
		s.Capacity[at] = int64(len(s.GPUs))
	}
}

func folders(r *conf.Reader, key, def string) []string {
	dirs := r.Paths(key, def)
	if len(dirs) == 0 {
		dirs = []string{def}
	}
	for i, dir := range dirs {
		dirs[i] = absolute(dir)
	}
	return dirs
}

// absolute matters because containers run in folders of their own.
func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil && path != "" {
		return abs
	}
	return path
}

func capacity(r *conf.Reader, types resource.Types) resource.Vector {
	var size resource.Vector
	for i := range types.Len() {
		size[i] = amount(r, types.At(i))
	}
	memoryMB, cores := machine.Size()
	if reservedMB := r.Int(prefix+"resource.system-reserved-memory-mb", -1, -1, math.MaxInt64); reservedMB >= 0 {
		memoryMB -= reservedMB
	} else {
		memoryMB = memoryMB * detectedMemoryPercent / 100
	}
	detected := resource.Of(max(memoryMB, 1), cores)
	for i, key := range [...]string{resource.Memory: prefix + "resource.memory-mb", resource.VCores: prefix + "resource.cpu-vcores"} {
		if n := r.Int(key, -1, -1, math.MaxInt32); n >= 0 && size[i] == 0 {
			size[i] = n
		} else {
			size[i] = cmp.Or(size[i], detected[i])
		}
	}
	return size
}

// amount reads how much of a resource the node has, such as 4 or 10G.
func amount(r *conf.Reader, t resource.Type) int64 {
	key := prefix + "resource-type." + t.Name
	text := r.String(key, "0")
	number := strings.TrimRight(text, "pnumkKMGTPi")
	n, err := conf.ParseInt(conf.Trim(number))
	if err != nil || n < 0 {
		r.Fail(key, "it is no amount: give a whole number, with a unit such as G or Mi if need be")
		return 0
	}
	if n, err = resource.Convert(n, cmp.Or(text[len(number):], t.Unit), t.Unit); err != nil {
		r.Fail(key, "%v", err)
	}
	return n
}
