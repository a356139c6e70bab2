package setup

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

const (
	rm, nm       = "yarn.resourcemanager.", "yarn.nodemanager."
	storeKey     = rm + "fs.state-store.uri"
	defaultFSKey = "fs.defaultFS"
	everywhere   = "0.0.0.0"
)

// file is a configuration file that is yet to be written.
type file struct {
	name       string
	properties []conf.Property
}

func (f file) writeUnlessThere(dir string) error {
	path := filepath.Join(dir, f.name)
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return conf.WriteFile(path, f.properties)
}

// newFiles returns a new machine's configuration, with yarn-site.xml last, as that marks it whole.
func newFiles(o Options) ([]file, error) {
	shared, err := clusterKeys(o)
	if err != nil {
		return nil, err
	}
	data, err := dataDir(o.DataDir)
	if err != nil {
		return nil, err
	}
	const retryMillis, noLimit = "250", "16777216"
	c := conf.New()
	for key, value := range map[string]string{
		access.EnabledKey:          "true",
		storeKey:                   filepath.Join(data, "manager"),
		nm + "local-dirs":          filepath.Join(data, "node", "local"),
		nm + "log-dirs":            filepath.Join(data, "node", "logs"),
		nm + "recovery.dir":        filepath.Join(data, "node", "recovery"),
		"mapreduce.framework.name": "yarn",

		"ipc.client.connect.retry.interval":                 retryMillis,
		rm + "connect.retry-interval.ms":                    retryMillis,
		"yarn.client.nodemanager-connect.retry-interval-ms": retryMillis,

		"yarn.scheduler.minimum-allocation-mb":     "128",
		"yarn.scheduler.maximum-allocation-mb":     noLimit, // but that of the largest node
		"yarn.scheduler.maximum-allocation-vcores": noLimit,
		"yarn.cluster.max-application-priority":    "100",
	} {
		c.Set(key, value)
	}
	for _, p := range shared {
		c.Put(p)
	}
	if err := nameMachine(c, o.Host); err != nil {
		return nil, err
	}

	bySite := map[string][]conf.Property{}
	for _, p := range c.All() {
		bySite[conf.SiteFile(p.Key)] = append(bySite[conf.SiteFile(p.Key)], p)
	}
	// A folder for each account, since a root node and the manager share no file. All would have expanded it.
	audit := conf.Property{Key: access.AuditKey, Value: filepath.Join(data, "audit", "${user.name}", "audit.log")}
	bySite[yarnSite] = append(bySite[yarnSite], audit)
	const queues = "yarn.scheduler.capacity."
	files := []file{{"capacity-scheduler.xml", []conf.Property{
		{Key: queues + "root.queues", Value: "default"},
		{Key: queues + "root.default.capacity", Value: "100"},
		{Key: queues + "maximum-am-resource-percent", Value: "0.5"},
		{Key: queues + "root.acl_administer_queue", Value: " "}, // or everybody could read and kill everything
	}}}
	for _, name := range slices.Sorted(maps.Keys(bySite)) {
		files = append(files, file{name, bySite[name]})
	}
	return files, nil
}

func dataDir(given string) (string, error) {
	if given != "" {
		return filepath.Abs(given)
	} else if os.Geteuid() == 0 {
		return "/var/lib/bobbin", nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "share", "bobbin"), err
}

// clusterKeys returns what every machine of the cluster must agree on.
func clusterKeys(o Options) ([]conf.Property, error) {
	if o.Join != nil {
		if len(o.Managers) > 0 || o.DefaultFS != "" {
			return nil, errors.New("the managers and the file system come with --join: leave out their flags")
		}
		return o.Join.keys, nil
	}
	hosts := o.Managers
	if len(hosts) == 0 {
		own, err := os.Hostname()
		if hosts = []string{cmp.Or(o.Host, own)}; err != nil && o.Host == "" {
			return nil, fmt.Errorf("this machine's name is unknown, so give --manager: %w", err)
		}
	}
	for i, host := range hosts {
		if !conf.ValidHost(host) || net.ParseIP(host).IsUnspecified() {
			return nil, fmt.Errorf("%q cannot be a manager: give a name or an address that the other machines can reach, with no port", host)
		} else if slices.Contains(hosts[:i], host) {
			return nil, fmt.Errorf("the manager %s is given twice", host)
		}
	}
	c := conf.New()
	c.Set(defaultFSKey, cmp.Or(o.DefaultFS, "file:///"))
	c.Set(conf.HistoryAddressKey, net.JoinHostPort(hosts[0], "10020"))
	switch len(hosts) {
	case 1:
		c.Set(rm+"hostname", hosts[0])
	case 3, 5:
		var ids []string
		for i, host := range hosts {
			ids = append(ids, fmt.Sprintf("rm%d", i+1))
			c.Set(rm+"hostname."+ids[i], host)
		}
		c.Set(rm+"ha.enabled", "true")
		c.Set(rm+"ha.rm-ids", strings.Join(ids, ","))
		c.Set(rm+"cluster-id", "bobbin")
	default:
		return nil, fmt.Errorf("%d managers cannot outvote a failure any better than fewer: give 1, 3 or 5", len(hosts))
	}
	return c.All(), nil
}

// nameMachine says where this machine's daemons listen. Given an address they keep
// to it. Given a name they listen everywhere, since many systems take their own name for loopback.
func nameMachine(c *conf.Config, host string) error {
	r := c.Reader()
	managers := conf.Managers(r)
	manager, err := netip.ParseAddrPort(managers[0].Client)
	if host == "" && err == nil {
		host, err = addressToward(manager)
		if err != nil {
			return fmt.Errorf("there is no route to the manager, so give this machine's address with --host: %w", err)
		}
	}
	if host = cmp.Or(host, everywhere); !conf.ValidHost(host) {
		return fmt.Errorf("%q is not a machine's name or address", host)
	}
	c.Set(nm+"hostname", host)
	if net.ParseIP(host) == nil {
		c.Set(nm+"bind-host", everywhere)
	}
	for _, m := range managers {
		if _, err := netip.ParseAddrPort(m.Client); err != nil {
			c.Set(rm+"bind-host", everywhere)
			c.Set("mapreduce.jobhistory.bind-host", everywhere)
		}
		if own, _, _ := net.SplitHostPort(m.Client); own == host && managers.Replicated() {
			c.Set(rm+"ha.id", m.ID)
		}
	}
	return r.Err()
}

// addressToward asks the kernel which address it would call from. It sends nothing.
func addressToward(peer netip.AddrPort) (string, error) {
	socket, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(peer))
	if err != nil {
		return "", err
	}
	defer socket.Close()
	return socket.LocalAddr().(*net.UDPAddr).IP.String(), nil
}

func isShared(defaultFS string) bool {
	return defaultFS != "" && !strings.HasPrefix(defaultFS, "file:")
}
