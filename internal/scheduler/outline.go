package scheduler

import (
	"errors"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// This file fixes the signatures ahead of the engine, which replaces it.

const unlimited = 1 << 60

var ruleVariables = []string{"%user", "%primary_group", "%secondary_group", "%application", "%default", "%specified"}

type Scheduler struct{}

func New(Config) (*Scheduler, error)                                                  { return nil, errors.ErrUnsupported }
func (*Scheduler) Configure(Config) (err error)                                       { return }
func (*Scheduler) Config() (c Config)                                                 { return }
func (*Scheduler) SetNode(NodeSpec)                                                   {}
func (*Scheduler) RemoveNode(id.Node)                                                 {}
func (*Scheduler) SetPartitions([]Partition)                                          {}
func (*Scheduler) Submit(time.Time, Submission) (a Admission, err error)              { return }
func (*Scheduler) Restore(time.Time, Submission, string) (a Admission)                { return }
func (*Scheduler) End(id.App)                                                         {}
func (*Scheduler) BeginAttempt(id.Container, []resource.Request)                      {}
func (*Scheduler) Normalize(id.App, resource.Request) (r resource.Request, err error) { return }
func (*Scheduler) Ask(time.Time, id.App, []resource.Request) (err error)              { return }
func (*Scheduler) Blacklist(app id.App, add, remove []string)                         {}
func (*Scheduler) Adopt(Container)                                                    {}
func (*Scheduler) Release(id.Container)                                               {}
func (*Scheduler) Container(id.Container) (c Container, ok bool)                      { return }
func (*Scheduler) Resize(time.Time, id.Container, resource.Vector) (err error)        { return }
func (*Scheduler) Move(id.App, string) (path string, err error)                       { return }
func (*Scheduler) SetPriority(id.App, int32) (p int32, err error)                     { return }
func (*Scheduler) Schedule(time.Time) (d []Decision)                                  { return }
func (*Scheduler) NextWake() (t time.Time)                                            { return }
func (*Scheduler) Headroom(id.App) (v resource.Vector)                                { return }
func (*Scheduler) Largest(id.App) (v resource.Vector)                                 { return }
func (*Scheduler) MemoryOnly() (b bool)                                               { return }
func (*Scheduler) Why(time.Time, id.App) (r Reason)                                   { return }
func (*Scheduler) Queue(string) (q QueueInfo, ok bool)                                { return }
func (*Scheduler) Totals() (t Totals)                                                 { return }
func (*Scheduler) Share(id.App) (queuePercent, clusterPercent float32)                { return }
func (*Scheduler) MayAdminister(User, string) (b bool)                                { return }
func (*Scheduler) MaySubmit(User, string) (b bool)                                    { return }
func (*Scheduler) Check() (err error)                                                 { return }
