package core

import (
	"time"

	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// The bounds on what callers can make the manager hold. A submission past one
// is refused; diagnostics past theirs lose their middle.
const (
	maxNameBytes   = 8 << 10 // Hive and Spark SQL name an application after its query
	maxTextBytes   = 1 << 10 // a queue, label, host or health report
	maxTypeBytes   = 20      // longer types are cut, as in Hadoop
	maxLabelBytes  = 255
	maxTags        = 10
	maxTagBytes    = 100
	maxURLBytes    = 4 << 10
	maxLaunchBytes = 4 << 20
	maxACLBytes    = 16 << 10
	maxGroups      = 1024 // of one user
	maxMasterAsks  = 1000

	maxAppDiagnosticsBytes       = 64 << 10
	maxAttemptDiagnosticsBytes   = 16 << 10
	maxContainerDiagnosticsBytes = 8 << 10

	keptAttempts    = 32 // the latest ones of an application
	maxNewsPerReply = 2048
	// maxEarlyReleases bounds the containers that a master has released while
	// their nodes have yet to report to a restarted manager.
	maxEarlyReleases = 1 << 16

	maxNodes          = 250_000
	keptDepartedNodes = 4096
	maxSignalsPerNode = 256
	maxStraysPerNode  = 1 << 16
	shownGuests       = 100 // of the applications that a draining node waits for
	maxPartitions     = 1024
	maxTallies        = 1 << 16

	// leaseBits is the room below the cluster timestamp for counting leases.
	leaseBits = 20
	saveRetry = time.Second
)

func launchBytes(l protocol.Launch) int {
	const perEntry = 32 // so that a flood of empty entries counts too
	n := len(l.Credentials) + len(l.ACLs.View) + len(l.ACLs.Modify)
	for _, word := range l.Command {
		n += perEntry + len(word)
	}
	for _, v := range l.Env {
		n += perEntry + len(v.Name) + len(v.Value)
	}
	for _, f := range l.Files {
		n += perEntry + len(f.Name) + len(f.Pattern) + len(f.Source.String())
	}
	for _, s := range l.Services {
		n += perEntry + len(s.Service) + len(s.Data)
	}
	return n
}

// checkLength refuses a text that is longer than its bound.
func checkLength(what, text string, limitBytes int) error {
	if len(text) > limitBytes {
		return protocol.Refuse(protocol.ErrInvalid, "%s is %d bytes long, but at most %d are allowed", what, len(text), limitBytes)
	}
	return nil
}
