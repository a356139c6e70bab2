package wire

import (
	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/exception"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// EncodeStatus returns a container status's message.
func (c Codec) EncodeStatus(s protocol.ContainerStatus) *yarnpb.ContainerStatus {
	return &yarnpb.ContainerStatus{
		ContainerId: EncodeContainer(s.ID),
		State:       encodeEnded(s.Ended),
		Diagnostics: &s.Diagnostics,
		ExitStatus:  new(int32(s.Exit)),
		Capability:  c.EncodeResource(s.Size),

		ContainerAttributes: encodeConsumption(s.Used),
	}
}

// DecodeStatus is the inverse of [Codec.EncodeStatus].
func (c Codec) DecodeStatus(m *yarnpb.ContainerStatus) protocol.ContainerStatus {
	return protocol.ContainerStatus{
		ID:          DecodeContainer(m.GetContainerId()),
		Size:        c.DecodeResource(m.GetCapability()),
		Ended:       m.GetState() == yarnpb.ContainerState_C_COMPLETE,
		Exit:        exit.Status(m.GetExitStatus()),
		Diagnostics: orEmpty(m.Diagnostics),
		Used:        decodeConsumption(m.GetContainerAttributes()),
	}
}

func encodeEnded(ended bool) *yarnpb.ContainerState {
	if ended {
		return yarnpb.ContainerState_C_COMPLETE.Enum()
	}
	return yarnpb.ContainerState_C_RUNNING.Enum()
}

// EncodeSignal returns a signal's message.
func EncodeSignal(s protocol.ContainerSignal) *yarnpb.SignalContainerRequest {
	return &yarnpb.SignalContainerRequest{ContainerId: EncodeContainer(s.ID), Command: new(yarnpb.SignalContainerCommand(s.Signal))}
}

// DecodeSignal is the inverse of [EncodeSignal].
func DecodeSignal(m *yarnpb.SignalContainerRequest) protocol.ContainerSignal {
	return protocol.ContainerSignal{ID: DecodeContainer(m.GetContainerId()), Signal: protocol.Signal(m.GetCommand())}
}

// EncodeFailure returns the entry for one container that a batch call refused.
func EncodeFailure(container id.Container, err error) *yarnpb.ContainerExceptionMap {
	return &yarnpb.ContainerExceptionMap{
		ContainerId: &yarnpb.ContainerId{AppAttemptId: EncodeAttempt(container.Attempt), Id: &container.Seq},
		Exception:   &yarnpb.SerializedException{Message: new(err.Error()), ClassName: new(exception.Class(err))},
	}
}

// DecodeFailure returns the refusal in such an entry.
func DecodeFailure(m *yarnpb.ContainerExceptionMap) error {
	return exception.Refusal(m.GetException().GetClassName(), m.GetException().GetMessage())
}
