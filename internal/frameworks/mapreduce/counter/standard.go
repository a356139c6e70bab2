package counter

import "strings"

const (
	fileSystemGroup = "File System Counters"
	jobGroup        = "Job Counters " // Hadoop's ends in a space
	frameworkGroup  = "Map-Reduce Framework"
)

// The counters that the master keeps.
var (
	FailedMaps      = ID{jobGroup, "Failed map tasks"}
	FailedReduces   = ID{jobGroup, "Failed reduce tasks"}
	KilledMaps      = ID{jobGroup, "Killed map tasks"}
	KilledReduces   = ID{jobGroup, "Killed reduce tasks"}
	LaunchedMaps    = ID{jobGroup, "Launched map tasks"}
	LaunchedReduces = ID{jobGroup, "Launched reduce tasks"}
	OtherLocalMaps  = ID{jobGroup, "Other local map tasks"}
	DataLocalMaps   = ID{jobGroup, "Data-local map tasks"}
	RackLocalMaps   = ID{jobGroup, "Rack-local map tasks"}
	UberTasks       = ID{jobGroup, "TOTAL_LAUNCHED_UBERTASKS"}
	UberMaps        = ID{jobGroup, "NUM_UBER_SUBMAPS"}
	UberReduces     = ID{jobGroup, "NUM_UBER_SUBREDUCES"}
	MapMillis       = ID{jobGroup, "Total time spent by all map tasks (ms)"}
	ReduceMillis    = ID{jobGroup, "Total time spent by all reduce tasks (ms)"}
)

// The counters that tasks keep.
var (
	MapInputRecords      = ID{frameworkGroup, "Map input records"}
	MapOutputRecords     = ID{frameworkGroup, "Map output records"}
	MapOutputBytes       = ID{frameworkGroup, "Map output bytes"}
	MapOutputStoredBytes = ID{frameworkGroup, "Map output materialized bytes"}
	CombineInputRecords  = ID{frameworkGroup, "Combine input records"}
	CombineOutputRecords = ID{frameworkGroup, "Combine output records"}
	ReduceInputGroups    = ID{frameworkGroup, "Reduce input groups"}
	ReduceShuffleBytes   = ID{frameworkGroup, "Reduce shuffle bytes"}
	ReduceInputRecords   = ID{frameworkGroup, "Reduce input records"}
	ReduceOutputRecords  = ID{frameworkGroup, "Reduce output records"}
	SpilledRecords       = ID{frameworkGroup, "Spilled Records"}
	ShuffledMaps         = ID{frameworkGroup, "Shuffled Maps "}
	FailedShuffles       = ID{frameworkGroup, "Failed Shuffles"}
	MergedMapOutputs     = ID{frameworkGroup, "Merged Map outputs"}
	BytesRead            = ID{"File Input Format Counters ", "Bytes Read"}
	BytesWritten         = ID{"File Output Format Counters ", "Bytes Written"}
)

// FileSystemRead names the bytes read from the file system of a scheme, such as hdfs.
func FileSystemRead(scheme string) ID {
	return ID{fileSystemGroup, strings.ToUpper(scheme) + ": Number of bytes read"}
}

// FileSystemWritten names the bytes written to the file system of a scheme.
func FileSystemWritten(scheme string) ID {
	return ID{fileSystemGroup, strings.ToUpper(scheme) + ": Number of bytes written"}
}

// ranks holds the order in which Hadoop lists the standard counters. Users' come
// at userRank, before the file formats'.
var ranks, userRank = func() (map[ID]int, int) {
	var order []ID
	for _, scheme := range []string{"file", "hdfs", "s3a"} {
		order = append(order, FileSystemRead(scheme), FileSystemWritten(scheme))
	}
	order = append(order,
		FailedMaps, FailedReduces, KilledMaps, KilledReduces, LaunchedMaps, LaunchedReduces,
		OtherLocalMaps, DataLocalMaps, RackLocalMaps, UberTasks, UberMaps, UberReduces, MapMillis, ReduceMillis,
		MapInputRecords, MapOutputRecords, MapOutputBytes, MapOutputStoredBytes, CombineInputRecords, CombineOutputRecords,
		ReduceInputGroups, ReduceShuffleBytes, ReduceInputRecords, ReduceOutputRecords,
		SpilledRecords, ShuffledMaps, FailedShuffles, MergedMapOutputs)
	users := len(order)
	ranks := map[ID]int{BytesRead: users + 1, BytesWritten: users + 2}
	for i, id := range order {
		ranks[id] = i
	}
	return ranks, users
}()

func (id ID) standard() bool { return id.rank() != userRank }

func (id ID) rank() int {
	if rank, ok := ranks[id]; ok {
		return rank
	}
	return userRank
}
