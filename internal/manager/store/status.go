package store

import (
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/latency"
)

// Status is where a member stands in the Raft group.
type Status struct {
	Role                     string // leader, follower, candidate or shutdown
	Term                     uint64
	Last, Committed, Applied uint64 // indexes in the log
	Faulty                   bool   // its tables can no longer be written
	Commits                  latency.Summary
}

// Status describes this member.
func (s *Store) Status() Status {
	return Status{
		Role: strings.ToLower(s.raft.State().String()), Term: s.raft.CurrentTerm(),
		Last: s.raft.LastIndex(), Committed: s.raft.CommitIndex(), Applied: s.raft.AppliedIndex(),
		Faulty: s.tables.fault() != nil, Commits: s.commits.Summary(),
	}
}
