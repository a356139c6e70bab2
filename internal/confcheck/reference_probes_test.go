package confcheck

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/builtin"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/job"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/streaming"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/history"
	"github.com/bobbin-cluster/bobbin/internal/manager"
	"github.com/bobbin-cluster/bobbin/internal/manager/queueconf"
	"github.com/bobbin-cluster/bobbin/internal/node"
	"github.com/bobbin-cluster/bobbin/internal/remote"
	"github.com/bobbin-cluster/bobbin/internal/storage"
)

// probes are configurations that together lead the loaders to every key. Where a key
// has a variable part, they use its placeholder as the name. The first sets nothing.
var probes = []string{
	``,
	`yarn.resourcemanager.ha.enabled=true yarn.resourcemanager.ha.rm-ids=ID,ID2,ID3
	yarn.resourcemanager.hostname.ID=192.0.2.1 yarn.resourcemanager.hostname.ID2=192.0.2.2 yarn.resourcemanager.hostname.ID3=192.0.2.3`,
	`yarn.resource-types=RESOURCE,yarn.io/gpu yarn.nodemanager.resource-type.yarn.io/gpu=0 yarn.nodemanager.admin-env.VARIABLE=x
	hadoop.proxyuser.USER.users=x yarn.resource.dynamic.nodes=HOST:1 yarn.resource.dynamic.HOST:1.memory=1
	yarn.log-aggregation-enable=true yarn.nodemanager.health-checker.scripts=SCRIPT yarn.nodemanager.health-checker.SCRIPT.path=/bin/true
	net.topology.script.file.name=/bin/true yarn.nodemanager.node-labels.provider=config yarn.node-labels.configuration-type=distributed`,
	`net.topology.node.switch.mapping.impl=TableMapping`,
	`fs.defaultFS=hdfs://NAMESERVICE dfs.nameservices=NAMESERVICE dfs.ha.namenodes.NAMESERVICE=ID dfs.namenode.rpc-address.NAMESERVICE.ID=192.0.2.1:8020`,
	`fs.defaultFS=hdfs://NAMESERVICE dfs.nameservices=NAMESERVICE dfs.namenode.rpc-address.NAMESERVICE=192.0.2.1:8020 dfs.http.policy=HTTPS_ONLY`,
	`yarn.scheduler.capacity.root.queues=QUEUE yarn.scheduler.capacity.root.QUEUE.capacity=100
	yarn.scheduler.capacity.root.QUEUE.accessible-node-labels=LABEL yarn.scheduler.capacity.root.QUEUE.accessible-node-labels.LABEL.capacity=100
	yarn.scheduler.capacity.root.accessible-node-labels.LABEL.capacity=100 yarn.scheduler.capacity.root.QUEUE.ordering-policy=fair
	yarn.scheduler.capacity.user.USER.max-parallel-apps=1 yarn.scheduler.capacity.root.QUEUE.user-settings.USER.weight=1
	yarn.scheduler.capacity.mapping-rule-format=json`,
	`yarn.scheduler.capacity.root.queues=QUEUE yarn.scheduler.capacity.root.QUEUE.capacity=1w yarn.scheduler.capacity.root.QUEUE.auto-queue-creation-v2.enabled=true`,
	`yarn.scheduler.capacity.root.queues=QUEUE yarn.scheduler.capacity.root.QUEUE.capacity=100 yarn.scheduler.capacity.root.QUEUE.auto-create-child-queue.enabled=true`,
	`yarn.resourcemanager.scheduler.class=FairScheduler`,
	`yarn.resourcemanager.scheduler.class=FairScheduler yarn.scheduler.fair.continuous-scheduling-enabled=true yarn.resource-types=RESOURCE`,
	`mapred.partitioner.class=KeyFieldBasedPartitioner mapreduce.job.output.key.comparator.class=KeyFieldBasedComparator
	mapred.input.format.class=KeyValueTextInputFormat mapreduce.output.fileoutputformat.compress=true`,
}

// askedKeys runs every loader on every probe, and returns the first default with which each key was asked for.
func askedKeys(t *testing.T) map[string]string {
	for _, variable := range []string{"HADOOP_HOME", "HADOOP_LOG_DIR", "HADOOP_YARN_HOME", "YARN_LOG_DIR"} {
		t.Setenv(variable, "")
	}
	all := map[string]string{}
	for _, probe := range probes {
		site := conf.New()
		site.Set("user.name", "USER")
		for pair := range strings.FieldsSeq(probe) {
			key, value, _ := strings.Cut(pair, "=")
			site.Set(key, value)
		}
		_, managerErr := manager.LoadSettings(site)
		_, nodeErr := node.LoadSettings(site)
		_, historyErr := history.LoadSettings(site)
		conf.RetryPolicy(site.Reader())
		remote.NodeRetryPolicy(site.Reader())
		ofScheduler, schedulerErr := queueconf.Asked(site)
		settings, jobErr := job.LoadSettings(site)
		if err := errors.Join(managerErr, nodeErr, historyErr, storage.Check(site), schedulerErr, jobErr); err != nil {
			t.Fatalf("the probe %q does not load: %v", probe, err)
		}
		// A job that lacks its command or its pattern has asked for them all the same.
		_, _ = streaming.Program(settings.Task)
		for _, j := range builtin.Jobs() {
			_, _ = builtin.Program(j.Name, settings.Task)
		}
		for _, asked := range []map[string]string{site.Asked(), ofScheduler} {
			for _, key := range slices.Sorted(maps.Keys(asked)) {
				if _, seen := all[key]; !seen {
					all[key] = asked[key]
				}
			}
		}
	}
	return all
}
