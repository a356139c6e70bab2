package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/remote"
	"github.com/bobbin-cluster/bobbin/internal/text"
)

func newStore() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "store",
		Short: "Back up and restore the managers' store, and change its members",
		Args:  exactArgs(0),
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.PersistentFlags().Bool(jsonFlag, false, "print JSON")
	cmd.AddCommand(
		onCluster("members", "List the managers that hold the store", 0, listMembers),
		onCluster("add ID", "Admit a manager whose folder is empty, in place of any earlier one of that id", 1, addMember),
		onCluster("remove ID", "Take a manager out of the store", 1, changeMember(rpc.RemoveMember)),
		onCluster("handover ID", "Make another manager the active one", 1, changeMember(rpc.HandOver)),
		onCluster("snapshot", "Have the active manager take a snapshot, which shortens its log", 0, takeSnapshot),
		onCluster("backup FILE", "Copy the store to a file, while the cluster runs", 1, backUp),
		onFolder("restore FILE", "Make a stopped manager's empty folder a store, from a backup", 1, restoreStore),
		onFolder("recover", "Make a stopped manager's copy the whole store, when most managers are gone for good", 0, recoverStore),
	)
	return cmd
}

// storeCall is one use of a command that asks the active manager.
type storeCall struct {
	*cobra.Command
	cluster *remote.Cluster
	args    []string
}

func onCluster(use, short string, args int, do func(storeCall) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: exactArgs(args), RunE: withCluster(func(cmd *cobra.Command, cluster *remote.Cluster, args []string) error {
		return do(storeCall{cmd, cluster, args})
	})}
}

func listMembers(c storeCall) error {
	answer, err := remote.Call(c.Context(), c.cluster, rpc.ListMembers, &bobbinpb.ListMembersRequest{})
	if err != nil {
		return err
	}
	members := wire.Each(answer.GetMembers(), memberJSONOf)
	var rows strings.Builder
	w := tabwriter.NewWriter(&rows, 0, 0, 3, ' ', 0)
	fmt.Fprintln(w, "ID\tADDRESS\tSTATE\tBEHIND")
	for _, m := range members {
		behind := "-"
		if m.Behind != nil {
			behind = fmt.Sprint(*m.Behind)
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", text.Line(cmp.Or(m.ID, "-")), text.Line(cmp.Or(m.Address, "-")), m.State, behind)
	}
	return errors.Join(w.Flush(), printResult(c.Command, members, rows.String()))
}

type memberJSON struct {
	ID      string  `json:"id"`
	Address string  `json:"address"`
	State   string  `json:"state"`
	Behind  *uint64 `json:"behind"` // null for one that is silent
}

func memberJSONOf(m *bobbinpb.Member) memberJSON {
	member := memberJSON{m.GetName(), m.GetAddress(), "standby", new(m.GetBehind())}
	switch {
	case m.GetActive():
		member.State = "active"
	case !m.GetAnswers():
		member.State, member.Behind = "silent", nil
	case !m.GetVotes():
		member.State = "joining"
	}
	return member
}

func addMember(c storeCall) error {
	m, err := c.cluster.Managers.Named(c.args[0])
	if err != nil {
		return err
	}
	if _, err := remote.Call(c.Context(), c.cluster, rpc.AddMember, &bobbinpb.MemberRequest{Name: m.ID, Address: m.Admin}); err != nil {
		return err
	}
	return listMembers(c)
}

func changeMember(method ipc.Method[bobbinpb.MemberRequest, bobbinpb.MemberResponse]) func(storeCall) error {
	return func(c storeCall) error {
		if _, err := remote.Call(c.Context(), c.cluster, method, &bobbinpb.MemberRequest{Name: c.args[0]}); err != nil {
			return err
		}
		return listMembers(c)
	}
}

func takeSnapshot(c storeCall) error {
	snapshot, err := remote.Call(c.Context(), c.cluster, rpc.TakeSnapshot, &bobbinpb.TakeSnapshotRequest{})
	if err != nil {
		return err
	}
	taken := snapshotJSON{ID: snapshot.GetId(), SizeBytes: snapshot.GetSizeBytes()}
	return printResult(c.Command, taken, fmt.Sprintf("took the snapshot %s, of %d bytes\n", text.Line(taken.ID), taken.SizeBytes))
}

type snapshotJSON struct {
	ID        string `json:"id,omitempty"`   // of one that stays with the manager
	File      string `json:"file,omitempty"` // of a backup
	SizeBytes int64  `json:"sizeBytes"`
}
