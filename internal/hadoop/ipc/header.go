package ipc

import (
	"fmt"
	"math"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipcpb"
)

// request is a frame from a client. Its slices point into the frame.
type request struct {
	id               int32
	protocol, method []byte // of a call
	body             []byte // a call's request, or the message of a handshake's frame
}

// parseRequest takes a frame apart by hand: the generated code would allocate
// more for the two headers than a heartbeat does for its body.
func parseRequest(frame []byte) (request, error) {
	const (
		kindField, operationField, callIDField = 1, 2, 3 // of RpcRequestHeader
		methodField, protocolField             = 1, 2    // of RequestHeader
	)
	var header, call fields
	rest, err := header.read(frame)
	if err != nil {
		return request{}, err
	}
	if !header[callIDField].present {
		return request{}, fmt.Errorf("%w: no call id", errMalformed)
	}
	req := request{id: int32(protowire.DecodeZigZag(header[callIDField].number & math.MaxUint32))}
	if req.id == pingID {
		return req, nil
	}
	if req.id >= 0 {
		if header[kindField].number != uint64(ipcpb.RpcKind_RPC_PROTOCOL_BUFFER) ||
			header[operationField].number != uint64(ipcpb.RpcRequestHeader_RPC_FINAL_PACKET) {
			return request{}, fmt.Errorf("%w: only whole protobuf calls are served", errMalformed)
		}
		if rest, err = call.read(rest); err != nil {
			return request{}, err
		}
		req.protocol, req.method = call[protocolField].bytes, call[methodField].bytes
	}
	req.body, _, err = nextPart(rest)
	return req, err
}

// fields holds a header's first few fields by number.
type fields [4]struct {
	present bool // as a number
	number  uint64
	bytes   []byte
}

// read fills f from the first of a frame's messages.
func (f *fields) read(frame []byte) (rest []byte, err error) {
	part, rest, err := nextPart(frame)
	for len(part) > 0 {
		number, kind, size := protowire.ConsumeField(part)
		if size < 0 {
			return nil, fmt.Errorf("%w: %w", errMalformed, protowire.ParseError(size))
		}
		if int(number) < len(f) {
			_, _, tagSize := protowire.ConsumeTag(part)
			field := &f[number]
			switch kind {
			case protowire.BytesType:
				field.bytes, _ = protowire.ConsumeBytes(part[tagSize:])
			case protowire.VarintType:
				field.number, _ = protowire.ConsumeVarint(part[tagSize:])
				field.present = true
			default:
			}
		}
		part = part[size:]
	}
	return rest, err
}

func requestHeader(id int32, clientID []byte) *ipcpb.RpcRequestHeader {
	h := &ipcpb.RpcRequestHeader{
		RpcKind:  ipcpb.RpcKind_RPC_PROTOCOL_BUFFER.Enum(),
		RpcOp:    ipcpb.RpcRequestHeader_RPC_FINAL_PACKET.Enum(),
		CallId:   &id,
		ClientId: clientID,
	}
	if id >= 0 {
		h.RetryCount = new(int32(0))
	}
	return h
}

func responseHeader(id int32, status ipcpb.RpcResponseHeader_RpcStatus) *ipcpb.RpcResponseHeader {
	// One allocation holds the message and what it points to.
	h := &struct {
		message     ipcpb.RpcResponseHeader
		id, version uint32
		status      ipcpb.RpcResponseHeader_RpcStatus
	}{id: uint32(id), version: version, status: status}
	h.message.CallId, h.message.ServerIpcVersionNum, h.message.Status = &h.id, &h.version, &h.status
	return &h.message
}
