//go:build compat

package compat

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// TestThreeEnginesShareACluster gives Spark, Flink and Hadoop's MapReduce a quarter of a cluster each, and
// has each ask for more. The last quarter stays idle, so that nothing but its share holds an engine back.
func TestThreeEnginesShareACluster(t *testing.T) {
	isolate(t, func(t *testing.T) {
		const shareMB, prefix = 3072, "yarn.scheduler.capacity."
		keys := map[string]string{prefix + "root.queues": "spark,flink,mapreduce,default", prefix + "maximum-am-resource-percent": "1", prefix + "user-limit-factor": "10"}
		for queue := range strings.SplitSeq(keys[prefix+"root.queues"], ",") {
			keys[prefix+"root."+queue+".capacity"], keys[prefix+"root."+queue+".maximum-capacity"] = "25", "25"
		}
		own := t.TempDir()
		addProperties(t, filepath.Join(own, "capacity-scheduler.xml"), keys)
		j := startJavaJobs(t, localFolder(t), "--conf", own, "--nodes", "4")
		peaks := watchQueues(t, j.cluster)

		g := gate(t.TempDir())
		run(t, 0, newFlink(t, "flink").application(t, j.cluster, g, "yarn.application.queue=flink", "slotmanager.number-of-slots.min=4"))
		// Its master takes 2048 MB, which leaves room for one map of the two.
		words := j.start(t, "words", "mapreduce.job.queuename=mapreduce", "words.gate="+string(g),
			"mapreduce.job.reduce.slowstart.completedmaps=1", "yarn.app.mapreduce.am.staging-dir="+t.TempDir())
		mark := filepath.Join(t.TempDir(), "job")
		spark := sparkJob{mode: "cluster", mishap: "pause", args: []string{mark}, conf: []string{
			"spark.yarn.queue=spark", "spark.dynamicAllocation.enabled=true", "spark.dynamicAllocation.shuffleTracking.enabled=true",
			"spark.dynamicAllocation.minExecutors=4", "spark.scheduler.minRegisteredResourcesRatio=0.5",
		}}
		awaitSpark := background(t, spark.submit(t, j.cluster))

		// All three now stand still, each with its share and a wish for more.
		g.await(t, 2)
		eventually(t, func() error { _, err := os.Stat(mark + ".paused"); return err })
		want := map[string]int{"root.spark": shareMB, "root.flink": shareMB, "root.mapreduce": shareMB}
		for _, name := range []string{flinkName, "words", spark.name()} {
			a := j.await(t, name, func(a app) bool { return a.State == "RUNNING" })
			j.showLogsOnFailure(t, a.ID)
			eventually(t, func() error {
				if why := run(t, 0, j.bobbin(t, "why", "--json", a.ID)).stdout; !strings.Contains(why, `"queue-limit"`) {
					return fmt.Errorf("%s is not held back by its queue: %s", name, why)
				}
				return nil
			})
		}
		if held, err := heldByQueue(j.cluster); err != nil || !maps.Equal(held, want) {
			t.Fatalf("the queues hold %v MB, want %v: %v", held, want, err)
		}

		g.open(t)
		must(t, os.WriteFile(mark+".resumed", nil, 0o600))
		awaitSpark()
		j.finish(t, "words", words, 0)
		j.wantCounts(t, "words", 1)
		wantText(t, j.logs(t, j.wantEnd(t, spark.name(), "FINISHED", "SUCCEEDED").ID), sparkSums())
		wantFlinkSums(t, j.logs(t, j.wantEnd(t, flinkName, "FINISHED", "SUCCEEDED").ID), 5)
		if got := peaks(); !maps.Equal(got, want) {
			t.Errorf("at their most the queues held %v MB, want %v", got, want)
		}
	})
}

// heldByQueue returns the megabytes that each queue's running applications hold.
func heldByQueue(c *cluster) (map[string]int, error) {
	type holder struct {
		Queue       string
		AllocatedMB int
	}
	body, err := getJSON[struct{ Apps struct{ App []holder } }](c.web, "/apps?states=ACCEPTED,RUNNING")
	held := map[string]int{}
	for _, a := range body.Apps.App {
		held[a.Queue] += a.AllocatedMB
	}
	return held, err
}

// watchQueues samples heldByQueue until it is asked for the most that it saw.
func watchQueues(t *testing.T, c *cluster) (peaksMB func() map[string]int) {
	ctx, stop := context.WithCancel(t.Context())
	result := make(chan map[string]int, 1)
	go func() {
		peaks := map[string]int{}
		for tick := time.Tick(50 * time.Millisecond); ctx.Err() == nil; <-tick {
			held, _ := heldByQueue(c) // a sample that is lost can only lower a peak, and the test wants each exactly
			for queue, megabytes := range held {
				peaks[queue] = max(peaks[queue], megabytes)
			}
		}
		result <- peaks
	}()
	return func() map[string]int {
		stop()
		return <-result
	}
}
