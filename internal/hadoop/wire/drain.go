package wire

import (
	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// EncodeDrain returns a drain report's message.
func EncodeDrain(r protocol.DrainReport) *bobbinpb.Drain {
	return &bobbinpb.Drain{
		Node: EncodeNode(r.Node), State: new(yarnpb.NodeState(r.State)), Barred: &r.Barred, DeadlineMs: new(Millis(r.Deadline)),
		Containers: &r.Containers, ApplicationCount: &r.AppCount, Stuck: unlessEmpty(r.Stuck),
		Applications: Each(r.Apps, func(g protocol.Guest) *bobbinpb.Guest {
			return &bobbinpb.Guest{ApplicationId: EncodeApp(g.App), User: &g.User, Containers: &g.Containers}
		}),
	}
}

// DecodeDrain is the inverse of [EncodeDrain].
func DecodeDrain(m *bobbinpb.Drain) protocol.DrainReport {
	return protocol.DrainReport{
		Node: DecodeNode(m.GetNode()), State: protocol.NodeState(m.GetState()), Barred: m.GetBarred(), Deadline: Time(m.GetDeadlineMs()),
		Containers: m.GetContainers(), AppCount: m.GetApplicationCount(), Stuck: m.GetStuck(),
		Apps: Each(m.GetApplications(), func(g *bobbinpb.Guest) protocol.Guest {
			return protocol.Guest{App: DecodeApp(g.GetApplicationId()), User: g.GetUser(), Containers: g.GetContainers()}
		}),
	}
}
