package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/manager"
	"github.com/bobbin-cluster/bobbin/internal/manager/store"
	"github.com/bobbin-cluster/bobbin/internal/remote"
)

// backUp replaces the file only with a backup that is whole. Only its owner can read it.
func backUp(c storeCall) error {
	path := c.args[0]
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file: name one for the backup", path)
	}
	f, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path))
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	defer os.Remove(f.Name())
	defer f.Close()
	sizeBytes, err := download(c, f)
	if err != nil {
		return err
	}
	if err := errors.Join(store.CheckBackup(io.NewSectionReader(f, 0, sizeBytes)), f.Sync()); err != nil {
		return fmt.Errorf("the backup was not kept: %w", err)
	}
	if err := os.Rename(f.Name(), path); err != nil {
		return err
	}
	return printResult(c.Command, snapshotJSON{File: path, SizeBytes: sizeBytes}, fmt.Sprintf("wrote %s, of %d bytes\n", path, sizeBytes))
}

func download(c storeCall, to io.Writer) (sizeBytes int64, err error) {
	ctx := untilSignal(c.Context())
	snapshot, err := remote.Call(ctx, c.cluster, rpc.TakeSnapshot, &bobbinpb.TakeSnapshotRequest{})
	if err != nil {
		return 0, err
	}
	for {
		part, err := remote.Call(ctx, c.cluster, rpc.ReadSnapshot, &bobbinpb.ReadSnapshotRequest{Id: snapshot.GetId(), Offset: sizeBytes})
		if err != nil || len(part.GetData()) == 0 {
			return sizeBytes, err
		}
		if _, err := to.Write(part.GetData()); err != nil {
			return 0, err
		}
		sizeBytes += int64(len(part.GetData()))
	}
}

type folderJSON struct {
	Store string `json:"store"`
}

// onFolder makes a command that works on the store of a manager that is stopped.
func onFolder(use, short string, args int, do func(dir string, args []string) error) *cobra.Command {
	var dir string
	cmd := &cobra.Command{Use: use, Short: short, Args: exactArgs(args), RunE: func(cmd *cobra.Command, args []string) (err error) {
		if dir == "" {
			if dir, err = configuredStore(cmd); err != nil {
				return err
			}
		}
		if err := do(dir, args); err != nil {
			return err
		}
		return printResult(cmd, folderJSON{dir}, dir+" now holds the whole store. Empty the folders of any other managers before you start them.\n")
	}}
	cmd.Flags().StringVar(&dir, "store", "", "the store's `folder`, in place of the one that the configuration names")
	return cmd
}

func configuredStore(cmd *cobra.Command) (string, error) {
	dir := remote.NamedConfDir(confDir(cmd))
	if dir == "" {
		return "", usageErrorf(cmd, "name the manager's configuration with --conf, or its store with --store")
	}
	config, err := loadAbsolute(dir)
	if err != nil {
		return "", err
	}
	r := config.Reader()
	return manager.StoreDir(r), r.Err()
}

func restoreStore(dir string, args []string) error {
	backup, err := os.Open(args[0])
	if err != nil {
		return err
	}
	defer backup.Close()
	if err := store.Restore(dir, backup); err != nil {
		return fmt.Errorf("restoring %s: %w", args[0], err)
	}
	return nil
}

func recoverStore(dir string, _ []string) error { return store.Recover(dir) }
