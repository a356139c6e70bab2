// Package job is what a MapReduce job's submitter, master and tasks agree on: its
// settings, its secret, its staging folder and the journal of its progress.
package job

import (
	"os"
	"time"

	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/counter"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/input"
	pb "github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/mapreducepb"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/task"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
)

// The first arguments that make a program a job's master, or one of its tasks.
const (
	MasterCommand = "mapreduce-master"
	TaskCommand   = "mapreduce-task"
)

// The variables that a job's containers are started with.
const (
	// SecretVariable holds the job's Secret for a master, and the password of its attempt for a task.
	SecretVariable  = "BOBBIN_MAPREDUCE_SECRET"
	StagingVariable = "BOBBIN_MAPREDUCE_STAGING" // for a master, if the job has such a folder
	MasterVariable  = "BOBBIN_MAPREDUCE_MASTER"  // for a task: host:port
	AttemptVariable = "BOBBIN_MAPREDUCE_ATTEMPT" // for a task
)

// FormatVersion is that of the staged files and the journal.
const FormatVersion = 1

// TakeVariable returns a variable, and keeps it from the commands that a task runs.
func TakeVariable(name string) string {
	defer os.Unsetenv(name)
	return os.Getenv(name)
}

// Programs returns the program of a kind of job, given its configuration.
type Programs func(kind string, c task.Config) (task.Program, error)

// Command returns how to run one of a plan's roles: MasterCommand or TaskCommand.
func Command(plan *pb.Plan, role string) client.Command {
	c := client.Command{Args: []string{client.NodeBobbin, role}, Env: map[string]string{}}
	if plan.GetExecutable() != "" {
		c.Args[0] = "./" + plan.GetExecutable()
	}
	for _, f := range plan.GetFiles() {
		if role == TaskCommand || plan.GetUber() || f.GetName() == plan.GetExecutable() {
			c.Files = append(c.Files, client.File{
				Name: f.GetName(), URL: f.GetUrl(), Unpack: f.GetUnpack(), SizeBytes: f.GetSizeBytes(), Modified: time.UnixMilli(f.GetModifiedMs()),
			})
		}
	}
	return c
}

// EncodeFile returns the message for a file of a plan.
func EncodeFile(f client.File) *pb.File {
	return &pb.File{Name: &f.Name, Url: &f.URL, Unpack: &f.Unpack, SizeBytes: &f.SizeBytes, ModifiedMs: new(f.Modified.UnixMilli())}
}

// EncodeKeys returns all of a configuration's properties.
func EncodeKeys(keys *conf.Config) []*pb.Property {
	return wire.Each(keys.All(), func(p conf.Property) *pb.Property { return &pb.Property{Key: &p.Key, Value: &p.Value} })
}

// DecodeKeys is the inverse of [EncodeKeys].
func DecodeKeys(properties []*pb.Property) *conf.Config {
	keys := conf.New()
	for _, p := range properties {
		keys.Set(p.GetKey(), p.GetValue())
	}
	return keys
}

// EncodeSplit returns the message for a split.
func EncodeSplit(s input.Split) *pb.Split {
	return &pb.Split{Hosts: s.Hosts, Racks: s.Racks, Parts: wire.Each(s.Parts, func(p input.Part) *pb.Part {
		return &pb.Part{Location: &p.Location, Offset: &p.Offset, SizeBytes: &p.SizeBytes}
	})}
}

// DecodeSplit is the inverse of [EncodeSplit].
func DecodeSplit(s *pb.Split) input.Split {
	return input.Split{Hosts: s.GetHosts(), Racks: s.GetRacks(), Parts: wire.Each(s.GetParts(), func(p *pb.Part) input.Part {
		return input.Part{Location: p.GetLocation(), Offset: p.GetOffset(), SizeBytes: p.GetSizeBytes()}
	})}
}

// EncodeCounters returns the messages for counters, in any order.
func EncodeCounters(values counter.Values) (counters []*pb.Counter) {
	for id, n := range values {
		counters = append(counters, &pb.Counter{Group: &id.Group, Name: &id.Name, Value: &n})
	}
	return counters
}

// DecodeCounters is the inverse of [EncodeCounters].
func DecodeCounters(counters []*pb.Counter) counter.Values {
	values := counter.Values{}
	for _, c := range counters {
		values[counter.ID{Group: c.GetGroup(), Name: c.GetName()}] = c.GetValue()
	}
	return values
}
