package wire

import (
	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/field"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// The fields of a ContainerStatus.
const (
	statusID          = 1
	statusState       = 2
	statusDiagnostics = 3
	statusExit        = 4
	statusSize        = 5
	statusAttribute   = 7
)

// writeStatus does what [Codec.EncodeStatus] does.
func (c Codec) writeStatus(w *field.Writer, s *protocol.ContainerStatus) {
	w.Nested(statusID, func() { WriteContainer(w, &s.ID) })
	w.Int(statusState, int64(*encodeEnded(s.Ended)))
	w.Text(statusDiagnostics, s.Diagnostics)
	w.Int(statusExit, int64(s.Exit))
	w.Nested(statusSize, func() { c.WriteResource(w, &s.Size) })
	for _, attribute := range encodeConsumption(s.Used) {
		w.Nested(statusAttribute, func() {
			w.Text(1, attribute.GetKey())
			w.Text(2, attribute.GetValue())
		})
	}
}

// readStatuses does what [Codec.DecodeStatus] does, and leaves out any that is malformed.
func (c Codec) readStatuses(encoded [][]byte) (statuses []protocol.ContainerStatus) {
	if len(encoded) > 0 {
		statuses = make([]protocol.ContainerStatus, 0, len(encoded))
	}
	for _, message := range encoded {
		var r field.Reader
		if s := c.readStatus(&r, message); !r.Failed {
			statuses = append(statuses, s)
		}
	}
	return statuses
}

func (c Codec) readStatus(r *field.Reader, message []byte) protocol.ContainerStatus {
	s := protocol.ContainerStatus{Exit: exit.Invalid}
	for f := (field.Field{}); r.Next(&message, &f); {
		switch f.Number {
		case statusID:
			s.ID = readContainer(r, f.Bytes)
		case statusState:
			s.Ended = f.Int == int64(yarnpb.ContainerState_C_COMPLETE)
		case statusDiagnostics:
			s.Diagnostics = string(f.Bytes)
		case statusExit:
			s.Exit = exit.Status(f.Int)
		case statusSize:
			s.Size = c.readResource(r, f.Bytes)
		case statusAttribute:
			key, value := r.Pair(f.Bytes, 1, 2)
			readAttribute(&s.Used, string(key.Bytes), string(value.Bytes))
		default:
		}
	}
	return s
}
