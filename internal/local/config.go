package local

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/history"
	"github.com/bobbin-cluster/bobbin/internal/node/shuffle"
	"github.com/bobbin-cluster/bobbin/internal/parcel"
)

// SmallestMB is the step in which a cluster with no files of the user's allocates memory.
const SmallestMB = 128

const schedulerPackage = "org.apache.hadoop.yarn.server.resourcemanager.scheduler."

var schedulerClasses = map[string]string{
	"fifo":     schedulerPackage + "fifo.FifoScheduler",
	"capacity": schedulerPackage + "capacity.CapacityScheduler",
	"fair":     schedulerPackage + "fair.FairScheduler",
}

// The site files that clients are given, and those whose properties go into them.
var (
	writtenFiles = []string{"core-site.xml", "hdfs-site.xml", "yarn-site.xml", "mapred-site.xml"}
	mergedFiles  = append([]string{"resource-types.xml", "node-resources.xml"}, writtenFiles...)
)

// layout is a cluster's options once its ports are known.
type layout struct {
	Options
	ports ports
}

// managerConfig returns the user's files with the cluster's own settings over
// them. Its folder, from which queue files are read, is the user's if they gave
// one: their files stay the only copy, and a refresh sees their edits.
func (l layout) managerConfig() (*conf.Config, error) {
	dir := l.ConfDir
	if dir == "" {
		dir = l.Dir.Conf()
	}
	c, err := conf.Load(dir)
	if err != nil {
		return nil, err
	}
	l.impose(c)
	// It is kept out of the clients' files, which may become those of a real cluster.
	if _, set := c.Lookup(parcel.SharedDiskKey); !set {
		c.Set(parcel.SharedDiskKey, "true")
	}
	if l.Racks > 0 {
		c.Set("net.topology.node.switch.mapping.impl", "org.apache.hadoop.net.TableMapping")
		c.Set("net.topology.table.file.name", l.rackTable())
	}
	return c, nil
}

func (l layout) rackTable() string { return l.Dir.Path("racks.table") }

// impose sets what is the cluster's to decide, and suggests the rest.
func (l layout) impose(c *conf.Config) {
	for key, value := range l.suggested() {
		if _, set := c.Lookup(key); !set {
			c.Set(key, value)
		}
	}
	const rm, nm = "yarn.resourcemanager.", "yarn.nodemanager."
	for key, value := range map[string]string{
		"hadoop.tmp.dir":                 l.Dir.Path("tmp"),
		rm + "hostname":                  loopback,
		rm + "bind-host":                 loopback,
		rm + "ha.enabled":                "false",
		rm + "address":                   address(l.ports.Client),
		rm + "scheduler.address":         address(l.ports.Scheduler),
		rm + "resource-tracker.address":  address(l.ports.Tracker),
		rm + "admin.address":             address(l.ports.Admin),
		rm + "webapp.address":            address(l.ports.Web),
		rm + "fs.state-store.uri":        l.Dir.Path("manager"),
		nm + "hostname":                  loopback,
		nm + "bind-host":                 loopback,
		nm + "resource.memory-mb":        strconv.FormatInt(l.Node.MemoryMB, 10),
		nm + "resource.cpu-vcores":       strconv.FormatInt(l.Node.VCores, 10),
		history.AddressKey:               address(l.ports.History),
		"mapreduce.jobhistory.bind-host": loopback,
		history.DirKey:                   l.historyDir(c.Reader()),
		access.EnabledKey:                "false",
		access.AuditKey:                  l.Dir.Path("audit.log"),
	} {
		c.Set(key, value)
	}
	if l.Scheduler != "" {
		c.Set(rm+"scheduler.class", schedulerClasses[l.Scheduler])
	}
	if len(l.Node.Other) > 0 {
		c.Set("yarn.resource-types", strings.Join(slices.Sorted(maps.Keys(l.Node.Other)), ","))
		c.Set("yarn.scheduler.capacity.resource-calculator", "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator")
	}
	for name, amount := range l.Node.Other {
		c.Set(nm+"resource-type."+name, strconv.FormatInt(amount, 10))
	}
}

// historyDir is on the default file system, since Hadoop's MapReduce master fails
// at a local folder under any other. It is never a real cluster's, which we would sweep.
func (l layout) historyDir(r *conf.Reader) string {
	if defaultFS := r.String("fs.defaultFS", "file:///"); strings.HasPrefix(defaultFS, "file:") {
		return "file://" + l.Dir.Path("history")
	}
	return history.StagingDir(r) + "/history/bobbin-up"
}

func (l layout) suggested() map[string]string {
	const retryMillis = "250"
	s := map[string]string{
		"fs.defaultFS":                                      "file:///",
		"mapreduce.framework.name":                          "yarn",
		"ipc.client.connect.retry.interval":                 retryMillis,
		"yarn.resourcemanager.connect.retry-interval.ms":    retryMillis,
		"yarn.client.nodemanager-connect.retry-interval-ms": retryMillis,
	}
	if l.ConfDir != "" {
		return s // their limits hold, even those that they leave at Hadoop's defaults
	}
	s[history.StagingKey] = "file://" + l.Dir.Path("staging")
	smallest := strconv.Itoa(SmallestMB)
	s["yarn.scheduler.minimum-allocation-mb"] = smallest
	s["yarn.scheduler.maximum-allocation-mb"] = strconv.FormatInt(l.Node.MemoryMB, 10)
	s["yarn.scheduler.maximum-allocation-vcores"] = strconv.FormatInt(l.Node.VCores, 10)
	s["yarn.cluster.max-application-priority"] = "100"
	switch l.Scheduler {
	case "fair": // which gives masters half by default
		s["yarn.resource-types.memory-mb.increment-allocation"] = smallest
	case "fifo": // which does not limit masters
	default:
		s["yarn.scheduler.capacity.maximum-am-resource-percent"] = "0.5"
	}
	return s
}

// nodeConfig returns one node's configuration. It is loaded from the clients'
// folder, since that is what the node hands to containers as HADOOP_CONF_DIR.
func (l layout) nodeConfig(shared *conf.Config, i int) *conf.Config {
	const nm = "yarn.nodemanager."
	c, home := shared.Clone(), "node"+strconv.Itoa(i+1)
	c.Set(nm+"address", address(l.ports.Nodes[i].Containers))
	c.Set(nm+"webapp.address", address(l.ports.Nodes[i].Web))
	c.Set(shuffle.PortKey, "0")
	c.Set(nm+"local-dirs", l.Dir.Path(home, "local"))
	c.Set(nm+"log-dirs", l.Dir.Path(home, "logs"))
	c.Set(nm+"recovery.dir", l.Dir.Path(home, "recovery"))
	c.Set(nm+"recovery.enabled", "true")
	return c
}

// writeFiles writes the clients' folder, and the table of racks.
func (l layout) writeFiles(user *conf.Config) error {
	if err := os.MkdirAll(l.Dir.Conf(), 0o755); err != nil {
		return err
	}
	if err := l.linkUserFiles(); err != nil {
		return err
	}
	l.impose(user)
	files := map[string][]conf.Property{}
	for _, p := range user.All() {
		files[conf.SiteFile(p.Key)] = append(files[conf.SiteFile(p.Key)], p)
	}
	for _, name := range writtenFiles {
		if err := conf.WriteFile(filepath.Join(l.Dir.Conf(), name), files[name]); err != nil {
			return err
		}
	}
	if l.Racks == 0 {
		return nil
	}
	var table []byte
	for i, node := range l.ports.Nodes {
		table = fmt.Appendf(table, "%s /rack%d\n", address(node.Containers), i%l.Racks+1)
	}
	return os.WriteFile(l.rackTable(), table, 0o644)
}

// linkUserFiles shows clients the user's other files, such as log4j.properties, in
// place of the links of an earlier start. It replaces no real file.
func (l layout) linkUserFiles() error {
	old, err := os.ReadDir(l.Dir.Conf())
	for _, entry := range old {
		if entry.Type() == fs.ModeSymlink {
			err = errors.Join(err, os.Remove(filepath.Join(l.Dir.Conf(), entry.Name())))
		}
	}
	if err != nil || l.ConfDir == "" {
		return err
	}
	theirs, err := os.ReadDir(l.ConfDir)
	for _, entry := range theirs {
		// A folder might hold the cluster's own, and a client that copies the
		// configuration would then never finish.
		if entry.IsDir() || slices.Contains(mergedFiles, entry.Name()) {
			continue
		}
		if e := os.Symlink(filepath.Join(l.ConfDir, entry.Name()), filepath.Join(l.Dir.Conf(), entry.Name())); !errors.Is(e, fs.ErrExist) {
			err = errors.Join(err, e)
		}
	}
	return err
}
