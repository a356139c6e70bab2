package queueconf

import (
	"maps"
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

const (
	noHeartbeats   = "it schedules on every event, not on heartbeats"
	noReservations = "it has no reservation system"
)

// ignored explains Hadoop's settings that Bobbin lacks, by a part of their names.
var ignored = []struct{ part, reason string }{
	{"schedule-asynchronously", noHeartbeats},
	{"per-node-heartbeat", noHeartbeats},
	{"assignmultiple", noHeartbeats},
	{"max.assign", noHeartbeats},
	{"continuous-scheduling-sleep-ms", noHeartbeats},
	{"rack-locality-full-reset", noHeartbeats},
	{"multi-node-", "it always considers every node"},
	{"reservations-continue-look-all-nodes", "it always considers every node"},
	{"skip-allocate-on-nodes-with-reserved-containers", "it always considers every node"},
	{"reservable-nodes", "it holds room for large requests in its own way"},
	{"reserva", noReservations},
	{"Reservations", noReservations},
	{"average-capacity", noReservations},
	{"instantaneous-max-capacity", noReservations},
	{"workflow-priority-mappings", "give each application its priority when it is submitted"},
	{"acl_application_max_priority", "only yarn.cluster.max-application-priority limits priorities"},
	{"intra-queue-preemption", "it preempts between queues only"},
	{"underutilized-preemption", "it preempts only for a queue below its share"},
	{"lazy-preemption-enabled", "it kills a container only when that makes a starved request fit"},
	{"waitTimeBeforeNextStarvationCheck", "it keeps the room that it frees for the starved request"},
	{"am.preemption", "it preempts application masters last"},
	{"application.fail-fast", "an application whose queue is gone never stops the manager"},
	{"user-metrics.enable", "it keeps no metrics by user"},
	{"queue.auto.refresh", "reload the queues with bobbin rmadmin -refreshQueues"},
	{"queue-auto-removal", "it removes idle queues by itself"},
	{"queue-expiration-time", "it removes idle queues by itself"},
	{"maximum-queue-depth", "it creates at most a parent and a leaf"},
	{"management-policy", "every created queue gets its template's capacity"},
	{"fail-on-exceeding-parent-capacity", "every created queue gets its template's capacity"},
}

func whyIgnored(name string) (string, bool) {
	for _, entry := range ignored {
		if strings.Contains(name, entry.part) {
			return "has no effect in Bobbin: " + entry.reason, true
		}
	}
	return "", false
}

func nearest(word string, candidates ...string) string {
	return conf.Nearest(word, slices.Values(candidates))
}

// nearestSiteKey recognises the allocation bounds under any prefix, which blogs often get wrong.
func nearestSiteKey(key string) string {
	bound := nearest(className(key), "minimum-allocation-mb", "maximum-allocation-mb", "minimum-allocation-vcores", "maximum-allocation-vcores")
	if bound == "" || strings.Contains(key, ".root.") {
		return ""
	}
	return "yarn.scheduler." + bound
}

// RightKey returns the scheduler's key that is meant by one with a wrong prefix, or "".
func RightKey(key string) string {
	if strings.HasPrefix(key, "root.") {
		return capacityPrefix + key
	}
	right := nearestSiteKey(key)
	if parts := strings.SplitN(key, ".", 4); right == "" && len(parts) == 4 {
		if prefix := nearest(strings.Join(parts[:3], "."), capacityPrefix, fairPrefix); prefix != "" {
			return prefix + parts[3]
		}
	}
	return right
}

// warnOfUnread explains each of the schedulers' keys that nothing has read.
func (p *parser) warnOfUnread() {
	const maxExplained = 500 // each costs a search
	asked, explained := p.keys.Asked(), 0
	read := slices.Sorted(maps.Keys(asked))
	for _, key := range p.names {
		if _, ok := asked[key]; ok || !Covers(key) {
			continue
		}
		message := "has no effect"
		if explained++; explained <= maxExplained {
			message = p.whyUnread(key, read)
		}
		p.Warn(key, "%s", message)
	}
}

func (p *parser) whyUnread(key string, read []string) string {
	if site := nearestSiteKey(key); site != "" {
		return "has no effect: set " + site + " in yarn-site.xml"
	}
	rest, capacity := strings.CutPrefix(key, capacityPrefix)
	if policy := p.config.Policy; capacity && policy != scheduler.Capacity || !capacity && policy != scheduler.Fair {
		return "has no effect, since " + keyClass + " chooses the " + policy.String() + " scheduler"
	}
	if _, ok := slices.BinarySearch(read, capacityPrefix+"root."+rest); ok && capacity {
		return "has no effect, since a queue's path starts with root: write " + conf.Printable(capacityPrefix+"root."+rest)
	}

	// Only the part after the longest declared path can be wrong.
	path, prefix := "", fairPrefix
	if capacity {
		path = p.declaredPath(rest)
		prefix = strings.TrimSuffix(capacityPrefix+path, ".") + "."
	}
	setting, settings := strings.TrimPrefix(key, prefix), settingsBelow(prefix, read)
	if right := nearest(setting, settings...); right != "" && !p.namesOtherQueue(path, setting, right) {
		return "has no effect: did you mean " + conf.Printable(prefix+right) + "?"
	}
	if reason, ok := whyIgnored(setting); ok {
		return reason
	}
	child, tail, _ := strings.Cut(setting, ".")
	switch {
	case strings.Contains(child, "auto-") || child == "leaf-queue-template" || child == "*":
		return "has no effect: it is no setting of a template, or its queue does not have that kind of auto-creation enabled"
	case strings.HasPrefix(setting, "locality"):
		return "has no effect: the delays in milliseconds count when " + fairPrefix + "continuous-scheduling-enabled is true, and the thresholds when it is not"
	case path != "" && tail != "" && child != "ordering-policy":
		return "has no effect, since " + conf.Printable(child) + " is not listed in " + conf.Printable(prefix+"queues") + p.listedAs(prefix, child)
	}
	return "has no effect: the " + p.config.Policy.String() + " scheduler has no such setting"
}

// declaredPath returns the longest path of a declared queue that name starts with.
func (p *parser) declaredPath(name string) string {
	for i := len(name); i > 0; i = strings.LastIndexByte(name[:i], '.') {
		if _, declared := p.queues[name[:i]]; declared {
			return name[:i]
		}
	}
	return ""
}

// namesOtherQueue keeps a setting of the unlisted queue c from passing for a misspelt one of its sibling b.
func (p *parser) namesOtherQueue(path, setting, right string) bool {
	_, tail, dotted := strings.Cut(setting, ".")
	sibling, _, _ := strings.Cut(right, ".")
	_, declared := p.queues[path+"."+sibling]
	return path != "" && dotted && (declared || tail == right)
}

func (p *parser) listedAs(prefix, child string) string {
	if listed := nearest(child, p.Strings(prefix+"queues")...); listed != "" && len(child) > 2 {
		return ": did you mean " + conf.Printable(listed) + "?"
	}
	return ""
}

// settingsBelow returns what follows prefix in a bounded number of the sorted keys.
func settingsBelow(prefix string, keys []string) []string {
	const maxCandidates = 5000
	var settings []string
	first, _ := slices.BinarySearch(keys, prefix)
	for _, key := range keys[first:min(first+maxCandidates, len(keys))] {
		if setting, ok := strings.CutPrefix(key, prefix); ok {
			settings = append(settings, setting)
		}
	}
	return settings
}

// hadoop1 maps the elements of Hadoop 1's pools to their successors.
var hadoop1 = map[string]string{
	"minMaps": "minResources", "minReduces": "minResources", "maxMaps": "maxResources", "maxReduces": "maxResources",
	"maxRunningJobs": "maxRunningApps", "userMaxJobsDefault": "userMaxAppsDefault", "poolMaxJobsDefault": "queueMaxAppsDefault",
	"defaultPoolSchedulingMode": "defaultQueueSchedulingPolicy",
}

// warnOfElement explains an element that is not among the settings of its place.
func (p *parser) warnOfElement(e *conf.Element, settings map[string]setter) {
	_, ofQueue := p.fairSettings(new(scheduler.QueueConfig))[e.Name]
	_, ofFile := p.topSettings()[e.Name]
	message, known := whyIgnored(e.Name)
	switch right := nearest(e.Name, append(slices.Collect(maps.Keys(settings)), "queue", "queuePlacementPolicy")...); {
	case known:
	case hadoop1[e.Name] != "":
		message = "is from Hadoop 1 and has no effect: use <" + hadoop1[e.Name] + ">"
	case ofQueue:
		message = "has no effect here: it belongs inside a <queue>"
	case ofFile || e.Name == "user" || e.Name == "queuePlacementPolicy":
		message = "has no effect here: it belongs directly inside <allocations>"
	case e.Name == "property":
		message = "has no effect here: it belongs in yarn-site.xml"
	case right != "" && right != e.Name:
		message = "has no effect: did you mean <" + right + ">?"
	default:
		message = "has no effect: the fair scheduler has no such element here"
	}
	p.WarnAt(e.Position, "<"+e.Name+">", "%s", message)
}
