//go:build compat

package compat

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/storage"
)

// store is a running HDFS or S3 server. It ends with the test.
type store struct {
	url        string            // of its root, with no slash at the end
	properties map[string]string // what its clients need
	conf       string            // a folder of site files that hold those, fit for `bobbin up --conf`
}

func newStore(t *testing.T, url string, properties map[string]string) *store {
	s := &store{url: url, properties: properties, conf: t.TempDir()}
	s.writeSites(t, s.conf, nil)
	return s
}

func (s *store) writeSites(t *testing.T, dir string, more map[string]string) {
	core, hdfs := map[string]string{}, map[string]string{}
	all := maps.Clone(s.properties)
	maps.Copy(all, more)
	for key, value := range all {
		if strings.HasPrefix(key, "dfs.") {
			hdfs[key] = value
		} else {
			core[key] = value
		}
	}
	addProperties(t, filepath.Join(dir, "core-site.xml"), core)
	addProperties(t, filepath.Join(dir, "hdfs-site.xml"), hdfs)
}

// path resolves a location as the current user, who is HDFS's superuser. The
// settings are pairs of a key and a value, such as "dfs.blocksize", "64k".
func (s *store) path(t *testing.T, location string, settings ...string) storage.Path {
	t.Helper()
	p, err := s.mounts(t, username(t), settings...).Resolve(t.Context(), location)
	must(t, err)
	return p
}

func username(t *testing.T) string {
	t.Helper()
	me, err := user.Current()
	must(t, err)
	return me.Username
}

func (s *store) mounts(t *testing.T, user string, settings ...string) *storage.Mounts {
	t.Helper()
	config, err := conf.Load(s.conf)
	must(t, err)
	for i := 0; i < len(settings); i += 2 {
		config.Set(settings[i], settings[i+1])
	}
	mounts := storage.NewMounts(config, user)
	t.Cleanup(func() { must(t, mounts.Close()) })
	return mounts
}

// serve starts a server, and shows the end of its log if the test fails.
func serve(t *testing.T, name string, cmd *exec.Cmd) {
	t.Helper()
	var log bytes.Buffer
	cmd.Stderr = &log
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // it reports the kill that ends the test
		if t.Failed() {
			t.Logf("the end of %s's log:\n%s", name, log.Bytes()[max(log.Len()-4000, 0):])
		}
	})
}

// hdfsCluster is Hadoop's own NameNodes and DataNodes, in one JVM.
type hdfsCluster struct {
	*store
	hosts []string // of the DataNodes: 127.0.0.2 and up

	orders  io.Writer
	answers *bufio.Reader
}

// startHDFS starts a NameNode, and a DataNode for each rack given, as in "/r1", "/r1", "/r2".
// It is fs.defaultFS, and keeps one copy of each block unless a client sets dfs.replication.
func startHDFS(t *testing.T, racks ...string) *hdfsCluster {
	t.Helper()
	url := "hdfs://" + freeAddress()
	return startDFS(t, url, racks, map[string]string{"dfs.namenode.http-address": freeAddress()})
}

// startNameservice is startHDFS with two NameNodes, nn1 and nn2, both on standby.
func startNameservice(t *testing.T, racks ...string) *hdfsCluster {
	t.Helper()
	return startDFS(t, "hdfs://pair", racks, map[string]string{
		"dfs.nameservices":                        "pair",
		"dfs.ha.namenodes.pair":                   "nn1,nn2",
		"dfs.namenode.rpc-address.pair.nn1":       freeAddress(),
		"dfs.namenode.rpc-address.pair.nn2":       freeAddress(),
		"dfs.namenode.http-address.pair.nn1":      freeAddress(),
		"dfs.namenode.http-address.pair.nn2":      freeAddress(),
		"dfs.client.failover.proxy.provider.pair": "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider",
	})
}

func startDFS(t *testing.T, url string, racks []string, properties map[string]string) *hdfsCluster {
	t.Helper()
	properties["fs.defaultFS"], properties["dfs.replication"] = url, "1"
	c, dir := &hdfsCluster{store: newStore(t, url, properties)}, t.TempDir()

	// With a hosts file of its own, Java asks no name server about these addresses.
	self, err := os.Hostname()
	must(t, err)
	hosts, table := "127.0.0.1 localhost "+self+"\n", ""
	for i, rack := range racks {
		c.hosts = append(c.hosts, fmt.Sprint("127.0.0.", i+2))
		table += c.hosts[i] + " " + rack + "\n"
	}
	must(t, os.WriteFile(filepath.Join(dir, "hosts"), []byte(hosts), 0o644))
	must(t, os.WriteFile(filepath.Join(dir, "racks"), []byte(table), 0o644))
	for _, pages := range []string{"hdfs", "datanode", "static"} { // which the jars lack, and the web servers look for
		must(t, os.MkdirAll(filepath.Join(dir, "webapps", pages), 0o755))
	}
	c.writeSites(t, dir, map[string]string{
		"hadoop.tmp.dir":                                       dir,
		"hadoop.security.group.mapping":                        "org.apache.hadoop.security.NullGroupsMapping",
		"net.topology.node.switch.mapping.impl":                "org.apache.hadoop.net.TableMapping",
		"net.topology.table.file.name":                         filepath.Join(dir, "racks"),
		"dfs.namenode.datanode.registration.ip-hostname-check": "false",
		"dfs.namenode.fs-limits.min-block-size":                "512",
		"dfs.namenode.redundancy.considerLoad":                 "false",
		"dfs.heartbeat.interval":                               "1s",
	})

	cmd := commandUntil(t.Context(), "java", append(javaOptions(t, dir),
		append([]string{"-Djdk.net.hosts.file=" + filepath.Join(dir, "hosts"), "-Xmx512m", "Dfs", dir}, c.hosts...)...)...)
	c.orders, err = cmd.StdinPipe()
	must(t, err)
	answers, err := cmd.StdoutPipe()
	must(t, err)
	c.answers = bufio.NewReader(answers)
	serve(t, "HDFS", cmd)
	c.awaitOK(t)
	return c
}

// order has the cluster "activate" a NameNode, or "stop" one or the DataNode at a host.
func (c *hdfsCluster) order(t *testing.T, verb, name string) {
	t.Helper()
	_, err := fmt.Fprintln(c.orders, verb, name)
	must(t, err)
	c.awaitOK(t)
}

func (c *hdfsCluster) awaitOK(t *testing.T) {
	t.Helper()
	if answer, err := c.answers.ReadString('\n'); answer != "ok\n" {
		t.Fatalf("HDFS said %q: %v", answer, err)
	}
}

const s3Bucket, s3AccessKey, s3SecretKey = "data", "compat-access-key", "compat-secret-key"

// startS3 starts SeaweedFS with one empty bucket. It does not set fs.defaultFS.
func startS3(t *testing.T) *store {
	t.Helper()
	dir, endpoint := t.TempDir(), freeAddress()
	identities := fmt.Sprintf(`{"identities": [{"name": "compat", "actions": ["Admin", "Read", "Write", "List"],
		"credentials": [{"accessKey": %q, "secretKey": %q}]}]}`, s3AccessKey, s3SecretKey)
	must(t, os.WriteFile(filepath.Join(dir, "identities.json"), []byte(identities), 0o600))
	port := func(address string) string {
		_, port, err := net.SplitHostPort(address)
		must(t, err)
		return port
	}
	args := []string{
		"server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none",
		"-master.volumeSizeLimitMB=1024", "-volume.max=64", "-volume.minFreeSpace=64MiB", "-filer", "-filer.localSocket=filer.sock",
		"-s3", "-s3.ip.bind=127.0.0.1", "-s3.port=" + port(endpoint), "-s3.port.iceberg=0", "-s3.iam=false",
		"-s3.localSocket=s3.sock", "-s3.config=identities.json",
	}
	for _, part := range []string{"master", "volume", "filer", "s3"} {
		if part != "s3" {
			args = append(args, "-"+part+".port="+port(freeAddress()))
		}
		grpc := port(freeAddress())
		args = append(args, "-"+part+".port.grpc="+grpc)
		t.Cleanup(func() { os.Remove("/tmp/seaweedfs-" + part + "-grpc-" + grpc + ".sock") }) // no flag moves it
	}
	cmd := commandUntil(t.Context(), filepath.Join(peers, "seaweedfs", "env", "bin", "weed"), args...)
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "TMPDIR=" + dir}
	serve(t, "SeaweedFS", cmd)

	s := newStore(t, "s3a://"+s3Bucket, map[string]string{
		"fs.s3a.endpoint":          "http://" + endpoint,
		"fs.s3a.endpoint.region":   "us-east-1",
		"fs.s3a.path.style.access": "true",
		"fs.s3a.access.key":        s3AccessKey,
		"fs.s3a.secret.key":        s3SecretKey,
	})
	client, ctx := s3Client(t, s), context.Background()
	eventually(t, func() error { return client.MakeBucket(ctx, s3Bucket, minio.MakeBucketOptions{}) })
	// The first write waits for the volume server.
	eventually(t, func() error {
		_, err := client.Client.PutObject(ctx, s3Bucket, "ready", strings.NewReader("?"), 1, minio.PutObjectOptions{})
		return err
	})
	must(t, client.RemoveObject(ctx, s3Bucket, "ready", minio.RemoveObjectOptions{}))
	return s
}

// s3Client reaches the server without Bobbin's code.
func s3Client(t *testing.T, s *store) *minio.Core {
	t.Helper()
	client, err := minio.NewCore(strings.TrimPrefix(s.properties["fs.s3a.endpoint"], "http://"),
		&minio.Options{Creds: credentials.NewStaticV4(s3AccessKey, s3SecretKey, ""), Region: "us-east-1", MaxRetries: 1})
	must(t, err)
	return client
}
