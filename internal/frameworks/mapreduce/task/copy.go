package task

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/sorter"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/shuffle"
)

// copier brings map outputs into a store. It is safe for concurrent use.
type copier struct {
	task   *Task
	store  *sorter.Store
	client *shuffle.Client
}

// copy fetches outputs of one host in order, until one fails.
func (c *copier) copy(ctx context.Context, batch []*want, arrived func(*want, sorter.Run, int64)) error {
	for ; len(batch) > 0; batch = batch[1:] {
		dir := c.localDir(batch[0].MapOutput)
		if dir == "" {
			break
		}
		run, sizeBytes, err := c.adopt(dir)
		if err != nil {
			return fmt.Errorf("read the output of %s: %w", batch[0].AttemptID, err)
		}
		arrived(batch[0], run, sizeBytes)
	}
	if len(batch) == 0 {
		return nil
	}

	attempts := make([]string, len(batch))
	for i, w := range batch {
		attempts[i] = w.AttemptID
	}
	for out, err := range c.client.Fetch(ctx, batch[0].Address, c.task.Index, attempts) {
		if err != nil {
			return err
		}
		run, err := c.store.Receive(out, out.StoredBytes)
		if err != nil {
			return fmt.Errorf("fetch the output of %s from %s: %w", out.Map, batch[0].Address, err)
		}
		arrived(batch[0], run, out.StoredBytes)
		batch = batch[1:]
	}
	return nil
}

// localDir returns where an output is, if its map ran on this node. It need not
// then pass through the shuffle service, nor be copied.
func (c *copier) localDir(out MapOutput) string {
	if out.Address == "" || !c.task.readLocally {
		return out.Dir
	}
	for _, local := range c.task.LocalDirs {
		dir := shuffle.OutputDir(local, out.AttemptID)
		if _, err := os.Stat(filepath.Join(dir, shuffle.IndexFile)); err == nil {
			return dir
		}
	}
	return ""
}

func (c *copier) adopt(dir string) (run sorter.Run, sizeBytes int64, err error) {
	file, err := os.Open(filepath.Join(dir, shuffle.IndexFile))
	if err != nil {
		return run, 0, err
	}
	defer file.Close()
	index, err := shuffle.ReadIndex(file)
	if err != nil {
		return run, 0, err
	}
	if len(index) != c.task.Reduces {
		return run, 0, fmt.Errorf("it has %d partitions, not %d", len(index), c.task.Reduces)
	}
	segment := index[c.task.Index]
	run, err = c.store.Adopt(filepath.Join(dir, shuffle.DataFile), segment.Offset, segment.StoredBytes)
	return run, segment.StoredBytes, err
}
