package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/raft"
)

// Member is one manager's part in the store, as the leader sees it.
type Member struct {
	Peer
	Leads, Votes, Answers bool
	Behind                uint64 // entries that it is not known to hold

	server raft.Server
	holds  uint64
}

// current reports whether the member could take a part in commits without holding them up.
func (m Member) current() bool {
	const slack = 64
	return m.Answers && m.holds > 0 && m.Behind <= slack
}

var errAlone = errors.New("this store has one manager: set yarn.resourcemanager.ha.enabled to give it more")

func (s *Store) servers() []raft.Server {
	return slices.Clone(s.raft.GetConfiguration().Configuration().Servers)
}

func (s *Store) voters() []raft.Server {
	return slices.DeleteFunc(s.servers(), func(server raft.Server) bool { return server.Suffrage != raft.Voter })
}

func (s *Store) member(server raft.Server) Member {
	m := Member{Peer: seatAt(server.Address).Peer, Votes: server.Suffrage == raft.Voter, server: server}
	if server.ID == s.disk {
		m.Leads, m.Answers, m.holds = true, true, s.raft.LastIndex()
	} else if s.peers != nil {
		c := s.peers.contact(server.ID, s.raft.CurrentTerm())
		m.Answers, m.holds = !c.broken && time.Since(c.sent) < 2*s.peers.Timeout, c.holds
		m.Behind = s.raft.LastIndex() - min(m.holds, s.raft.LastIndex())
	}
	return m
}

// Members lists the members by name. Ask the leader.
func (s *Store) Members() (members []Member) {
	for _, server := range s.servers() {
		members = append(members, s.member(server))
	}
	slices.SortStableFunc(members, func(a, b Member) int { return cmp.Compare(a.Name, b.Name) })
	return members
}

// Leader returns the name of the manager that leads the store, or "" if none is known.
func (s *Store) Leader() string {
	address, _ := s.raft.LeaderWithID()
	return seatAt(address).Name
}

// Add admits a manager whose folder is empty, in place of any earlier one of
// that name. It returns once the manager has the log and votes.
func (s *Store) Add(ctx context.Context, peer Peer) error {
	if s.peers == nil {
		return errAlone
	}
	if configured, ok := s.peers.peer(peer.Name); ok && configured != peer {
		return fmt.Errorf("the active manager was started with %s at %s: give it the new files, and restart it", peer.Name, configured.Address)
	}
	for {
		if votes, err := s.admit(ctx, peer); votes || err != nil {
			return err
		}
		select {
		case <-time.After(s.peers.tick()):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Remove takes a manager out of the store, unless that would stop the cluster.
func (s *Store) Remove(ctx context.Context, name string) error {
	if s.peers == nil {
		return errAlone
	}
	s.changing.Lock()
	defer s.changing.Unlock()
	var leaving []Member
	voters, answering := 0, 0
	for _, m := range s.Members() {
		if m.Name == name {
			leaving = append(leaving, m)
		} else if m.Votes {
			if voters++; m.Answers {
				answering++
			}
		}
	}
	switch {
	case len(leaving) == 0:
		return fmt.Errorf("%.100q is no member of the store", name)
	case name == s.peers.Self:
		return fmt.Errorf("%s is active: hand over to another manager first", name)
	case answering < majority(voters):
		return fmt.Errorf("without %s, only %d of %d managers would answer, which is no majority", name, answering, voters)
	case voters < majority(len(s.peers.Peers)):
		return fmt.Errorf("that would leave %d of the %d managers in yarn.resourcemanager.ha.rm-ids: shorten the list and restart the managers first", voters, len(s.peers.Peers))
	}
	for _, m := range leaving {
		if err := await(ctx, s.raft.RemoveServer(m.server.ID, 0, patience)); err != nil {
			return err
		}
	}
	return nil
}

// HandOver ends this member's term, and has another stand for election at once.
func (s *Store) HandOver(ctx context.Context, name string) error {
	if s.peers == nil {
		return errAlone
	}
	for deadline := time.Now().Add(3 * s.peers.Timeout); ; time.Sleep(s.peers.tick()) {
		members := s.Members()
		switch i := slices.IndexFunc(members, func(m Member) bool { return m.Name == name && m.Votes }); {
		case i < 0:
			return fmt.Errorf("%.100q is no voting member of the store", name)
		case members[i].Leads:
			return nil
		case members[i].current():
			return s.handOver(ctx, members[i])
		case time.Now().After(deadline):
			return fmt.Errorf("%s does not answer, or is behind", name)
		}
	}
}

func (s *Store) handOver(ctx context.Context, to Member) error {
	s.handing.Lock()
	defer s.handing.Unlock()
	// First, since an election on request does not wait for the lease to lapse.
	if t := s.term.Load(); t != nil {
		t.end("it has handed over to " + to.Name)
	}
	return await(ctx, s.raft.LeadershipTransferToServer(to.server.ID, to.server.Address))
}

// retire hands over to whoever is fit. If that fails, there is an election.
func (s *Store) retire() {
	members := s.Members()
	if i := slices.IndexFunc(members, func(m Member) bool { return m.Votes && !m.Leads && m.current() }); i >= 0 && s.raft.State() == raft.Leader {
		ctx, cancel := context.WithTimeout(s.ctx, 2*s.peers.Timeout)
		defer cancel()
		_ = s.handOver(ctx, members[i])
	}
}
