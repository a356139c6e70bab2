package ipc

import (
	"errors"
	"fmt"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/exception"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipcpb"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

var (
	// ErrNotServed matches the refusal of a method or protocol that the server lacks.
	ErrNotServed = errors.New("method not served")
	// ErrClosed matches the error of a call on a client that was closed.
	ErrClosed = errors.New("client closed")
	// ErrFault matches the answer of a server that failed in a call, through a
	// full disk or a bug. It is no refusal: the call may have had its effect.
	ErrFault = errors.New("the server failed")
)

// The exceptions that the transport raises by itself.
const (
	classNoSuchMethod    = "org.apache.hadoop.ipc.RpcNoSuchMethodException"
	classNoSuchProtocol  = "org.apache.hadoop.ipc.RpcNoSuchProtocolException"
	classServer          = "org.apache.hadoop.ipc.RpcServerException"
	classRetriable       = "org.apache.hadoop.ipc.RetriableException"
	classVersionMismatch = "org.apache.hadoop.ipc.RPC$VersionMismatch"
	classSASL            = "javax.security.sasl.SaslException"
)

const maxMessageBytes = 16 << 10

// failure is an exception on its way to a client.
type failure struct {
	code           ipcpb.RpcResponseHeader_RpcErrorCode
	class, message string
}

func fail(code ipcpb.RpcResponseHeader_RpcErrorCode, class, format string, args ...any) *failure {
	return &failure{code: code, class: class, message: fmt.Sprintf(format, args...)}
}

func (f *failure) Error() string { return f.message }

func (f *failure) header(id int32) *ipcpb.RpcResponseHeader {
	status := ipcpb.RpcResponseHeader_ERROR
	if f.code >= ipcpb.RpcResponseHeader_FATAL_UNKNOWN {
		status = ipcpb.RpcResponseHeader_FATAL
	}
	h := responseHeader(id, status)
	h.ErrorDetail, h.ExceptionClassName, h.ErrorMsg = &f.code, &f.class, new(protocol.Clip(f.message, maxMessageBytes))
	return h
}

// notServed is a refusal that also matches [ErrNotServed].
type notServed struct{ refusal *protocol.Refusal }

func (e notServed) Error() string   { return e.refusal.Message }
func (e notServed) Unwrap() []error { return []error{e.refusal, ErrNotServed} }

// fault is the server's words for an [ErrFault].
type fault string

func (e fault) Error() string { return string(e) }
func (fault) Unwrap() error   { return ErrFault }

// exceptionIn returns the refusal or the fault that the header of an exception stands for.
func exceptionIn(h *ipcpb.RpcResponseHeader) error {
	message, _, _ := strings.Cut(h.GetErrorMsg(), "\n\tat ") // Hadoop appends a stack trace
	class := h.GetExceptionClassName()
	if class == classServer || exception.IsFault(class) {
		return fault(message)
	}
	refusal := exception.Refusal(class, message)
	switch class {
	case classNoSuchMethod, classNoSuchProtocol:
		return notServed{refusal}
	case classRetriable:
		refusal.Cause = protocol.ErrNotReady
	case classSASL:
		refusal.Cause = protocol.ErrBadToken
	}
	return refusal
}
