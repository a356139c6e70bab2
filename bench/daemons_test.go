//go:build bench && linux

package bench

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
)

// system is whose daemons run.
type system int

const (
	bobbin system = iota
	hadoop
)

// inTurn measures Hadoop, and then Bobbin.
func inTurn[T any](measure func(system) T) (ours, theirs T) {
	if !*alone {
		theirs = measure(hadoop)
	}
	return measure(bobbin), theirs
}

const (
	// quickJVM starts soonest and holds least. It is for whatever does little work.
	quickJVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -Xms16m"
	// strongJVM is for a manager under load.
	strongJVM = "-XX:+UseParallelGC -XX:-UsePerfData -Xms6g -Xmx6g -Xmn3g -XX:+UseTransparentHugePages"

	// patience bounds every wait.
	patience = 5 * time.Minute
)

// These are the defaults, which are free since the network is the benchmark's own.
var addresses = conf.Addresses{Client: "127.0.0.1:8032", Scheduler: "127.0.0.1:8030", Tracker: "127.0.0.1:8031", Admin: "127.0.0.1:8033"}

type properties = map[string]string

// cluster is the daemons of one system, each in a process of its own.
type cluster struct {
	*row
	system        system
	dir           string
	manager, node *exec.Cmd
	client        *ipc.Client
	stop          func()
}

// newCluster writes the files of a cluster that is yet to start. Both systems get
// the same, but for what [hadoopAtItsBest] adds. The caller's properties come last.
func (r *row) newCluster(s system, own properties) *cluster {
	dir, err := os.MkdirTemp(nodetest.NodeDir(r), "")
	r.must(err)
	c := &cluster{row: r, system: s, dir: dir, client: ipc.NewClient(addresses.Client, ipc.ClientOptions{User: "root"})}
	c.stop = sync.OnceFunc(c.end)
	r.Cleanup(c.stop)

	jars := filepath.Join(r.peers, "hadoop", "*")
	all := properties{
		"hadoop.tmp.dir":                                      dir,
		"hadoop.security.group.mapping":                       "org.apache.hadoop.security.NullGroupsMapping",
		"ipc.client.connect.retry.interval":                   "250",
		"yarn.resourcemanager.connect.retry-interval.ms":      "250",
		"yarn.resourcemanager.hostname":                       "127.0.0.1",
		"yarn.nodemanager.hostname":                           "127.0.0.1",
		"yarn.nodemanager.log-dirs":                           dir + "/logs",
		"yarn.nodemanager.resource.memory-mb":                 "12288",
		"yarn.nodemanager.resource.cpu-vcores":                "16",
		"yarn.scheduler.minimum-allocation-mb":                "128",
		"yarn.scheduler.capacity.maximum-am-resource-percent": "0.5",
		"yarn.scheduler.capacity.root.queues":                 "default",
		"yarn.scheduler.capacity.root.default.capacity":       "100",
		"yarn.application.classpath":                          strings.Join([]string{c.conf(), jars, r.peers + "/examples/*"}, ","),
		"yarn.app.mapreduce.am.staging-dir":                   dir + "/staging",
		"mapreduce.application.classpath":                     jars,
		"mapreduce.framework.name":                            "yarn",
	}
	if s == hadoop {
		maps.Copy(all, hadoopAtItsBest(dir))
	} else {
		maps.Copy(all, nodetest.OneTenant())
	}
	maps.Copy(all, own)

	files := map[string][]conf.Property{}
	for _, key := range slices.Sorted(maps.Keys(all)) {
		file := conf.SiteFile(key)
		if strings.HasPrefix(key, "yarn.scheduler.capacity.") {
			file = "capacity-scheduler.xml"
		}
		if all[key] != "" { // which is how the caller takes one away
			files[file] = append(files[file], conf.Property{Key: key, Value: all[key]})
		}
	}
	r.must(os.Mkdir(c.conf(), 0o755))
	for name, list := range files {
		r.must(conf.WriteFile(filepath.Join(c.conf(), name), list))
	}
	return c
}

const asyncKey = "yarn.scheduler.capacity.schedule-asynchronously.enable"

// hadoopAtItsBest also leaves Hadoop's recovery off, which Bobbin's is not.
func hadoopAtItsBest(dir string) properties {
	return properties{
		"yarn.scheduler.capacity.per-node-heartbeat.maximum-offswitch-assignments": "100",
		asyncKey: "true",
		"yarn.scheduler.capacity.per-node-heartbeat.multiple-assignments-enabled": "true",
		"yarn.scheduler.fair.assignmultiple":                                      "true",
		"yarn.resourcemanager.nodemanagers.heartbeat-interval-ms":                 "100",
		"yarn.nodemanager.vmem-check-enabled":                                     "false",
		"yarn.nodemanager.aux-services":                                           "mapreduce_shuffle",
		"yarn.node-attribute.fs-store.root-dir":                                   "file://" + dir + "/attributes",
		"ipc.client.idlethreshold":                                                "100000", // or it hangs up on nodes while the others register
		"ipc.server.listen.queue.size":                                            "4096",
	}
}

func (c *cluster) conf() string { return filepath.Join(c.dir, "conf") }

// start starts a manager and a node at once, and waits until the node has registered.
func (c *cluster) start() *cluster {
	c.manager = c.daemon("resourcemanager", "ResourceManager", quickJVM)
	c.node = c.daemon("nodemanager", "NodeManager", quickJVM)
	c.awaitNodes(1)
	return c
}

// startManager starts a manager for hollow nodes.
func (c *cluster) startManager() *cluster {
	c.manager = c.daemon("resourcemanager", "ResourceManager", strongJVM)
	c.awaitNodes(0)
	return c
}

func (c *cluster) daemon(name, class, jvm string) *exec.Cmd {
	cmd := c.command(c.binary, name)
	if c.system == hadoop {
		cmd = c.java(jvm, "org.apache.hadoop.yarn.server."+name+"."+class)
	}
	log, err := os.Create(filepath.Join(c.dir, name+".log"))
	c.must(err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	c.must(cmd.Start())
	return cmd
}

// command returns a command that finds this cluster.
func (c *cluster) command(name string, args ...string) *exec.Cmd {
	java, err := exec.LookPath("java")
	c.must(err)
	java, err = filepath.EvalSymlinks(java)
	c.must(err)
	cmd := exec.Command(name, args...)
	cmd.Env = append(os.Environ(), "YARN_CONF_DIR=", "HADOOP_CONF_DIR="+c.conf(), "JAVA_HOME="+strings.TrimSuffix(java, "/bin/java"))
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

// java returns a command that runs one of Hadoop's classes, and logs only warnings.
func (c *cluster) java(jvm, class string, args ...string) *exec.Cmd {
	// With a hosts file of its own, Java asks no name server about hollow nodes.
	self, err := os.Hostname()
	c.must(err)
	hosts := filepath.Join(c.dir, "hosts")
	c.must(os.WriteFile(hosts, []byte("127.0.0.1 localhost "+self+"\n"), 0o644))
	return c.command("java", slices.Concat(strings.Fields(jvm), []string{
		"--add-opens=java.base/java.lang=ALL-UNNAMED", "-Djava.io.tmpdir=" + c.dir, "-Duser.home=" + c.dir, "-Djdk.net.hosts.file=" + hosts,
		"-Dlog4j.configuration=file:" + filepath.Join(c.root, "compat", "testdata", "java", "log4j.properties"),
		"-cp", strings.Join([]string{c.conf(), c.peers + "/hadoop/*", c.peers + "/examples/*"}, ":"), class,
	}, args)...)
}

func (c *cluster) awaitNodes(want int) {
	c.await("the nodes have registered", func() bool {
		answer, err := rpc.GetClusterMetrics.Call(c.Context(), c.client, &yarnpb.GetClusterMetricsRequest{})
		return err == nil && int(answer.GetClusterMetrics().GetNumNodeManagers()) == want
	})
}

// await asks ever less often, so that it adds at most a fiftieth to a time, and takes little from those who are timed.
func (c *cluster) await(what string, happened func() bool) {
	for began := time.Now(); !happened(); time.Sleep(time.Since(began) / 50) {
		if time.Since(began) > patience {
			c.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (c *cluster) daemons() []*exec.Cmd {
	return slices.DeleteFunc([]*exec.Cmd{c.node, c.manager}, func(cmd *exec.Cmd) bool { return cmd == nil })
}

// cpu returns the time that the daemons have used, without their children's.
func (c *cluster) cpu() (total time.Duration) {
	for _, cmd := range c.daemons() {
		total += c.cpuOf(cmd.Process.Pid)
	}
	return total
}

func (r *row) cpuOf(pid int) time.Duration {
	var used unix.Timespec
	r.must(unix.ClockGettime(^int32(pid)<<3|2, &used)) // as clock_getcpuclockid(3) names a process's clock
	return time.Duration(used.Nano())
}

// end lets a node stop its containers before the manager goes.
func (c *cluster) end() {
	if c.node != nil && !c.Failed() {
		c.await("the applications have ended", func() bool {
			return !slices.ContainsFunc(c.applications(), func(a *yarnpb.ApplicationReport) bool {
				return a.GetAppResourceUsage().GetNumUsedContainers() > 0
			})
		})
	}
	c.client.Close()
	for _, cmd := range c.daemons() {
		signal := syscall.SIGTERM
		if c.system == hadoop && !c.Failed() {
			signal = syscall.SIGKILL // nothing runs, and it would take ten seconds to find that out
		}
		_ = cmd.Process.Signal(signal) // it may have failed by itself
		_ = cmd.Wait()                 // it reports the signal
	}
	if logs, _ := filepath.Glob(c.dir + "/*manager.log"); c.Failed() {
		masters, _ := filepath.Glob(c.dir + "/logs/*/*_01_000001/syslog")
		for _, log := range append(logs, masters...) {
			c.Logf("the end of %s:\n%s", log, tail(c.read(log)))
		}
	}
}

func (c *cluster) applications() []*yarnpb.ApplicationReport {
	answer, err := rpc.GetApplications.Call(c.Context(), c.client, &yarnpb.GetApplicationsRequest{})
	c.must(err)
	return answer.GetApplications()
}
