package confcheck

const preamble = "# Every key\n\n" +
	"`make keys` writes this page from what the daemons, the scheduler and MapReduce ask of a configuration. Each heading leads to the page that\n" +
	"explains its keys. Any other key has no effect on them, and [`bobbin config check`](configuration.md#check-a-configuration) says so.\n\n" +
	"Parts in capitals are yours to fill in. A time may be [written with a unit](configuration.md#forms), as it is here; a plain number is in\n" +
	"Hadoop's unit for that key. Older names such as `fs.default.name` and `mapred.reduce.tasks` are read too.\nA service's keys are [in its Yarnfile](services.md), and Java frameworks read their own.\n"

const schedulerNote = "\n`QUEUE` is a path, such as `root.dev.eng`. A queue's settings may also follow `QUEUE.leaf-queue-template.`, or\n" +
	"`QUEUE.auto-queue-creation-v2.` and then `template.`, `leaf-template.` or `parent-template.`, for the queues that are created below it.\n\n" +
	"| In `fair-scheduler.xml` | Elements |\n|---|---|\n" +
	"| `<allocations>` | `queue`, `user`, `queuePlacementPolicy`, `%s` |\n" +
	"| `<queue>` | `queue`, `%s` |\n"

const storageNote = "\nEach `fs.s3a.KEY` can be set for one bucket, as `fs.s3a.bucket.BUCKET.KEY`.\n"

// pages says which page explains a key. The first match holds.
var pages = rules(
	`^yarn\.resource\.dynamic\.|^hadoop\.user\.group\.|^hadoop\.security\.groups\.`, "yarn-command.md",
	`^bobbin\.(security|audit)\.|^hadoop\.(security|rpc|http)\.|proxyuser|^yarn\.(acl|admin|http)\.|-tokens\.|delegation`, "security.md",
	`^bobbin\.web\.|web-proxy|^yarn\.webapp\.`, "web.md",
	`^bobbin\.files\.|\.localizer\.`, "files.md",
	`health-checker`, "health.md",
	`log-aggregation|remote-app-log|nodemanager\.log\.|container-log-monitor`, "logs.md",
	`^bobbin\.nodemanager\.|container-executor|\.container-monitor\.|pmem-check|resource-plugins|resource\.(cpu\.|memory\.|percentage)`, "isolation.md",
	`^yarn\.nodemanager\.|^mapreduce\.(shuffle|tasktracker)\.`, "nodes.md",
	`resourcemanager\.(ha\.|cluster-id|connect\.|.*\.ID$)`, "high-availability.md",
	`resourcemanager\.nodes\.|graceful-decommission`, "maintenance.md",
	`^(yarn|bobbin)\.scheduler\.|^yarn\.(resource-types|cluster\.)|resourcemanager\.(monitor\.|scheduler\.(class|monitor))`, "scheduling.md",
	`^(yarn|bobbin)\.resourcemanager\.|liveness-monitor|^yarn\.client\.`, "manager.md",
	`^(dfs|fs|ipc)\.`, "storage.md",
	`jobhistory|^mapreduce\.cluster\.`, "mapreduce-java.md",
	`^(stream|mapred|num\.key)\.|streaming|mapreduce\.partition\.|key\.(comparator|field|value)`, "mapreduce-streaming.md",
	`grep|\.pi\.|terasort`, "mapreduce-builtins.md",
	`mapreduce\.(input|output|job\.maps|task\.io|combine-small)|textinputformat|shuffle`, "mapreduce-input.md",
	`mapreduce`, "mapreduce.md",
	``, "configuration.md",
)

// defaults words those that a loader asks for with a stand-in, such as -1, and then works out.
var defaults = rules(
	`^yarn\.nodemanager\.resource\.memory-mb$`, "80% of the machine",
	`^yarn\.nodemanager\.resource\.cpu-vcores$`, "every core",
	`system-reserved-memory-mb$`, "20% of the machine",
	`resource-type\.(memory-mb|vcores)$`, "as `yarn.nodemanager.resource.*` says",
	`^yarn\.resource-types\.(memory-mb|vcores)\.`, "as `yarn.scheduler.*-allocation-*` says",
	`^yarn\.resource-types\.RESOURCE\.minimum-allocation$`, "`0`",
	`^yarn\.resource-types\.RESOURCE\.maximum-allocation$`, "no limit",
	`^yarn\.resource-types\.RESOURCE\.increment-allocation$`, "`1`",
	`^yarn\.acl\.enable$`, "`false`, or `true` once other users are let in",
	`^yarn\.admin\.acl$`, "`*`, or `root` once other users are let in",
	`^yarn\.resourcemanager\.hostname\.ID$`, "`yarn.resourcemanager.hostname`",
	`^yarn\.resourcemanager\..*address\.ID$`, "that manager's host, and the usual port",
	`^yarn\.resourcemanager\.am\.global\.max-attempts$`, "`yarn.resourcemanager.am.max-attempts`",
	`^yarn\.resourcemanager\.proxyuser\.`, "as `hadoop.proxyuser.*` says",
	`health-checker\.SCRIPT\.(interval|timeout)-ms$`, "that of all scripts",
	`watermark`, "the limit itself",
	`max-disk-utilization-per-disk-percentage$`, "`90`, unless 2 GiB is free",
	`roll-monitoring-interval-seconds$`, "never",
	`retain-check-interval-seconds$`, "a tenth of `retain-seconds`",
	`^dfs\.namenode\.https?-address`, "the NameNode's host, and the usual port",
	`^bobbin\.audit\.file$`, "the daemon's log",
	`^bobbin\.scheduler\.hold-after-ms$`, "`10s` under FIFO, else `0`",
	`^bobbin\.scheduler\.max-wait-seconds$|^mapreduce\.job\.running\.`, "no limit",
	`\.max-queues$`, "`1000`",
	`QUEUE\.acl_`, "everybody at the root, and below it whoever a queue above admits",
	`^yarn\.scheduler\.capacity\.(max-parallel-apps|user\.max-parallel-apps|global-queue-max-application)$`, "no limit",
	`^yarn\.scheduler\.capacity\.minimum-user-limit-percent$`, "`100`",
	`^yarn\.scheduler\.capacity\.user-limit-factor$`, "`1`",
	`capacity\.(QUEUE|user\.USER)\.(max-parallel-apps|minimum-user-limit-percent|user-limit-factor)$|QUEUE\..*maximum-am-resource-percent$`, "the scheduler's",
	`QUEUE\.(maximum-allocation|.*-application-(lifetime|wait)$|disable_preemption|accessible-node-labels$|default-node-label)`, "its parent's",
	`QUEUE\..*maximum-capacity$`, "`100`",
	`QUEUE\.maximum-applications$`, "its share of `maximum-applications`",
	`QUEUE\.ordering-policy$`, "`fifo`, or `utilization` for a parent",
	`^mapreduce\.job\.maps$`, "as the input needs",
	`^mapreduce\.job\.ubertask\.maxbytes$`, "a block",
	`^mapreduce\.task\.io\.sort\.mb$`, "a quarter of the container",
	`\.separator$`, "a tab",
	`^textinputformat\.record\.delimiter$`, "any line ending",
	`^stream\.stderr\.reporter\.prefix$`, "`reporter:`",
)
