package task

import (
	"iter"
	"maps"
)

// renamed gives today's name for those of Hadoop 1's keys that scripts still use.
var renamed = map[string]string{
	"io.sort.factor":                            factorKey,
	"io.sort.mb":                                sortMBKey,
	"fs.default.name":                           "fs.defaultFS",
	"map.input.file":                            "mapreduce.map.input.file",
	"map.input.length":                          "mapreduce.map.input.length",
	"map.input.start":                           "mapreduce.map.input.start",
	"map.output.key.field.separator":            "mapreduce.map.output.key.field.separator",
	"key.value.separator.in.input.line":         "mapreduce.input.keyvaluelinerecordreader.key.value.separator",
	"job.local.dir":                             "mapreduce.job.local.dir",
	"mapred.input.dir":                          InputKey,
	"mapred.input.dir.recursive":                "mapreduce.input.fileinputformat.input.dir.recursive",
	"mapred.job.id":                             "mapreduce.job.id",
	"mapred.job.map.memory.mb":                  "mapreduce.map.memory.mb",
	"mapred.job.name":                           NameKey,
	"mapred.job.priority":                       "mapreduce.job.priority",
	"mapred.job.queue.name":                     "mapreduce.job.queuename",
	"mapred.job.reduce.memory.mb":               "mapreduce.reduce.memory.mb",
	"mapred.linerecordreader.maxlength":         "mapreduce.input.linerecordreader.line.maxlength",
	"mapred.map.max.attempts":                   "mapreduce.map.maxattempts",
	"mapred.map.tasks":                          "mapreduce.job.maps",
	"mapred.map.tasks.speculative.execution":    "mapreduce.map.speculative",
	"mapred.max.split.size":                     "mapreduce.input.fileinputformat.split.maxsize",
	"mapred.min.split.size":                     "mapreduce.input.fileinputformat.split.minsize",
	"mapred.output.compress":                    compressKey,
	"mapred.output.compression.codec":           codecKey,
	"mapred.output.dir":                         OutputKey,
	"mapred.output.key.comparator.class":        "mapreduce.job.output.key.comparator.class",
	"mapred.reduce.max.attempts":                "mapreduce.reduce.maxattempts",
	"mapred.reduce.parallel.copies":             fetchersKey,
	"mapred.reduce.slowstart.completed.maps":    "mapreduce.job.reduce.slowstart.completedmaps",
	"mapred.reduce.tasks":                       ReducesKey,
	"mapred.reduce.tasks.speculative.execution": "mapreduce.reduce.speculative",
	"mapred.task.id":                            "mapreduce.task.attempt.id",
	"mapred.task.is.map":                        "mapreduce.task.ismap",
	"mapred.task.partition":                     "mapreduce.task.partition",
	"mapred.task.timeout":                       "mapreduce.task.timeout",
	"mapred.text.key.comparator.options":        "mapreduce.partition.keycomparator.options",
	"mapred.text.key.partitioner.options":       "mapreduce.partition.keypartitioner.options",
	"mapred.textoutputformat.separator":         separatorKey,
	"mapred.tip.id":                             "mapreduce.task.id",
	"mapred.work.output.dir":                    "mapreduce.task.output.dir",
	"mapreduce.job.counters.limit":              "mapreduce.job.counters.max",
}

// CanonicalKey returns today's name for a key of Hadoop 1, such as
// mapred.reduce.tasks, and any other key as it is.
func CanonicalKey(key string) string {
	if today, ok := renamed[key]; ok {
		return today
	}
	return key
}

// RenamedKeys yields each old name with today's.
func RenamedKeys() iter.Seq2[string, string] { return maps.All(renamed) }
