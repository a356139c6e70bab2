package ipc

import (
	"bytes"
	"context"
	"net"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
)

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkHeartbeat reports the CPU of client and server together, over loopback.
func BenchmarkHeartbeat(b *testing.B) {
	heartbeat := Method[yarnpb.NodeHeartbeatRequest, yarnpb.NodeHeartbeatResponse]{Protocol: "test.Tracker", Name: "nodeHeartbeat"}
	s := serve(b, ServerOptions{})
	heartbeat.Handle(s.Server, func(_ context.Context, _ Caller, req *yarnpb.NodeHeartbeatRequest) (*yarnpb.NodeHeartbeatResponse, error) {
		return &yarnpb.NodeHeartbeatResponse{ResponseId: req.NodeStatus.ResponseId}, nil
	})
	req := &yarnpb.NodeHeartbeatRequest{NodeStatus: &yarnpb.NodeStatus{
		NodeId: &yarnpb.NodeId{Host: new("worker1.example.org"), Port: new(int32(45454))}, ResponseId: new(int32(7)),
	}}
	b.ReportAllocs()
	b.SetParallelism(32)
	start := cpuTime(b)
	b.RunParallel(func(pb *testing.PB) {
		for c := s.client(b, nil); pb.Next(); {
			if _, err := heartbeat.Call(context.Background(), c, req); err != nil {
				b.Error(err)
			}
		}
	})
	b.ReportMetric(float64((cpuTime(b)-start).Microseconds())/float64(b.N), "cpu-µs/op")
}

// BenchmarkParkedConnection reports what the server holds for a connection with one waiting call.
func BenchmarkParkedConnection(b *testing.B) {
	const connections = 2000
	held := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // each halves an oversized stack
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc + stats.StackInuse)
	}
	sent := bytes.Replace(append(opening(b), echoFrame(b)...), []byte(echo.Name), []byte(park.Name), 1)
	for b.Loop() {
		s := serve(b, ServerOptions{})
		before := held()
		var sockets []net.Conn
		for range connections {
			socket, err := net.Dial("tcp", s.address)
			if err == nil {
				_, err = socket.Write(sent)
			}
			if err != nil {
				b.Fatal(err)
			}
			sockets = append(sockets, socket)
			<-s.parked
		}
		b.ReportMetric((held()-before)/connections/1024, "KiB/conn")
		s.Close()
		for _, socket := range sockets {
			socket.Close()
		}
	}
}
