package job

import (
	"context"

	pb "github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/mapreducepb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
)

const taskProtocol = "bobbin.mapreduce.v1.TaskProtocol"

// What a task asks of its master.
var (
	Begin       = ipc.Method[pb.Nothing, pb.Assignment]{Protocol: taskProtocol, Name: "begin"}
	Report      = ipc.Method[pb.Status, pb.Nothing]{Protocol: taskProtocol, Name: "report"}
	AwaitMaps   = ipc.Method[pb.AwaitMapsRequest, pb.AwaitMapsResponse]{Protocol: taskProtocol, Name: "awaitMaps"}
	FetchFailed = ipc.Method[pb.FetchFailure, pb.Nothing]{Protocol: taskProtocol, Name: "fetchFailed"}
	End         = ipc.Method[pb.Outcome, pb.Nothing]{Protocol: taskProtocol, Name: "end"}
)

// Link is one attempt's way to its master: over the network, or in uber mode
// direct. After any error the attempt should stop.
type Link interface {
	Begin(context.Context, *pb.Nothing) (*pb.Assignment, error)
	Report(context.Context, *pb.Status) (*pb.Nothing, error)
	AwaitMaps(context.Context, *pb.AwaitMapsRequest) (*pb.AwaitMapsResponse, error)
	FetchFailed(context.Context, *pb.FetchFailure) (*pb.Nothing, error)
	End(context.Context, *pb.Outcome) (*pb.Nothing, error)
}
