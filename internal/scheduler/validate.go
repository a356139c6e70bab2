package scheduler

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// ConfigError is one fault in a [Config].
type ConfigError struct {
	Key     string // as the operator spells it
	Queue   string // the full path; empty for a setting of the cluster
	Problem string
}

func (e *ConfigError) Error() string { return e.Key + ": " + e.Problem }

// Validate reports every fault in c, as [ConfigError] values joined by [errors.Join].
func (c Config) Validate() error {
	v := validator{Config: &c}
	v.cluster()
	v.queue(&c.Root, "root", nil)
	v.rules()
	return errors.Join(v.faults...)
}

type validator struct {
	*Config
	faults []error
}

func (v *validator) require(ok bool, key, format string, args ...any) {
	if !ok {
		v.faults = append(v.faults, &ConfigError{Key: key, Problem: fmt.Sprintf(format, args...)})
	}
}

func (v *validator) requireOf(path string, ok bool, s setting, format string, args ...any) {
	if !ok {
		v.faults = append(v.faults, &ConfigError{Key: s.key(v.Policy, path), Queue: path, Problem: fmt.Sprintf(format, args...)})
	}
}

func upTo(x, most float64) bool { return x >= 0 && x <= most } // false for NaN

func validAMShare(share float64) bool { return share == -1 || upTo(share, math.MaxFloat32) }

func (v *validator) cluster() {
	v.require(v.Policy <= Fair, "yarn.resourcemanager.scheduler.class", "choose the FIFO, Capacity or Fair scheduler")
	for i := range v.Types.Len() {
		low, high := v.MinAllocation[i], v.MaxAllocation[i]
		key := v.allocationKey("minimum", i)
		v.require(low >= 0, key, "%d is negative", low)
		v.require(low != 0 || i > resource.VCores || v.Policy == Fair, key, "must be above 0")
		v.require(high >= low && high > 0 || high == 0 && i > resource.VCores, v.allocationKey("maximum", i),
			"%d must be above 0, and at least the minimum of %d", high, low)
		v.require(v.Increment[i] >= 0, v.allocationKey("increment", i), "%d is negative", v.Increment[i])
	}
	v.require(v.MaxPriority >= 0, "yarn.cluster.max-application-priority", "%d is negative", v.MaxPriority)
	v.require(v.MaxApps >= 0, keyMaxApps.key(Capacity, ""), "%d is negative", v.MaxApps)
	v.require(validAMShare(v.AMShare), v.either(keyAMShare.key(Capacity, ""), "queueMaxAMShareDefault"),
		"%v is not a fraction such as 0.5", v.AMShare)
	v.require(valueOr(v.QueueRunning, 0) >= 0, v.either(keyRunning.key(Capacity, ""), "queueMaxAppsDefault"), "is negative")
	v.require(valueOr(v.UserRunning, 0) >= 0, v.userRunningKey(""), "is negative")
	for _, user := range slices.Sorted(maps.Keys(v.UsersRunning)) {
		v.require(v.UsersRunning[user] >= 0, v.userRunningKey(user), "is negative")
	}
	v.require(v.Locality.Heartbeat >= 0, "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", "is negative")
	if p := v.Preemption; p.Enabled && v.Policy != FIFO {
		const prefix = "yarn.resourcemanager.monitor.capacity.preemption."
		v.require(p.Interval > 0, v.either(prefix+"monitoring_interval", "yarn.scheduler.fair.update-interval-ms"), "must be above 0")
		v.require(p.WaitBeforeKill >= 0, v.either(prefix+"max_wait_before_kill", "yarn.scheduler.fair.waitTimeBeforeKill"), "is negative")
		v.require(upTo(p.PerRound, 1), prefix+"total_preemption_per_round", "%v is not between 0 and 1", p.PerRound)
		v.require(p.DeadZone >= 0, prefix+"max_ignored_over_capacity", "%v is negative", p.DeadZone)
		v.require(p.Utilization >= 0, "yarn.scheduler.fair.preemption.cluster-utilization-threshold", "%v is negative", p.Utilization)
	}
	v.requireOf("root", v.Root.Name == "root", keyQueues, "the top queue is named %q, and must be named root", v.Root.Name)
	v.requireOf("root", len(v.Root.Children) > 0 || v.Root.Auto != nil || v.Policy == Fair, keyQueues, "root needs at least one queue below it")
	v.requireOf("root", v.Policy != FIFO || len(v.Root.Children) == 1 && !v.Root.Children[0].isParent(), keyQueues,
		"the FIFO scheduler has exactly one queue")
}

const maxNameBytes = 255

func validName(name string) bool {
	return name != "" && len(name) <= maxNameBytes && name == strings.TrimSpace(name) &&
		!strings.ContainsFunc(name, func(r rune) bool { return r == '.' || !unicode.IsPrint(r) })
}

func (q *QueueConfig) isParent() bool { return q.Parent || len(q.Children) > 0 || q.Auto != nil }

func (v *validator) queue(q *QueueConfig, path string, weights userWeights) {
	v.settings(q, path)
	weights = weights.with(q, path)
	if !q.isParent() {
		v.weights(q, path, weights)
	}
	largest := v.MaxAllocation
	for i, amount := range q.MaxAllocation[:v.Types.Len()] {
		v.requireOf(path, amount >= 0 && (amount <= largest[i] || largest[i] == 0), keyMaxAllocation,
			"%s is not between 0 and the cluster's maximum of %d", v.Types.FormatAmount(i, amount), largest[i])
	}
	seen := map[string]bool{}
	for i := range q.Children {
		child := &q.Children[i]
		v.requireOf(path, validName(child.Name), keyQueues, "%q is not a queue name: it must be printable, not empty, and without dots", child.Name)
		v.requireOf(path, !seen[child.Name], keyQueues, "%q is listed twice", child.Name)
		seen[child.Name] = true
		v.queue(child, path+"."+child.Name, weights)
	}
	if v.Policy != Capacity {
		return
	}
	labels := map[string]bool{"": true}
	for i := range q.Children {
		for label := range q.Children[i].ByLabel {
			labels[label] = true
		}
	}
	for _, label := range slices.Sorted(maps.Keys(labels)) {
		v.siblings(q, path, label)
	}
	if auto := q.Auto; auto != nil && auto.Flexible {
		v.queue(&auto.Leaf, path+".auto-queue-creation-v2.leaf-template", weights)
		v.settings(&auto.Parent, path+".auto-queue-creation-v2.parent-template")
	} else if auto != nil {
		v.queue(&auto.Leaf, path+".leaf-queue-template", weights)
	}
}

// userWeights holds the weights that a queue has or inherits, by user.
type userWeights map[string]userWeight

type userWeight struct {
	value float64
	path  string // of the queue that sets it
}

func (w userWeights) with(q *QueueConfig, path string) userWeights {
	all := userWeights{}
	maps.Copy(all, w)
	for user, value := range q.UserWeights {
		all[user] = userWeight{value, path}
	}
	return all
}

func weightSetting(user string) setting {
	return setting{capacity: "user-settings." + user + ".weight"}
}

// weights checks them against a leaf's user limit. A parent's own limit has no effect.
func (v *validator) weights(leaf *QueueConfig, path string, weights userWeights) {
	percent := valueOr(leaf.UserLimitPercent, 100)
	for _, user := range slices.Sorted(maps.Keys(weights)) {
		w := weights[user]
		v.requireOf(w.path, w.value*percent <= 100+slop, weightSetting(user),
			"%v is above 100 / minimum-user-limit-percent, which is %v in %s", w.value, percent, path)
	}
}

func (v *validator) settings(q *QueueConfig, path string) {
	for _, label := range append([]string{""}, slices.Sorted(maps.Keys(q.ByLabel))...) {
		v.share(q.on(label), path, label)
	}
	v.requireOf(path, upTo(valueOr(q.Weight, 1), math.MaxFloat32), keyWeight, "must be a number from 0 up")
	percent, factor := valueOr(q.UserLimitPercent, 100), valueOr(q.UserLimitFactor, 1)
	v.requireOf(path, upTo(percent, 100), keyUserPercent, "%v is not between 0 and 100", percent)
	v.requireOf(path, factor == -1 || upTo(factor, math.MaxFloat32), keyUserFactor, "%v must be from 0 up, or -1 for no limit", factor)
	for _, user := range slices.Sorted(maps.Keys(q.UserWeights)) {
		weight := q.UserWeights[user]
		v.requireOf(path, upTo(weight, math.MaxFloat32), weightSetting(user), "%v must be a number from 0 up", weight)
	}
	v.requireOf(path, valueOr(q.MaxApps, 0) >= 0, keyMaxApps, "is negative")
	v.requireOf(path, valueOr(q.MaxRunning, 0) >= 0, keyRunning, "is negative")
	v.requireOf(path, q.MaxLifetime <= 0 || q.DefaultLifetime <= q.MaxLifetime, keyLifetime,
		"%s is above the maximum lifetime of %s", q.DefaultLifetime, q.MaxLifetime)
	v.requireOf(path, upTo(valueOr(q.FairShareThreshold, 0), 1), keyThreshold, "must be between 0 and 1")
	v.requireOf(path, q.DefaultLabel == "" || q.Labels == nil || admitsLabel(q.Labels, q.DefaultLabel), keyDefaultLabel,
		"%q is not among the queue's accessible-node-labels", q.DefaultLabel)
}

func (v *validator) share(share QueueLabelConfig, path, label string) {
	v.requireOf(path, validAMShare(valueOr(share.AMShare, 0)), keyAMShare.on(label), "must be a fraction such as 0.5")
	valid := func(a Amount) bool {
		return upTo(a.Value, unlimited) && (a.Unit != InPercent || a.Value <= 100)
	}
	before := len(v.faults)
	for i := 0; i < v.Types.Len() && len(v.faults) == before; i++ {
		low, high := share.Capacity[i], share.Max[i]
		v.requireOf(path, valid(low), keyCapacity.on(label), "%v is negative, or a percentage above 100", low.Value)
		v.requireOf(path, valid(high), keyMax.on(label), "%v is negative, or a percentage above 100", high.Value)
		v.requireOf(path, high.Unit != InWeight, keyMax.on(label), "a maximum cannot be a weight: give a percentage or amounts")
		// Percentages are of different wholes, so only amounts can be compared.
		v.requireOf(path, v.Policy != Capacity || low.Unit != InAbsolute || high.Unit != InAbsolute || high.Value == 0 || low.Value <= high.Value,
			keyMax.on(label), "%v is below the capacity of %v", high.Value, low.Value)
	}
}

// siblings checks that the capacities of q's children add up.
func (v *validator) siblings(q *QueueConfig, path, label string) {
	if v.MixedCapacities || len(q.Children) == 0 {
		return
	}
	var (
		unit  Unit
		sum   float64
		parts []string
	)
	for i := range q.Children {
		child := &q.Children[i]
		amounts := child.on(label).Capacity
		for _, amount := range amounts[:v.Types.Len()] {
			if amount.Value == 0 {
				continue
			}
			if unit = cmp.Or(unit, amount.Unit); unit != amount.Unit {
				v.requireOf(path+"."+child.Name, false, keyCapacity.on(label),
					"the queues below %s mix percentages, weights and amounts: use one kind, or set %slegacy-queue-mode.enabled to false", path, capacityPrefix)
				return
			}
		}
		sum += amounts[resource.Memory].Value
		parts = append(parts, fmt.Sprintf("%s %v", child.Name, amounts[resource.Memory].Value))
	}
	own, first := q.on(label).Capacity[resource.Memory], path+"."+q.Children[0].Name
	switch unit {
	case InAbsolute:
		v.requireOf(path, own.Unit != InAbsolute || sum <= own.Value, keyCapacity.on(label),
			"%v MB is less than the %v MB of the queues below it", own.Value, sum)
	case InPercent, Unset:
		mayBeZero := q.AllowZeroSum || q.Auto != nil || label != "" || path != "root" && (own.Value == 0 || own.Unit != InPercent)
		v.requireOf(first, math.Abs(sum-100) <= 0.05 || sum == 0 && mayBeZero, keyCapacity.on(label),
			"the capacities below %s add up to %.6g, and must add up to 100 (%s)", path, sum, strings.Join(parts, ", "))
		v.requireOf(first, q.Auto == nil || !q.Auto.Flexible || sum == 0, keyCapacity.on(label),
			"%s has auto-queue-creation-v2, so the queues below it need weights such as 1w", path)
	case InWeight:
	}
}

func (v *validator) rules() {
	key := keyRules.key(v.Policy, "")
	for i, r := range v.Rules {
		if r.Action != Place && r.Action != SetDefault {
			continue
		}
		for part := range strings.SplitSeq(r.Queue, ".") {
			v.require(validName(part) && (part[0] != '%' || slices.Contains(ruleVariables, part)), key,
				"rule %d has the target %q: each part must be a queue name or one of %s", i+1, r.Queue, strings.Join(ruleVariables, ", "))
		}
		if v.Policy == Capacity && r.Action == Place && !strings.Contains(r.Queue, "%") {
			v.require(v.Root.offers("", r.Queue, r.Create), key, "rule %d names %s, which is not a leaf queue and cannot be created", i+1, r.Queue)
		}
	}
}

// offers reports whether target names a leaf at or below q, or one that may be created there.
func (q *QueueConfig) offers(parent, target string, create bool) bool {
	path := parent + "." + q.Name
	if !q.isParent() {
		return strings.HasSuffix(path, "."+target)
	}
	if create && q.Auto != nil && strings.Contains("."+target, "."+q.Name+".") {
		return true
	}
	for i := range q.Children {
		if q.Children[i].offers(path, target, create) {
			return true
		}
	}
	return false
}
