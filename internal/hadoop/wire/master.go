package wire

import (
	"slices"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// EncodeEndpoint returns the message with which a master registers.
func EncodeEndpoint(e protocol.Endpoint) *yarnpb.RegisterApplicationMasterRequest {
	return &yarnpb.RegisterApplicationMasterRequest{Host: &e.Host, RpcPort: &e.Port, TrackingUrl: unlessEmpty(e.TrackingURL)}
}

// DecodeEndpoint is the inverse of [EncodeEndpoint].
func DecodeEndpoint(m *yarnpb.RegisterApplicationMasterRequest) protocol.Endpoint {
	return protocol.Endpoint{Host: m.GetHost(), Port: m.GetRpcPort(), TrackingURL: m.GetTrackingUrl()}
}

// EncodeEnrolment returns the answer to a master that registers, without node tokens.
func (c Codec) EncodeEnrolment(e protocol.Enrolment, sign Signer) *yarnpb.RegisterApplicationMasterResponse {
	counted := []yarnpb.SchedulerResourceTypes{yarnpb.SchedulerResourceTypes_MEMORY}
	if !e.MemoryOnly {
		counted = append(counted, yarnpb.SchedulerResourceTypes_CPU)
	}
	return &yarnpb.RegisterApplicationMasterResponse{
		MaximumCapability:              c.EncodeResource(e.Largest),
		ApplicationAcls:                encodeACLs(e.ACLs),
		ContainersFromPreviousAttempts: c.writePlacements(e.Inherited, sign),
		Queue:                          &e.Queue,
		SchedulerResourceTypes:         counted,
		ResourceTypes:                  c.EncodeTypes(),
	}
}

// DecodeEnrolment is the inverse of [Codec.EncodeEnrolment], but for what only the tokens say.
func (c Codec) DecodeEnrolment(m *yarnpb.RegisterApplicationMasterResponse) protocol.Enrolment {
	return protocol.Enrolment{
		Queue:      m.GetQueue(),
		Largest:    c.DecodeResource(m.GetMaximumCapability()),
		ACLs:       decodeACLs(m.GetApplicationAcls()),
		Inherited:  Each(m.GetContainersFromPreviousAttempts(), c.readPlacement),
		MemoryOnly: !slices.Contains(m.GetSchedulerResourceTypes(), yarnpb.SchedulerResourceTypes_CPU),
	}
}

// EncodeFarewell returns the message with which a master unregisters.
func EncodeFarewell(f protocol.Farewell) *yarnpb.FinishApplicationMasterRequest {
	return &yarnpb.FinishApplicationMasterRequest{
		Diagnostics: &f.Diagnostics, TrackingUrl: unlessEmpty(f.TrackingURL), FinalApplicationStatus: new(yarnpb.FinalApplicationStatus(f.Outcome)),
	}
}

// DecodeFarewell is the inverse of [EncodeFarewell].
func DecodeFarewell(m *yarnpb.FinishApplicationMasterRequest) protocol.Farewell {
	return protocol.Farewell{Outcome: protocol.Outcome(m.GetFinalApplicationStatus()), Diagnostics: m.GetDiagnostics(), TrackingURL: m.GetTrackingUrl()}
}
