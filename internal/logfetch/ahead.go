package logfetch

import (
	"context"
	"sync"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// filesAhead is how many files are asked for at once. A node gives up to 1 MiB of each.
const filesAhead = 16

// place is where a read of a container's log begins.
type place struct {
	container id.Container
	protocol.LogCursor
}

type readFunc func(place) (protocol.LogChunk, error)

// source reads the logs on one node.
type source struct {
	node id.Node
	read readFunc
}

// readAhead returns a source for containers whose files will be read in order.
// Most logs are so small that their cost is a round trip each.
func (f *Fetch) readAhead(ctx context.Context, node id.Node, containers []protocol.ContainerLogs) source {
	var starts []place
	for _, logs := range containers {
		for _, file := range logs.Files {
			if from, to := f.window(file.SizeBytes); from < to {
				starts = append(starts, place{logs.Container, protocol.LogCursor{Name: file.Name, Offset: from}})
			}
		}
	}
	return source{node, batched(starts, func(p place) (protocol.LogChunk, error) {
		return f.readLog(ctx, node, p)
	})}
}

// batched makes a read of one of the expected places also read those that follow
// it, side by side. So a viewer that only lists files causes no read at all.
func batched(expected []place, read readFunc) readFunc {
	type result struct {
		chunk protocol.LogChunk
		err   error
	}
	index := map[place]int{}
	for i, p := range expected {
		index[p] = i
	}
	var first int // the index of results[0]
	var results []result
	return func(p place) (protocol.LogChunk, error) {
		i, ok := index[p]
		if !ok {
			return read(p)
		}
		if i < first || i >= first+len(results) {
			first, results = i, make([]result, min(filesAhead, len(expected)-i))
			var reads sync.WaitGroup
			for j := range results {
				reads.Go(func() { results[j].chunk, results[j].err = read(expected[i+j]) })
			}
			reads.Wait()
		}
		return results[i-first].chunk, results[i-first].err
	}
}
