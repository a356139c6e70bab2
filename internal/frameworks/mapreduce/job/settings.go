package job

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/client"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/core"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/task"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

// SlowStartKey holds the part of the maps that must be done before a reducer starts.
const SlowStartKey = "mapreduce.job.reduce.slowstart.completedmaps"

const (
	defaultTaskMB   = 1024
	defaultMasterMB = 256
)

// Settings are what a job's keys mean outside its tasks.
type Settings struct {
	Task  task.Config
	Core  core.Config         // without the splits, and the master's number
	Sizes [2]client.Resources // of each core.Kind of task
	App   client.Application  // without the master's command
	Uber  UberLimits
}

// UberLimits say which jobs run inside their master.
type UberLimits struct {
	Enabled             bool
	MaxMaps, MaxReduces int
	MaxBytes            int64 // 0 for a block of the staging folder's file system
}

// LoadSettings reads and checks a job's keys.
func LoadSettings(keys *conf.Config) (s Settings, err error) {
	if s.Task, err = task.LoadConfig(keys); err != nil {
		return s, err
	}
	r := keys.Reader()
	s.Core = core.Config{
		Reduces:         s.Task.Reduces,
		SlowStart:       r.Float(SlowStartKey, 0.05, 0, 1),
		RampUp:          r.Float("yarn.app.mapreduce.am.job.reduce.rampup.limit", 0.5, 0, 1),
		Timeout:         max(r.Millis("mapreduce.task.timeout", 10*time.Minute), 0),
		Patience:        r.Seconds("mapreduce.job.reducer.unconditional-preempt.delay.sec", 10*time.Second),
		MaxNodeFailures: int(r.Int("mapreduce.job.maxtaskfailures.per.tracker", 3, 0, math.MaxInt32)),
	}
	if s.Core.Patience < 0 {
		s.Core.Patience = math.MaxInt64
	}
	s.Core.Map, s.Sizes[core.Map] = policy(r, core.Map)
	s.Core.Reduce, s.Sizes[core.Reduce] = policy(r, core.Reduce)
	s.App = client.Application{
		Name: s.Task.Name, Type: "MAPREDUCE", Priority: priority(r),
		Queue:       r.String("mapreduce.job.queuename", ""),
		Tags:        r.Strings("mapreduce.job.tags"),
		Label:       r.String("mapreduce.job.node-label-expression", ""),
		MaxAttempts: int(r.Int("mapreduce.am.max-attempts", 2, 1, 1000)),
		MasterSize:  size(r, "yarn.app.mapreduce.am.resource.mb", "yarn.app.mapreduce.am.resource.cpu-vcores", defaultMasterMB),

		BobbinNodesOnly: true, // the submitter follows the master through its node
	}
	const uber = "mapreduce.job.ubertask."
	s.Uber = UberLimits{
		Enabled:    r.Bool(uber+"enable", true),
		MaxMaps:    int(r.Int(uber+"maxmaps", 9, 0, math.MaxInt32)),
		MaxReduces: int(r.Int(uber+"maxreduces", 1, 0, math.MaxInt32)),
		MaxBytes:   r.Int(uber+"maxbytes", 0, 1, math.MaxInt64),
	}
	return s, r.Err()
}

func policy(r *conf.Reader, kind core.Kind) (core.Policy, client.Resources) {
	prefix := "mapreduce." + kind.String() + "."
	size := size(r, prefix+"memory.mb", prefix+"cpu.vcores", defaultTaskMB)
	return core.Policy{
		MemoryMB:    size.MemoryMB,
		MaxAttempts: int(r.Int(prefix+"maxattempts", 4, 1, core.AttemptsPerMaster)),
		MaxRunning:  int(max(r.Int("mapreduce.job.running."+kind.String()+".limit", 0, math.MinInt32, math.MaxInt32), 0)),
		Speculate:   r.Bool(prefix+"speculative", true),
	}, size
}

func size(r *conf.Reader, memoryKey, vcoresKey string, defaultMB int64) client.Resources {
	size := client.Resources{MemoryMB: r.Int(memoryKey, defaultMB, -1, math.MaxInt32), VCores: r.Int(vcoresKey, 1, 1, math.MaxInt32)}
	if size.MemoryMB <= 0 { // Hadoop's files say -1 for the default
		size.MemoryMB = defaultMB
	}
	return size
}

func priority(r *conf.Reader) *int {
	const key = "mapreduce.job.priority"
	text := strings.ToUpper(r.String(key, ""))
	if text == "" || text == "DEFAULT" {
		return nil
	}
	if i := slices.Index([]string{"VERY_LOW", "LOW", "NORMAL", "HIGH", "VERY_HIGH"}, text); i >= 0 {
		return new(i + 1)
	}
	return new(int(r.Int(key, 0, 0, math.MaxInt32)))
}

// Largest returns a size that any of the job's tasks fits in.
func (s Settings) Largest() client.Resources {
	if s.Task.Reduces == 0 {
		return s.Sizes[core.Map]
	}
	return larger(s.Sizes[core.Map], s.Sizes[core.Reduce])
}

// UberSize returns the size of a master that runs the tasks itself.
func (s Settings) UberSize() client.Resources { return larger(s.App.MasterSize, s.Largest()) }

func larger(a, b client.Resources) client.Resources {
	return client.Resources{MemoryMB: max(a.MemoryMB, b.MemoryMB), VCores: max(a.VCores, b.VCores)}
}
