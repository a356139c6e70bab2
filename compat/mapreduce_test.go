//go:build compat

package compat

import (
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/bobbin-cluster/bobbin/appmaster"
	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
	"github.com/bobbin-cluster/bobbin/internal/storage"
)

func putText(t *testing.T, p storage.Path, text string) {
	t.Helper()
	w, err := p.FS.Create(t.Context(), p.Path)
	must(t, err)
	_, err = io.WriteString(w, text)
	must(t, err)
	must(t, w.Close())
}

// wantFolder compares what is directly in a folder, by name. A folder inside it counts as empty.
func wantFolder(t *testing.T, dir storage.Path, want map[string]string) {
	t.Helper()
	files, err := dir.FS.List(t.Context(), dir.Path)
	must(t, err)
	got := map[string]string{}
	for _, file := range files {
		var data []byte
		if !file.Dir {
			r, err := dir.FS.Open(t.Context(), file.Path, 0)
			must(t, err)
			data, err = io.ReadAll(r)
			must(t, err)
			must(t, r.Close())
		}
		got[path.Base(file.Path)] = string(data)
	}
	if !maps.Equal(got, want) {
		t.Fatalf("%v holds %q, want %q", dir, got, want)
	}
}

// The cluster stages on HDFS, and knows nothing of S3: the jobs bring its address, and its keys in their environment.
func TestNativeMapReduceOnStores(t *testing.T) {
	h, s3 := startHDFS(t, "/r1"), startS3(t)
	c := up(t, "--conf", h.conf)
	roots := map[string]storage.Path{"hdfs": h.path(t, "/data", "dfs.blocksize", "4k"), "s3": s3.path(t, s3.url+"/data")}
	for _, root := range roots {
		putText(t, root.Join("in", "words"), strings.Repeat("to be or\nnot to be\n", 500))
	}
	script := filepath.Join(t.TempDir(), "fail.sh")
	must(t, os.WriteFile(script, []byte("#!/bin/sh\ncat; test $mapreduce_task_partition = 0\n"), 0o755))
	job := func(t *testing.T, wantCode int, args ...string) string {
		t.Helper()
		cmd := c.bobbin(t, append(append([]string{"mapreduce"}, args...),
			"-D", "fs.s3a.endpoint="+s3.properties["fs.s3a.endpoint"], "-D", "fs.s3a.endpoint.region=us-east-1")...)
		cmd.Env = append(cmd.Env, "AWS_ACCESS_KEY_ID="+s3AccessKey, "AWS_SECRET_ACCESS_KEY="+s3SecretKey)
		return run(t, wantCode, cmd).stderr
	}
	for from, to := range map[string]string{"hdfs": "s3", "s3": "hdfs"} {
		t.Run(from+" to "+to, func(t *testing.T) {
			in, out := roots[from].Join("in").String(), roots[to].Join("out")
			wantText(t, job(t, 0, "wordcount", in, out.Join("uber").String()), "uber mode : true")
			wantFolder(t, out.Join("uber"), map[string]string{"_SUCCESS": "", "part-00000": "be\t1000\nnot\t500\nor\t500\nto\t1000\n"})

			wantText(t, job(t, 0, "wordcount", "-D", "mapreduce.job.reduces=2", in, out.Join("two").String()), "uber mode : false")
			wantFolder(t, out.Join("two"), map[string]string{"_SUCCESS": "", "part-00000": "be\t1000\nnot\t500\nor\t500\nto\t1000\n", "part-00001": ""})
			wantText(t, job(t, 1, "wordcount", in, out.Join("two").String()), "already exists")

			wantText(t, job(t, 1, "streaming", "-input", in, "-output", out.Join("failed").String(), "-mapper", "cat",
				"-file", script, "-reducer", "fail.sh", "-numReduceTasks", "2"), "reduce 1 failed 4 times")
			wantFolder(t, out, map[string]string{"uber": "", "two": ""})
			wantFolder(t, h.path(t, "/tmp/hadoop-yarn/staging/"+username(t)+"/.staging"), nil)
		})
	}
}

// startBeside starts a manager, and a node at the address of each DataNode.
func startBeside(t *testing.T, h *hdfsCluster, racks []string) *cluster {
	t.Helper()
	const rm, nm = "yarn.resourcemanager.", "yarn.nodemanager."
	table, tableText := filepath.Join(t.TempDir(), "racks"), ""
	for i, host := range h.hosts {
		tableText += host + " " + racks[i] + "\n"
	}
	must(t, os.WriteFile(table, []byte(tableText), 0o644))
	shared := map[string]string{
		"net.topology.node.switch.mapping.impl": "org.apache.hadoop.net.TableMapping",
		"net.topology.table.file.name":          table,
		"yarn.scheduler.minimum-allocation-mb":  "128",
		nm + "resource.memory-mb":               "4096",
		"mapreduce.shuffle.port":                "0",
		"mapreduce.map.memory.mb":               "128",
		"mapreduce.map.speculative":             "false",
		"mapreduce.job.ubertask.enable":         "false",

		"yarn.scheduler.capacity.maximum-am-resource-percent": "1",
	}
	for _, port := range []string{"address", "scheduler.address", "resource-tracker.address", "admin.address", "webapp.address"} {
		shared[rm+port] = freeAddress()
	}
	maps.Copy(shared, nodetest.OneTenant())
	daemon := func(name string, own map[string]string) string {
		dir := nodetest.NodeDir(t)
		maps.Copy(own, shared)
		own["hadoop.tmp.dir"] = dir
		h.writeSites(t, dir, own)
		serve(t, name, command(t, bobbinPath(), name, "--conf", dir))
		return dir
	}
	c := &cluster{conf: daemon("resourcemanager", map[string]string{}), web: "http://" + shared[rm+"webapp.address"]}
	for _, host := range h.hosts {
		daemon("nodemanager", map[string]string{nm + "hostname": host, nm + "webapp.address": host + ":0"})
	}
	c.awaitIdle(t, len(h.hosts))
	return c
}

// awaitIdle waits for a cluster of so many nodes to be idle.
func (c *cluster) awaitIdle(t *testing.T, nodes int) {
	t.Helper()
	type metrics struct{ ActiveNodes, AllocatedMB int }
	eventually(t, func() error {
		if body, err := getJSON[struct{ ClusterMetrics metrics }](c.web, "/metrics"); body.ClusterMetrics != (metrics{nodes, 0}) {
			return fmt.Errorf("%+v: %w", body, err)
		}
		return nil
	})
}

// fill takes all of a node's memory, until the test ends.
func (c *cluster) fill(t *testing.T, host string) {
	t.Helper()
	yarn, err := client.Open(client.Config{ConfDir: c.conf})
	must(t, err)
	t.Cleanup(yarn.Close)
	app, err := yarn.Submit(t.Context(), client.Application{Name: "filler", Unmanaged: true})
	must(t, err)
	filler, err := appmaster.Register(t.Context(), appmaster.Config{ConfDir: c.conf, Unmanaged: app})
	must(t, err)
	t.Cleanup(filler.Close)
	_, err = filler.Ask(appmaster.Request{Size: client.Resources{MemoryMB: 4096}, Count: 1, Hosts: []string{host}, Strict: true})
	must(t, err)
	event, err := filler.Next(t.Context())
	if _, granted := event.(appmaster.Granted); !granted {
		t.Fatalf("the filler got %+v, %v", event, err)
	}
}

func TestNativeMapReduceLocality(t *testing.T) {
	racks := []string{"/r1", "/r1", "/r2"}
	h := startHDFS(t, racks...)
	c := startBeside(t, h, racks)
	wantMaps := func(in, out, locality string) {
		t.Helper()
		log := run(t, 0, c.bobbin(t, "mapreduce", "wordcount", "-D", "bobbin.mapreduce.combine-small-files=false", in, out)).stderr
		count := func(name string) (n int) {
			if match := regexp.MustCompile(`\t` + name + ` map tasks=(\d+)`).FindStringSubmatch(log); match != nil {
				n, _ = strconv.Atoi(match[1])
			}
			return n
		}
		t.Logf("%d of %d maps were %s", count(locality), count("Launched"), locality)
		if count("Launched") == 0 || 100*count(locality) < 95*count("Launched") {
			t.Fatal(log)
		}
	}

	// Each file has one block, and each block one copy.
	var onFirst []string
	for i := range 60 {
		p := h.path(t, fmt.Sprint("/in/", i))
		putText(t, p, "to be or not to be\n")
		info, err := p.FS.Stat(t.Context(), p.Path)
		must(t, err)
		blocks, err := p.FS.Blocks(t.Context(), info)
		must(t, err)
		if blocks[0].Hosts[0] == h.hosts[0] && len(onFirst) < 20 {
			onFirst = append(onFirst, path.Base(p.Path))
		}
	}
	wantMaps("/in", "/idle", "Data-local")

	c.awaitIdle(t, len(racks))
	c.fill(t, h.hosts[0])
	wantMaps("/in/{"+strings.Join(onFirst, ",")+"}", "/full", "Rack-local")
}
