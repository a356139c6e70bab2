// Package exception translates between refusals and the Java exception classes
// that carry them. A Java client instantiates the class that an answer names
// and acts on its type, so the names are part of the protocol.
package exception

import (
	"errors"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

const yarn = "org.apache.hadoop.yarn.exceptions."

var classes = [...]string{
	protocol.ErrInvalid:          yarn + "YarnException",
	protocol.ErrUnknownApp:       yarn + "ApplicationNotFoundException",
	protocol.ErrUnknownAttempt:   yarn + "ApplicationAttemptNotFoundException",
	protocol.ErrUnknownContainer: yarn + "ContainerNotFoundException",
	protocol.ErrNotRegistered:    yarn + "ApplicationMasterNotRegisteredException",
	protocol.ErrOutOfStep:        yarn + "InvalidApplicationMasterRequestException",
	protocol.ErrBadRequest:       yarn + "InvalidResourceRequestException",
	protocol.ErrBadRelease:       yarn + "InvalidContainerReleaseException",
	protocol.ErrBadToken:         "org.apache.hadoop.security.token.SecretManager$InvalidToken",
	protocol.ErrStaleGrant:       yarn + "InvalidContainerException",
	protocol.ErrUnknownService:   yarn + "InvalidAuxServiceException",
	protocol.ErrNotReady:         yarn + "NMNotYetReadyException",
	protocol.ErrDenied:           "org.apache.hadoop.security.AccessControlException",
	protocol.ErrStandby:          "org.apache.hadoop.ipc.StandbyException",
}

// Class returns the class under which err is sent. An error that is no refusal
// is a fault of the server, such as a failed disk.
func Class(err error) string {
	if cause, ok := errors.AsType[protocol.Cause](err); ok {
		return classes[cause]
	}
	return "java.io.IOException"
}

// IsFault reports whether a class is one of Java's own, which a server throws
// when it fails and not when it says no.
func IsFault(class string) bool { return strings.HasPrefix(class, "java.") }

// Refusal returns the refusal that a received exception stands for.
func Refusal(class, message string) *protocol.Refusal {
	for cause, known := range classes {
		if known == class {
			return &protocol.Refusal{Cause: protocol.Cause(cause), Message: message}
		}
	}
	return &protocol.Refusal{Cause: protocol.ErrInvalid, Message: message}
}
