// Package confcheck says what a configuration folder means, and what is wrong in it.
//
// It runs the daemons' own loaders, so it accepts exactly what they do, and a
// key that none of them asked for is known to have no effect.
package confcheck

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/history"
	"github.com/bobbin-cluster/bobbin/internal/manager"
	"github.com/bobbin-cluster/bobbin/internal/manager/queueconf"
	"github.com/bobbin-cluster/bobbin/internal/node"
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
	"github.com/bobbin-cluster/bobbin/internal/storage"
)

// Report is the result of a check.
type Report struct {
	Errors   []string // why it would not load; with any, the fields below Warnings are unset
	Warnings []conf.Warning

	Scheduler scheduler.Config
	Nodes     int64           // in the cluster that the shares are of
	NodeSize  resource.Vector // of each of them
	Root      scheduler.QueueInfo
}

// Check reads dir, and works out the queues' shares of a cluster of so many nodes.
func Check(dir string, nodes int64) Report {
	site, err := conf.Load(dir)
	if err != nil {
		return Report{Errors: lines(err)}
	}
	_, managerErr := manager.LoadSettings(site)
	settings, nodeErr := node.LoadSettings(site)
	_, historyErr := history.LoadSettings(site)
	config, _, queueWarnings, queueErr := queueconf.Load(site)
	storageErr := storage.Check(site)
	warnOfFiles(site)
	warnOfKeys(site)

	r := Report{Errors: lines(errors.Join(managerErr, nodeErr, historyErr, queueErr, storageErr))}
	if len(r.Errors) == 0 {
		if size := settings.Capacity[resource.Memory]; size < config.MinAllocation[resource.Memory] {
			site.Reader().Warn("yarn.nodemanager.resource.memory-mb",
				"a node of %d MB holds no container: raise it, or lower yarn.scheduler.minimum-allocation-mb", size)
		}
		r.Scheduler, r.Nodes, r.NodeSize = config, nodes, settings.Capacity
		r.Root, err = shares(config, settings.Capacity.Times(nodes))
		r.Errors = lines(err)
	}
	r.Warnings = append(site.Warnings(), queueWarnings...)
	slices.SortFunc(r.Warnings, func(a, b conf.Warning) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Key, b.Key), cmp.Compare(a.Message, b.Message))
	})
	r.Warnings = slices.Compact(r.Warnings)
	return r
}

// lines returns each of an error's lines once, since the loaders share some keys.
func lines(err error) []string {
	if err == nil {
		return nil
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(strings.Split(err.Error(), "\n"), func(line string) bool {
		repeated := seen[line]
		seen[line] = true
		return repeated
	})
}

var fileNames = []string{
	"core-site.xml", "hdfs-site.xml", "yarn-site.xml", "mapred-site.xml",
	"resource-types.xml", "node-resources.xml", "capacity-scheduler.xml", "fair-scheduler.xml",
}

// warnOfFiles catches a wrong folder, and a file whose name is nearly right.
func warnOfFiles(site *conf.Config) {
	entries, _ := os.ReadDir(site.Dir()) // a folder can be readable without being listable
	var present []string
	for _, entry := range entries {
		present = append(present, entry.Name())
	}
	absent := slices.DeleteFunc(slices.Clone(fileNames), func(name string) bool { return slices.Contains(present, name) })
	if len(absent) == len(fileNames) {
		site.Warn(conf.Position{File: site.Dir()}, "yarn-site.xml", "is not here, nor any other of Hadoop's files, so every key has its default")
	}
	for _, name := range present {
		if right := conf.Nearest(strings.TrimSuffix(name, ".txt"), slices.Values(absent)); right != "" && !slices.Contains(otherSites, name) {
			site.Warn(conf.Position{File: filepath.Clean(site.Dir())}, name, "is not read: did you mean %s?", right)
		}
	}
}

// otherSites are spelt much like Hadoop's own.
var otherSites = []string{"hive-site.xml", "ozone-site.xml", "oozie-site.xml"}
