//go:build compat

package compat

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/load"
)

// resourceManager is a running ResourceManager, Hadoop's or Bobbin's. It has no
// nodes and no applications but those of its driver.
type resourceManager struct {
	*load.Driver
	name    string
	web     string // a URL
	tracker string // the address for nodes
	process *os.Process
	exited  <-chan struct{}
}

// archiveClasses guards Java's archive of the ResourceManager's parsed classes,
// which spares each start after the first much of its work.
var archiveClasses sync.Once

// startHadoop starts Hadoop's own ResourceManager with the configuration in a folder.
func startHadoop(t *testing.T, folder string) *resourceManager {
	t.Helper()
	archive := filepath.Join(scratch, "resourcemanager.jsa")
	archiveClasses.Do(func() {
		m := startHadoopWith(t, testdata(t, "sharing", "capacity-percent"), "-XX:ArchiveClassesAtExit="+archive)
		must(t, m.process.Signal(syscall.SIGTERM))
		<-m.exited
	})
	return startHadoopWith(t, folder, "-XX:SharedArchiveFile="+archive)
}

func startHadoopWith(t *testing.T, folder, javaOption string) *resourceManager {
	t.Helper()
	return startManager(t, "Hadoop", folder, func(confDir string) *exec.Cmd {
		// With a hosts file of its own, Java asks no name server about hollow nodes.
		self, err := os.Hostname()
		must(t, err)
		hosts := filepath.Join(confDir, "hosts")
		must(t, os.WriteFile(hosts, []byte("127.0.0.1 localhost "+self+"\n"), 0o644))
		// The last class path counts. An archive needs the jars to come before any folder.
		classPath := strings.Join([]string{hadoopJars(), confDir, testdata(t, "java")}, ":")
		return command(t, "java", append(javaOptions(t, confDir), javaOption, "-Xms256m", "-Djdk.net.hosts.file="+hosts,
			"-cp", classPath, "org.apache.hadoop.yarn.server.resourcemanager.ResourceManager")...)
	})
}

// startBobbin starts `bobbin resourcemanager` with the configuration in a folder.
func startBobbin(t *testing.T, folder string) *resourceManager {
	t.Helper()
	return startManager(t, "Bobbin", folder, func(confDir string) *exec.Cmd {
		return command(t, bobbinPath(), "resourcemanager", "--conf", confDir)
	})
}

func startManager(t *testing.T, name, folder string, daemon func(confDir string) *exec.Cmd) *resourceManager {
	t.Helper()
	dir := t.TempDir()
	at := conf.Addresses{Client: freeAddress(), Scheduler: freeAddress(), Tracker: freeAddress(), Admin: freeAddress(), Web: freeAddress()}
	cmd := daemon(configure(t, dir, folder, at))
	var log bytes.Buffer
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &log, &log
	must(t, cmd.Start())
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = cmd.Wait() // it reports the kill that ends the test
	}()
	m := &resourceManager{Driver: load.New(at), name: name, web: "http://" + at.Web, tracker: at.Tracker, process: cmd.Process, exited: exited}
	t.Cleanup(func() {
		<-exited
		if t.Failed() {
			t.Logf("the end of %s's log:\n%s", name, log.Bytes()[max(log.Len()-4000, 0):])
		}
		must(t, m.Close())
	})

	eventually(t, func() error {
		select {
		case <-exited:
			t.Fatalf("%s's ResourceManager has ended: %v", name, cmd.ProcessState)
		default:
		}
		// Both say so only when every port is open.
		body, err := getJSON[struct{ ClusterInfo struct{ HAState string } }](m.web, "/info")
		if err == nil && body.ClusterInfo.HAState != "ACTIVE" {
			err = fmt.Errorf("%s's ResourceManager is %s", name, body.ClusterInfo.HAState)
		}
		return err
	})
	return m
}

type managerMetrics struct {
	ActiveNodes int
	// Hadoop answers a call before it acts on it. These count what it has yet to act on.
	RMEventQueueSize, SchedulerEventQueueSize int
}

func (m *resourceManager) metrics() (managerMetrics, error) {
	body, err := getJSON[struct{ ClusterMetrics managerMetrics }](m.web, "/metrics")
	return body.ClusterMetrics, err
}

// configure copies a folder's files into dir, adds the keys that keep a manager
// on loopback and inside dir, and returns the copy.
func configure(t *testing.T, dir, folder string, at conf.Addresses) (confDir string) {
	t.Helper()
	confDir = filepath.Join(dir, "conf")
	must(t, os.CopyFS(confDir, os.DirFS(folder)))
	addProperties(t, filepath.Join(confDir, "core-site.xml"), map[string]string{
		"hadoop.tmp.dir":                dir,
		"hadoop.security.group.mapping": "org.apache.hadoop.security.NullGroupsMapping",
	})
	addProperties(t, filepath.Join(confDir, "yarn-site.xml"), map[string]string{
		"yarn.resourcemanager.hostname":                 "127.0.0.1",
		"yarn.resourcemanager.address":                  at.Client,
		"yarn.resourcemanager.scheduler.address":        at.Scheduler,
		"yarn.resourcemanager.resource-tracker.address": at.Tracker,
		"yarn.resourcemanager.admin.address":            at.Admin,
		"yarn.resourcemanager.webapp.address":           at.Web,
		"yarn.node-labels.fs-store.root-dir":            "file://" + dir + "/labels",
		"yarn.node-attribute.fs-store.root-dir":         "file://" + dir + "/attributes",

		// Hadoop then places containers only in answer to heartbeats, and with fresh
		// fair shares, so that a test can see when it has nothing left to do.
		"yarn.scheduler.capacity.schedule-asynchronously.enable": "false",
		"yarn.scheduler.fair.update-interval-ms":                 "10",
	})
	return confDir
}

// addProperties adds to a file of Hadoop's, which it creates if need be.
func addProperties(t *testing.T, path string, properties map[string]string) {
	t.Helper()
	const end = "</configuration>"
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		text, err = []byte("<configuration>\n"+end), nil
	}
	must(t, err)
	var added bytes.Buffer
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		fmt.Fprintf(&added, "<property><name>%s</name><value>", key)
		must(t, xml.EscapeText(&added, []byte(properties[key])))
		added.WriteString("</value></property>\n")
	}
	must(t, os.WriteFile(path, bytes.Replace(text, []byte(end), append(added.Bytes(), end...), 1), 0o644))
}

// Ports are taken in turn from below the range that the kernel hands out, so
// nothing else in these tests can take one between its choice and its use.
var (
	firstPort  = 10_000 + rand.Int32N(20_000)
	portsTried atomic.Int32
)

func freeAddress() string {
	for {
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", firstPort+portsTried.Add(1))); err == nil {
			defer listener.Close()
			return listener.Addr().String()
		} else if portsTried.Load() > 2000 {
			panic(err)
		}
	}
}
