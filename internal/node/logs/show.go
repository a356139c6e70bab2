package logs

import (
	"io"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// Describe lists a container's logs, if it has a folder for them here.
func (s *Store) Describe(container id.Container) (logs protocol.ContainerLogs, found bool) {
	f := s.open(container)
	if f == nil {
		return logs, false
	}
	f.Close()
	return s.describe(container), true
}

// Copy writes a log as it is now, from an offset that counts from the end if it is negative.
func (s *Store) Copy(to io.Writer, container id.Container, name string, offset int64) error {
	return s.copyLog(to, container, name, offset)
}

// SizeBytes returns what counts against the budget.
func (s *Store) SizeBytes() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	allBytes, _ := s.totals()
	return allBytes
}
