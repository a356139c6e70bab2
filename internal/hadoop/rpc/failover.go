package rpc

import (
	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipcpb"
)

const (
	haService      = "org.apache.hadoop.ha.HAServiceProtocol"
	bobbinFailover = "bobbin.v1.FailoverProtocol"
	bobbinStore    = "bobbin.v1.StoreProtocol"
)

// What any manager answers, active or not: on the admin port, and AwaitActive on every port.
var (
	GetServiceStatus = method[ipcpb.GetServiceStatusRequest, ipcpb.GetServiceStatusResponse](haService, "getServiceStatus")
	MonitorHealth    = method[ipcpb.MonitorHealthRequest, ipcpb.MonitorHealthResponse](haService, "monitorHealth")
	AwaitActive      = method[bobbinpb.AwaitRequest, bobbinpb.AwaitResponse](bobbinFailover, "awaitActive")
)

// What an operator asks about the store, on the admin port.
var (
	ListMembers  = method[bobbinpb.ListMembersRequest, bobbinpb.MembersResponse](bobbinStore, "listMembers")
	AddMember    = method[bobbinpb.MemberRequest, bobbinpb.MemberResponse](bobbinStore, "addMember")
	RemoveMember = method[bobbinpb.MemberRequest, bobbinpb.MemberResponse](bobbinStore, "removeMember")
	HandOver     = method[bobbinpb.MemberRequest, bobbinpb.MemberResponse](bobbinStore, "handOver")
	TakeSnapshot = method[bobbinpb.TakeSnapshotRequest, bobbinpb.TakeSnapshotResponse](bobbinStore, "takeSnapshot")
	ReadSnapshot = method[bobbinpb.ReadSnapshotRequest, bobbinpb.ReadSnapshotResponse](bobbinStore, "readSnapshot")
)
