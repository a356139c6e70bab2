// Package exit says how a container ended.
package exit

import "strconv"

// Status is the exit code of a container's command (128 plus the signal if one
// ended it), or a negative value when the cluster ended it.
type Status int32

// The values that masters act on. The numbers are Hadoop's.
const (
	Success           Status = 0
	Invalid           Status = -1000 // it has not ended, or its command never ran
	Aborted           Status = -100  // released, never started, or lost with its node
	DisksFailed       Status = -101
	Preempted         Status = -102
	ExceededVirtual   Status = -103
	ExceededMemory    Status = -104
	KilledByMaster    Status = -105
	KilledByManager   Status = -106
	KilledAfterApp    Status = -107
	KilledByScheduler Status = -108
	ExceededLogs      Status = -109
)

var names = map[Status]string{
	Invalid:           "INVALID",
	Aborted:           "ABORTED",
	DisksFailed:       "DISKS_FAILED",
	Preempted:         "PREEMPTED",
	ExceededVirtual:   "KILLED_EXCEEDED_VMEM",
	ExceededMemory:    "KILLED_EXCEEDED_PMEM",
	KilledByMaster:    "KILLED_BY_APPMASTER",
	KilledByManager:   "KILLED_BY_RESOURCEMANAGER",
	KilledAfterApp:    "KILLED_AFTER_APP_COMPLETION",
	KilledByScheduler: "KILLED_BY_CONTAINER_SCHEDULER",
	ExceededLogs:      "KILLED_FOR_EXCESS_LOGS",
}

// String returns the number, followed by Hadoop's name for it if it has one.
func (s Status) String() string {
	if name, ok := names[s]; ok {
		return strconv.Itoa(int(s)) + " (" + name + ")"
	}
	return strconv.Itoa(int(s))
}

// Blameless reports whether the cluster ended the container for reasons of its
// own, so that the end should not count against a limit on retries.
func (s Status) Blameless() bool {
	return s == Aborted || s == DisksFailed || s == Preempted || s == KilledByManager
}
