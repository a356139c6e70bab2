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

// tend brings the members in line with the configuration, for as long as the store is open.
func (s *Store) tend() {
	said := map[string]string{} // a lasting trouble is logged once
	note := func(subject string, err error) {
		if err == nil {
			delete(said, subject)
		} else if said[subject] != err.Error() && s.ctx.Err() == nil {
			said[subject] = err.Error()
			s.log.Warn(subject, "reason", err)
		}
	}
	for {
		switch {
		case s.empty():
			note("this manager has no store yet", s.found())
		case s.raft.State() == raft.Leader:
			for _, peer := range s.peers.Peers {
				_, err := s.admit(s.ctx, peer)
				note("the store lacks the manager "+peer.Name, err)
			}
		}
		select {
		case <-time.After(s.peers.Timeout / 2):
		case <-s.ctx.Done():
			return
		}
	}
}

// found makes a new store of all the managers, once every one of them has said
// that it has none. One that is silent may hold the cluster's only copy.
func (s *Store) found() error {
	var members raft.Configuration
	for _, peer := range s.peers.Peers {
		theirs, err := s.peers.ask(s.ctx, peer)
		switch {
		case err != nil:
			return fmt.Errorf("a first start waits for all the managers: %w", err)
		case !theirs.GetEmpty():
			return fmt.Errorf("%s has one, so this manager waits for a copy from the active one", peer.Name)
		}
		members.Servers = append(members.Servers, seat{peer, raft.ServerID(theirs.GetDisk())}.server())
	}
	if founder := slices.MinFunc(s.peers.Peers, func(a, b Peer) int { return cmp.Compare(a.Name, b.Name) }); founder.Name != s.peers.Self {
		return nil
	}
	s.log.Info("founding a new store", "managers", len(members.Servers))
	return await(s.ctx, s.raft.BootstrapCluster(members))
}

// admit takes the next step towards having a manager vote, and reports whether
// it does. It gets the log first, and only then the place of its former disk.
func (s *Store) admit(ctx context.Context, peer Peer) (votes bool, err error) {
	s.changing.Lock()
	defer s.changing.Unlock()
	if slices.ContainsFunc(s.Members(), func(m Member) bool { return m.Peer == peer && m.Votes && m.Answers }) {
		return true, nil
	}
	theirs, err := s.peers.ask(ctx, peer)
	if err != nil {
		return false, err
	}
	wanted := seat{peer, raft.ServerID(theirs.GetDisk())}.server()
	servers := s.servers()
	i := slices.IndexFunc(servers, func(server raft.Server) bool { return server.ID == wanted.ID })
	switch {
	case i < 0 && !theirs.GetEmpty() || wanted.ID == s.disk && peer.Name != s.peers.Self:
		return false, errors.New("its folder holds a store that it is no member of, or a copy of another's: stop it, empty the folder, and start it again")
	case i < 0:
		s.log.Info("copying the store to a manager", "manager", peer.Name)
		return false, await(ctx, s.raft.AddNonvoter(wanted.ID, wanted.Address, 0, patience))
	case servers[i] == wanted:
		return true, nil
	case servers[i].Suffrage != raft.Voter && !s.member(servers[i]).current():
		return false, nil
	}
	for _, former := range servers {
		if seatAt(former.Address).Name == peer.Name && former.ID != wanted.ID {
			if err := await(ctx, s.raft.RemoveServer(former.ID, 0, patience)); err != nil {
				return false, err
			}
		}
	}
	if err := await(ctx, s.raft.AddVoter(wanted.ID, wanted.Address, 0, patience)); err != nil {
		return false, err
	}
	s.log.Info("a manager has joined the store", "manager", peer.Name, "address", peer.Address)
	return true, nil
}
