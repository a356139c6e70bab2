package confcheck

import (
	"cmp"
	_ "embed"
	"maps"
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/manager/queueconf"
)

// hadoopKeys names YARN's keys as of Hadoop 3.5, one to a line, to tell a real
// key that Bobbin lacks from a misspelt one.
//
//go:embed hadoop_keys.txt
var hadoopKeys string

// forClients holds the starts of keys that jobs and their clients read.
var forClients = []string{
	"yarn.app.", "yarn.application.classpath", "yarn.client.", "yarn.ipc.", "yarn.service.", "yarn.resourcemanager.connect.",
	"yarn.log.server.", "yarn.dispatcher.", "yarn.timeline-service.enabled", "mapreduce.", "mapred.", "dfs.", "fs.",
}

// absentServices holds the starts of the keys of whole services, which hadoopKeys leaves out.
var absentServices = []string{"yarn.timeline-service.", "yarn.federation.", "yarn.router.", "yarn.sharedcache.", "yarn.minicluster."}

// breaking holds the settings that would make jobs fail, or lose what an operator counts on.
var breaking = []struct{ key, valuePart, remedy string }{
	{
		"yarn.nodemanager.aux-services", "spark",
		"Bobbin has no Spark shuffle service, so executors that need one fail to start: " +
			"set spark.shuffle.service.enabled=false, and for dynamic allocation spark.dynamicAllocation.shuffleTracking.enabled=true",
	},
	{"yarn.nodemanager.aux-services", "tez_shuffle", "Bobbin has no Tez shuffle service: set tez.am.shuffle.auxiliary-service.id=mapreduce_shuffle"},
	{"mapreduce.shuffle.ssl.enabled", "true", "Bobbin serves map output over plain HTTP, so Java reducers would fail to fetch it: set it to false"},
	{"yarn.timeline-service.enabled", "true", "Bobbin has no timeline service, and clients stall or fail while they look for one: set it to false"},
	{"yarn.nodemanager.runtime.linux.allowed-runtimes", "docker", noImages},
	{"yarn.nodemanager.runtime.linux.allowed-runtimes", "runc", noImages},
	{
		"yarn.resourcemanager.store.class", "zkrmstatestore",
		"Bobbin keeps its own store on disk, and does not recover the applications in ZooKeeper: " +
			"let them finish before you switch, and name a lasting folder in yarn.resourcemanager.fs.state-store.uri",
	},
	{"yarn.federation.enabled", "true", "Bobbin has no federation, and clients would look for a router: set it to false"},
	{"yarn.nodemanager.amrmproxy.enabled", "true", "Bobbin's nodes have no proxy for masters: set it to false, and give them the manager's scheduler address"},
	{"yarn.sharedcache.enabled", "true", "Bobbin has no shared cache manager, and clients would look for one: set it to false"},
	{"yarn.resourcemanager.reservation-system.enable", "true", "Bobbin has no reservations, and refuses the calls that make them: give those jobs a queue with a guarantee"},
	{"yarn.resourcemanager.opportunistic-container-allocation.enabled", "true", "Bobbin has no opportunistic containers: have jobs ask for guaranteed ones"},
	{"yarn.resourcemanager.placement-constraints.handler", "placement-processor", noConstraints},
	{"yarn.resourcemanager.placement-constraints.handler", "scheduler", noConstraints},
}

const (
	noImages      = "Bobbin runs no container images, so a job that names one runs on the bare node: ship what it needs as an archive"
	noConstraints = "Bobbin has no placement constraints: have jobs name hosts, racks or node labels"
)

// reasons says why a family of Hadoop's keys is not needed, by the start of their names.
var reasons = []struct{ prefix, reason string }{
	{"yarn.nodemanager.vmem-", "it never kills for virtual memory"},
	{"yarn.nodemanager.recovery.", "recovery is always on"},
	{"yarn.resourcemanager.recovery.", "recovery is always on"},
	{"yarn.resourcemanager.work-preserving-recovery.", "recovery is always on"},
	{"yarn.resourcemanager.store.", "it keeps its own store on disk"},
	{"yarn.resourcemanager.zk-", "it does not use ZooKeeper"},
	{"yarn.nodemanager.resource.detect-hardware-capabilities", "it detects every size that is not set"},
	{"yarn.log-aggregation.file-", "it aggregates logs as TFile only"},
	{"yarn.nodemanager.log-aggregation.policy.", "it aggregates the logs of every container"},
	{"yarn.nodemanager.aux-services.", "it loads no Java classes, and has mapreduce_shuffle built in"},
	{"yarn.nodemanager.resource-plugins", "count devices with yarn.resource-types and yarn.nodemanager.resource-type.NAME"},
	{"yarn.resourcemanager.webapp.https.address", "a secured cluster serves HTTPS at yarn.resourcemanager.webapp.address"},
	{"yarn.nodemanager.webapp.https.address", "a secured cluster serves HTTPS at yarn.nodemanager.webapp.address"},
	{"yarn.resource-types.", unlisted},
	{"yarn.nodemanager.resource-type.", unlisted},
}

const unlisted = "its resource is not listed in yarn.resource-types, or the scheduler has no such setting"

// warnOfKeys flags what would break jobs, and the keys that nothing reads.
func warnOfKeys(site *conf.Config) {
	const maxExplained = 2000 // each costs a search
	all := site.All()
	asked, known := site.Asked(), strings.Fields(hadoopKeys)
	spellings := append(slices.Sorted(maps.Keys(asked)), known...)
	for i, p := range all {
		_, quiet := asked[p.Key]
		for _, b := range breaking {
			if p.Key == b.key && strings.Contains(strings.ToLower(p.Value), b.valuePart) {
				site.Warn(p.Position, p.Key, "%s", b.remedy)
				quiet = true
			}
		}
		if quiet || queueconf.Covers(p.Key) {
			continue
		}
		if i >= maxExplained {
			spellings = nil
		}
		if message := whyUnread(p.Key, known, spellings); message != "" {
			site.Warn(p.Position, p.Key, "%s", message)
		}
	}
}

// whyUnread returns "" for a key that is meant for clients or other parts of Hadoop.
func whyUnread(key string, known, spellings []string) string {
	starts := func(prefix string) bool { return strings.HasPrefix(key, prefix) }
	_, isReal := slices.BinarySearch(known, key)
	if slices.ContainsFunc(forClients, starts) && (isReal || !starts("yarn.application.") && !starts("yarn.resourcemanager.")) {
		return ""
	}
	if slices.ContainsFunc(absentServices, starts) {
		return "has no effect in Bobbin, which does not have that service"
	}
	if !isReal {
		if base := key[:max(strings.LastIndexByte(key, '.'), 0)]; isAddress(base) && slices.Contains(known, base) {
			return "has no effect: a key that ends in a manager's id counts only with yarn.resourcemanager.ha.enabled"
		}
		if right := rightKey(key, spellings); right != "" {
			return "has no effect: did you mean " + conf.Printable(right) + "?"
		}
	}
	for _, r := range reasons {
		if starts(r.prefix) {
			return "has no effect in Bobbin: " + r.reason
		}
	}
	switch {
	case isReal:
		return "has no effect in Bobbin"
	case starts("yarn.") || starts("bobbin."):
		return "has no effect: neither Bobbin nor Hadoop has this key"
	}
	return ""
}

func isAddress(key string) bool {
	return strings.HasSuffix(key, "address") || strings.HasSuffix(key, "hostname")
}

// rightKey finds a key that is spelt much like this one, or the only one that ends like it.
func rightKey(key string, spellings []string) string {
	if right := cmp.Or(conf.Nearest(key, slices.Values(spellings)), queueconf.RightKey(key)); right != "" {
		return right
	}
	const telling = 12 // an ending as short as "enabled" says nothing
	ending, right := key[strings.LastIndexByte(key, '.')+1:], ""
	if !strings.HasPrefix(key, "yarn.") || len(ending) < telling {
		return ""
	}
	for _, other := range spellings {
		if other != right && strings.HasSuffix(other, "."+ending) {
			if right != "" {
				return ""
			}
			right = other
		}
	}
	return right
}
