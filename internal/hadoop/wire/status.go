package wire

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// A node's statuses are the one message that is read by hand. Hadoop's nodes list
// every container in every heartbeat, and the generated code would allocate a
// dozen objects for each: more than half of what a large manager does.

func (c Codec) writeStatus(s protocol.ContainerStatus) []byte {
	encoded, _ := proto.Marshal(c.EncodeStatus(s)) // it has no required field
	return encoded
}

// readStatuses does what [Codec.DecodeStatus] does, and leaves out any that is malformed.
func (c Codec) readStatuses(encoded [][]byte) (statuses []protocol.ContainerStatus) {
	if len(encoded) > 0 {
		statuses = make([]protocol.ContainerStatus, 0, len(encoded))
	}
	for _, message := range encoded {
		var r reader
		if s := r.status(c, message); !r.failed {
			statuses = append(statuses, s)
		}
	}
	return statuses
}

type reader struct{ failed bool }

// field holds a number or bytes, by its type.
type field struct {
	number protowire.Number
	value  int64
	bytes  []byte
}

// next takes the first field off a message.
func (r *reader) next(message *[]byte, f *field) bool {
	if len(*message) == 0 {
		return false
	}
	number, kind, tagSize := protowire.ConsumeTag(*message)
	if tagSize < 0 {
		r.failed = true
		return false
	}
	*f = field{number: number}
	rest := (*message)[tagSize:]
	var size int
	switch kind {
	case protowire.VarintType:
		var value uint64
		value, size = protowire.ConsumeVarint(rest)
		f.value = int64(value)
	case protowire.BytesType:
		f.bytes, size = protowire.ConsumeBytes(rest)
	default:
		size = protowire.ConsumeFieldValue(number, kind, rest)
	}
	if size < 0 {
		r.failed = true
		return false
	}
	*message = rest[size:]
	return true
}

// pair returns the two fields of a message that have these numbers.
func (r *reader) pair(message []byte, first, second protowire.Number) (a, b field) {
	for f := (field{}); r.next(&message, &f); {
		switch f.number {
		case first:
			a = f
		case second:
			b = f
		default:
		}
	}
	return a, b
}

func (r *reader) status(c Codec, message []byte) protocol.ContainerStatus {
	const idField, stateField, diagnosticsField, exitField, sizeField, attributeField = 1, 2, 3, 4, 5, 7
	s := protocol.ContainerStatus{Exit: exit.Invalid}
	for f := (field{}); r.next(&message, &f); {
		switch f.number {
		case idField:
			s.ID = r.container(f.bytes)
		case stateField:
			s.Ended = f.value == int64(yarnpb.ContainerState_C_COMPLETE)
		case diagnosticsField:
			s.Diagnostics = string(f.bytes)
		case exitField:
			s.Exit = exit.Status(f.value)
		case sizeField:
			s.Size = r.resource(c, f.bytes)
		case attributeField:
			key, value := r.pair(f.bytes, 1, 2)
			readAttribute(&s.Used, string(key.bytes), string(value.bytes))
		default:
		}
	}
	return s
}

func (r *reader) container(message []byte) id.Container {
	attempt, seq := r.pair(message, 2, 3)
	app, attemptSeq := r.pair(attempt.bytes, 1, 2)
	appSeq, cluster := r.pair(app.bytes, 1, 2)
	return id.Container{Attempt: id.Attempt{App: id.App{Cluster: cluster.value, Seq: int32(appSeq.value)}, Seq: int32(attemptSeq.value)}, Seq: seq.value}
}

func (r *reader) resource(c Codec, message []byte) resource.Vector {
	if c.Types.Len() > resource.VCores+1 {
		var m yarnpb.Resource
		r.failed = r.failed || proto.Unmarshal(message, &m) != nil
		return c.DecodeResource(&m)
	}
	memory, vcores := r.pair(message, 1, 2)
	return resource.Of(memory.value, int64(int32(vcores.value)))
}
